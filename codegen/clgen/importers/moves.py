"""Building blocks that the translators of both formats share."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from clgen.expr import (
    Int,
    Substitution,
    is_nonnegative,
    low,
    maximum,
    minimum,
    product,
    symbol,
    symbols_of,
)

from .forms import PACKED, dtype_of, signed_symbols
from .model import Movement, Node, OpForm, Quant, Shape, Tensor, Unsupported

# One entry of a numpy-style index, for one axis.
Index = Int | slice
WHOLE = slice(None, None, 1)
# Longer lists of factors are inputs, so that a model's layers share their kernels.
_MOST_COMPILED_IN = 64
_EXACT = ("cast", "castlike", "dequantize", "identity", "reshape", "squeeze", "unsqueeze")


def unary(node: Node, *ops: OpForm, position: int = 0) -> Movement:
    """`ops` applied to one input. With no ops, a copy."""
    operand = node.input(position)
    chain = list(ops) or [reshape(operand.dims)]
    return Movement([operand], chain, [operand.quant], operand.quant)


def conversion(
    node: Node, *ops: OpForm, reads: Quant | None = None, writes: Quant | None = None
) -> Movement:
    return Movement([node.input(0)], list(ops), [reads], writes)


def cast(node: Node) -> Movement:
    """Both runtimes reach a 16-bit float through float32, and so may round twice."""
    source, dtype = dtype_of(node.input(0)), dtype_of(node.outputs[0])
    if node.outputs[0].dtype in PACKED:
        raise Unsupported("it casts to 4 bits, which specs reach only by quantising")
    is_wide = source == "float64" or (dtype == "bfloat16" and source.endswith(("int32", "int64")))
    stops = ["float32", dtype] if is_wide and dtype.endswith("float16") else [dtype]
    return conversion(node, *({"op": "cast", "dtype": stop} for stop in stops))


def reshape(shape: Sequence[Int]) -> OpForm:
    return {"op": "reshape", "shape": list(shape)}


def may_be_special(extent: Int) -> bool:
    """Whether a difference in a reshape's target may come to 0 or -1 with no tensor empty."""
    not_empty = Substitution({symbol(name): symbol(name) + 1 for name in symbols_of(extent)})
    return low(extent) < 0 and (bool(signed_symbols(extent)) or low(not_empty(extent)) < 1)


def reshape_as_asked(shape: Sequence[Int]) -> OpForm:
    """A lone extent that may be special at run time is "the rest", whichever value it has."""
    unsure = [n == -1 if isinstance(n, int) else may_be_special(n) for n in shape]
    if sum(unsure) != 1:
        return reshape(shape)
    return reshape([-1 if is_unsure else n for n, is_unsure in zip(shape, unsure, strict=True)])


