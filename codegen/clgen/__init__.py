"""A compiler for tensor data movement: op specs in, OpenCL kernels at copy speed out.

The names here are the whole Python interface; the subpackages may change in any release. Each name
is imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from clgen._lazy import lazy_exports

if TYPE_CHECKING:
    from clgen.ops import View as View
    from clgen.ops import concat_views as concat_views
    from clgen.ops import split_views as split_views
    from clgen.runtime.errors import DeviceError as DeviceError
    from clgen.runtime.kernel import Kernel as Kernel
    from clgen.runtime.kernel import compile as compile
    from clgen.spec import Input as Input
    from clgen.spec import Op as Op
    from clgen.spec import Output as Output
    from clgen.spec import Schedule as Schedule
    from clgen.spec import Spec as Spec
    from clgen.spec import SpecError as SpecError
    from clgen.spec import axis_index as axis_index
    from clgen.spec import load_specs as load_specs
    from clgen.spec.ops import BatchToSpace as BatchToSpace
    from clgen.spec.ops import Broadcast as Broadcast
    from clgen.spec.ops import Cast as Cast
    from clgen.spec.ops import ChannelShuffle as ChannelShuffle
    from clgen.spec.ops import Concat as Concat
    from clgen.spec.ops import DepthToSpace as DepthToSpace
    from clgen.spec.ops import Dequantize as Dequantize
    from clgen.spec.ops import Pad as Pad
    from clgen.spec.ops import Quantize as Quantize
    from clgen.spec.ops import Rearrange as Rearrange
    from clgen.spec.ops import Relayout as Relayout
    from clgen.spec.ops import Reshape as Reshape
    from clgen.spec.ops import Reverse as Reverse
    from clgen.spec.ops import Roll as Roll
    from clgen.spec.ops import Slice as Slice
    from clgen.spec.ops import SpaceToBatch as SpaceToBatch
    from clgen.spec.ops import SpaceToDepth as SpaceToDepth
    from clgen.spec.ops import Split as Split
    from clgen.spec.ops import Stack as Stack
    from clgen.spec.ops import StridedSlice as StridedSlice
    from clgen.spec.ops import Tile as Tile
    from clgen.spec.ops import Transpose as Transpose
    from clgen.spec.ops import Unstack as Unstack
else:
    __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "clgen.ops": ["View", "concat_views", "split_views"],
            "clgen.runtime.errors": ["DeviceError"],
            "clgen.runtime.kernel": ["Kernel", "compile"],
            "clgen.spec": [
                "Input",
                "Op",
                "Output",
                "Schedule",
                "Spec",
                "axis_index",
                "load_specs",
                "SpecError",
            ],
            "clgen.spec.ops": [
                "BatchToSpace",
                "Broadcast",
                "Cast",
                "ChannelShuffle",
                "Concat",
                "DepthToSpace",
                "Dequantize",
                "Pad",
                "Quantize",
                "Rearrange",
                "Relayout",
                "Reshape",
                "Reverse",
                "Roll",
                "Slice",
                "SpaceToBatch",
                "SpaceToDepth",
                "Split",
                "Stack",
                "StridedSlice",
                "Tile",
                "Transpose",
                "Unstack",
            ],
        },
    )
    __all__ = __dir__()
