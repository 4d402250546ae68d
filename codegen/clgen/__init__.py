"""A compiler for tensor data movement: op specs in, OpenCL kernels at copy speed out.

The names here are the whole Python interface; the subpackages may change in any release. Each name
is imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from clgen._catalogue import OP_NAMES, class_name
from clgen._lazy import lazy_exports

if TYPE_CHECKING:
    from clgen._op_classes import *  # noqa: F403
    from clgen.ops import View as View
    from clgen.ops import concat_views as concat_views
    from clgen.ops import split_views as split_views
    from clgen.runtime.errors import DeviceError as DeviceError
    from clgen.runtime.functions import rearrange as rearrange
    from clgen.runtime.functions import transpose as transpose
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
else:
    __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "clgen.ops": ["View", "concat_views", "split_views"],
            "clgen.runtime.errors": ["DeviceError"],
            "clgen.runtime.functions": ["rearrange", "transpose"],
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
            **{f"clgen.ops.{op}": [class_name(op)] for op in OP_NAMES},
        },
    )
    __all__ = __dir__()