def fixed(values: Sequence[Int], what: str) -> list[int]:
    """`values`, which must not involve dynamic dimensions."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) != len(values):
        raise Unsupported(f"its {what} {list(values)} must be fixed; set the dynamic dimensions")
    return numbers


def axis_in(axis: Int, rank: int) -> int:
    """`axis`, counted from the front."""
    [number] = fixed([axis], "axis")
    if not -rank <= number < rank:
        raise Unsupported(f"its axis {number} is out of range for rank {rank}")
    return number % rank


def axes_in(axes: Sequence[Int], rank: int) -> list[int]:
    numbers = [axis_in(axis, rank) for axis in axes]
    if len(set(numbers)) != len(numbers):
        raise Unsupported(f"its axes {list(axes)} name an axis twice")
    return numbers


def same_length(**parameters: Sequence[Int]) -> None:
    if len({len(values) for values in parameters.values()}) > 1:
        listing = ", ".join(f"{name} {list(values)}" for name, values in parameters.items())
        raise Unsupported(f"its parameters differ in length: {listing}")


def squeeze(shape: Shape, axes: Sequence[Int]) -> OpForm:
    """Drop `axes`, or with none given, every axis of extent 1."""
    if axes:
        dropped = axes_in(axes, len(shape))
    else:
        dropped = [axis for axis, extent in enumerate(fixed(shape, "input shape")) if extent == 1]
    return reshape([extent for axis, extent in enumerate(shape) if axis not in dropped])


def unsqueeze(shape: Shape, axes: Sequence[Int]) -> OpForm:
    extents = list(shape)
    for axis in sorted(axes_in(axes, len(shape) + len(axes))):
        extents.insert(axis, 1)
    return reshape(extents)


def broadcast_extent(a: Int, b: Int) -> Int:
    """The extent that two broadcast to, given that they are equal or that one is 1."""
    if a == 1 or (isinstance(b, int) and b != 1):
        return b
    if b == 1 or a == b or isinstance(a, int):
        return a
    return minimum(a * b, maximum(a, b))


def broadcast_shape(a: Sequence[Int], b: Sequence[Int]) -> list[Int]:
    rank = max(len(a), len(b))
    left, right = ([*[1] * (rank - len(shape)), *shape] for shape in (a, b))
    return list(map(broadcast_extent, left, right))


def common_shape(*shapes: Sequence[Int]) -> list[Int | None]:
    """What shapes broadcast to, with a gap wherever that is not simply one of their extents."""
    extents: list[Int | None] = []
    for axis in range(-max(map(len, shapes)), 0):
        met = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        met = (met - {extent for extent in met if not isinstance(extent, int)}) or met or {1}
        extents.append(met.pop() if len(met) == 1 else None)
    return extents


def arithmetic(node: Node, name: str, **settings: bool) -> Movement:
    """Arithmetic between data and a constant, or an operand that is broadcast to the data."""
    # ONNX Runtime works out float16 in float32, and rounds or not as the nodes around it go.
    if node.attributes.get("FusedActivationFunction") or node.input(0).dtype != "float32":
        raise Unsupported("it is not plain arithmetic in float32")
    for position in (0, 1):
        data, side = node.input(position), node.input(1 - position)
        pairs = list(zip_longest(data.dims[::-1], side.dims[::-1], fillvalue=1))
        is_smaller = side.is_known or any(ours != 1 == theirs for ours, theirs in pairs)
        if is_smaller and not data.is_known and all(ours != 1 or n == 1 for ours, n in pairs):
            break
    else:
        raise Unsupported("neither operand is a constant or is broadcast")
    op: OpForm = {"op": name, **settings}
    if position and name in ("subtract", "divide"):
        op["reverse"] = True
    axes = [-1 - axis for axis, (_, extent) in enumerate(pairs) if extent != 1]
    fits = len(side.dims) <= len(data.dims) and all(side.dims[i] == data.dims[i] for i in axes)
    values = constants(side) if fits and len(axes) <= 1 else None
    if values is None:
        return Movement([data], [op], [None], None, [side])
    op |= {"value": values, "axis": axes[0]} if axes else {"value": values[0]}
    return Movement([data], [op], [None], None)


def constants(tensor: Tensor, most: int = _MOST_COMPILED_IN) -> list[Any] | None:
    """The tensor's elements, if they are numbers that can be compiled into a kernel."""
    count, source = product(tensor.dims), tensor
    while source.producer and source.producer.kind.lower() in _EXACT and source.producer.reads:
        source = source.producer.reads[0]
    # numpy may round a function of constants otherwise than the runtime does.
    if "float" in str(tensor.dtype) and source.producer and source.producer.reads:
        return None
    if tensor.is_known and isinstance(count, int) and 0 < count <= most:
        with suppress(Unsupported):
            values = tensor.value().ravel().tolist()
            if all(isinstance(x, int | float) and math.isfinite(x) for x in values):
                return list(values)
    return None


def join(node: Node, op: OpForm) -> Movement:
    """A concat or stack of all inputs, which keeps their bits."""
    operands = [node.input(position) for position in range(len(node.inputs))]
    quant = node.outputs[0].quant
    return Movement(operands, [op], [quant] * len(operands), quant)


def _clamp(bound: Int, extent: Int) -> Int:
    """Where Python puts a bound of a forward slice."""
    if is_nonnegative(bound):
        return minimum(bound, extent)
    if is_nonnegative(-1 - bound):
        return maximum(extent + bound, 0)
    return minimum(maximum(bound + extent * minimum(maximum(-bound, 0), 1), 0), extent)


def subscript(shape: Shape, index: Sequence[Index]) -> list[OpForm]:
    """The ops for `x[index]` as numpy means it; none if that is all of `x`."""
    if len(index) > len(shape):
        raise Unsupported(f"it indexes {len(index)} axes of a tensor of rank {len(shape)}")
    items = [*index, *[WHOLE] * (len(shape) - len(index))]
    ranges = [_range(item, extent) for item, extent in zip(items, shape, strict=True)]
    spans = [span for span in ranges if span]
    if len(spans) < len(ranges):
        return [_strided_slice(items)]
    return crop(shape, [start for start, _ in spans], [count for _, count in spans])


def crop(shape: Sequence[Int], begin: Sequence[Int], size: Sequence[Int]) -> list[OpForm]:
    """The ops for a box that lies inside a tensor; none if that is all of it."""
    if signed_symbols([begin, size]):
        return [_strided_slice([slice(a, a + n, 1) for a, n in zip(begin, size, strict=True)])]
    return [] if [*size] == [*shape] else [{"op": "slice", "begin": [*begin], "size": [*size]}]


def _range(item: Index, extent: Int) -> tuple[Int, Int] | None:
    """The start and length of a slice with step 1."""
    if not isinstance(item, slice) or item.step != 1 or signed_symbols([item.start, item.stop]):
        return None
    start = 0 if item.start is None else _clamp(item.start, extent)
    stop = extent if item.stop is None else _clamp(item.stop, extent)
    return start, maximum(stop - start, 0)


def _strided_slice(items: list[Index]) -> OpForm:
    slices = [item if isinstance(item, slice) else slice(item, 0, 1) for item in items]
    flags = {
        "begin_mask": [item.start is None for item in slices],
        "end_mask": [item.stop is None for item in slices],
        "shrink_axis_mask": [not isinstance(item, slice) for item in items],
    }
    masks = {name: sum(bit << axis for axis, bit in enumerate(flags[name])) for name in flags}
    return {
        "op": "strided_slice",
        "begin": [0 if item.start is None else item.start for item in slices],
        "end": [0 if item.stop is None else item.stop for item in slices],
        "strides": [item.step for item in slices],
        **{name: mask for name, mask in masks.items() if mask},
    }


def open_slice(start: Int | None, stop: Int | None, step: Int, extent: Int) -> slice:
    """A slice whose bounds are left open where the model says "as far as it goes".

    Exporters write that as a huge number, usually the largest or smallest of 32 or 64 bits.
    """
    [stride] = fixed([step], "step")
    if stride == 0:
        raise Unsupported("its step is 0")
    far = max(extent + 1, 2) if isinstance(extent, int) else 2**31 - 1
    stride = max(-far, min(stride, far))
    forward = 1 if stride > 0 else -1
    if isinstance(start, int):
        start = None if start * forward <= -far else max(-far, min(start, far))
    if isinstance(stop, int):
        stop = None if stop * forward >= far else max(-far, min(stop, far))
    return slice(start, stop, stride)


def pad_value(node: Node, position: int, default: int | float) -> Int | float:
    value: Int | float | complex = node.scalar(position) if node.has_input(position) else default
    if isinstance(value, complex):
        raise Unsupported("it pads with a complex value")
    return int(value) if isinstance(value, bool) else value


def refuse(node: Node) -> Movement:
    """The translator of a node that only moves data, but not in a way that an op does."""
    raise Unsupported(f"clgen has no op for {node.kind}")
