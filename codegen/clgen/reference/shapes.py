"""The types of each op's results, worked out without any data."""

import math
from collections.abc import Callable, Sequence

from clgen.reference import axes
from clgen.reference.axes import from_front, quotient, require
from clgen.reference.tensors import BoundOp, Shape, TensorType
from clgen.spec import DTYPES, Layout
from clgen.spec.limits import check_tensor_count
from clgen.spec.tensors import check_quantized


def result_types(op: BoundOp, operands: Sequence[TensorType]) -> list[TensorType]:
    """Raises SpecError if the op does not apply to such operands."""
    x = operands[0]
    if op.op in ("concat", "stack"):
        return [_joined(op, operands)]
    if op.op in ("cast", "quantize", "dequantize"):
        return [_converted(op, x)]
    if op.op in ("split", "unstack"):
        return [x._replace(shape=shape) for shape in _parts(op, x.shape)]
    return [x._replace(shape=tuple(_RULES[op.op](op, x.shape)))]


def _joined(op: BoundOp, operands: Sequence[TensorType]) -> TensorType:
    first = operands[0]
    require(all(x.dtype == first.dtype for x in operands), "the operands differ in dtype")
    require(len({len(x.shape) for x in operands}) == 1, "the operands differ in rank")
    require(len({not x.quantization for x in operands}) == 1, "only some operands are quantised")
    is_concat = op.op == "concat"
    axis = from_front(op.axis, len(first.shape) + (not is_concat))
    around = {(x.shape[:axis], x.shape[axis + is_concat :]) for x in operands}
    require(len(around) == 1, "the operands differ in shape")
    [(before, after)] = around
    extent = sum(x.shape[axis] for x in operands) if is_concat else len(operands)
    result = first._replace(shape=(*before, extent, *after))
    if op.scale is None and op.zero_point is None:
        return result
    require(first.quantization is not None, "scale and zero_point need quantised operands")
    scale, zero_point = first.quantization or (1.0, 0)
    zero_point = zero_point if op.zero_point is None else op.zero_point
    check_quantized(first.dtype, zero_point)
    return result._replace(quantization=(op.scale or scale, zero_point))


def _converted(op: BoundOp, x: TensorType) -> TensorType:
    kind = DTYPES[x.dtype].kind
    require(kind != "complex", "complex types cannot be converted")
    if op.op == "quantize":
        require(kind == "float", "the operand is not a float")
        return TensorType(x.shape, op.dtype, (op.scale, op.zero_point))
    require(op.op == "cast" or x.quantization is not None, "the operand is not quantised")
    return TensorType(x.shape, op.dtype)


def _parts(op: BoundOp, shape: Shape) -> list[Shape]:
    axis = from_front(op.axis, len(shape))
    before, after = shape[:axis], shape[axis + 1 :]
    if op.op == "unstack":
        check_tensor_count(shape[axis])
        return [before + after] * shape[axis]
    require(sum(op.sizes) == shape[axis], "sizes: they do not add up to the axis")
    return [(*before, size, *after) for size in op.sizes]


def _transpose(op: BoundOp, shape: Shape) -> Sequence[int]:
    return [shape[axis] for axis in axes.permutation(op, len(shape))]


def _relayout(op: BoundOp, shape: Shape) -> Sequence[int]:
    extents, target = axes.true_extents(op, shape), Layout.parse(op.target)
    outer = [-(-extents[letter] // (target.block(letter) or 1)) for letter in target.axes]
    return outer + [size for _, size in target.blocks]


def _rearrange(op: BoundOp, shape: Shape) -> Sequence[int]:
    _, right, extents = axes.pattern_axes(op, shape)
    return [math.prod(extents[name] for name in group) for group in right]


def _reshape(op: BoundOp, shape: Shape) -> Sequence[int]:
    size, known = math.prod(shape), math.prod(n for n in op.shape if n != -1)
    require(-1 in op.shape or known == size, "shape: the number of elements differs")
    return [quotient(size, known, "shape") if n == -1 else n for n in op.shape]


def _space_to_batch(op: BoundOp, shape: Shape) -> Sequence[int]:
    result = list(shape)
    for axis, block, before, after in axes.batch_blocks(op, len(shape)):
        result[0] *= block
        result[axis] = quotient(before + shape[axis] + after, block, "block")
    return result


def _batch_to_space(op: BoundOp, shape: Shape) -> Sequence[int]:
    result = list(shape)
    for axis, block, before, after in axes.batch_blocks(op, len(shape)):
        result[0] = quotient(result[0], block, "block")
        result[axis] = shape[axis] * block - before - after
        require(result[axis] >= 0, f"crops: more than axis {axis} holds")
    return result


def _space_to_depth(op: BoundOp, shape: Shape) -> Sequence[int]:
    result = list(shape)
    channel, spatial = axes.depth_axes(op, len(shape))
    for axis in spatial:
        result[axis] = quotient(shape[axis], op.block_size, "block_size")
        result[channel] *= op.block_size
    return result


def _depth_to_space(op: BoundOp, shape: Shape) -> Sequence[int]:
    result = list(shape)
    channel, spatial = axes.depth_axes(op, len(shape))
    for axis in spatial:
        result[axis] *= op.block_size
        result[channel] = quotient(result[channel], op.block_size, "block_size")
    return result


def _pad(op: BoundOp, shape: Shape) -> Sequence[int]:
    require(len(op.paddings) == len(shape), "paddings: needs one entry per axis")
    padded = list(zip(shape, map(sum, op.paddings), strict=True))
    has_source = all(extent or not added for extent, added in padded)
    require(op.mode == "constant" or has_source, f"mode: {op.mode} cannot pad an empty axis")
    return [extent + added for extent, added in padded]


def _slice(op: BoundOp, shape: Shape) -> Sequence[int]:
    subscripts = zip(axes.selection(op, shape), shape, strict=True)
    return [len(range(extent)[part]) for part, extent in subscripts if isinstance(part, slice)]


def _tile(op: BoundOp, shape: Shape) -> Sequence[int]:
    extents = (1,) * (len(op.multiples) - len(shape)) + shape
    multiples = (1,) * (len(shape) - len(op.multiples)) + op.multiples
    return [extent * multiple for extent, multiple in zip(extents, multiples, strict=True)]


def _broadcast(op: BoundOp, shape: Shape) -> Sequence[int]:
    aligned = zip(reversed(shape), reversed(op.shape), strict=False)
    fits = len(shape) <= len(op.shape) and all(extent in (1, wanted) for extent, wanted in aligned)
    require(fits, "shape: the operand cannot be broadcast to it")
    return list(op.shape)


def _reorder(op: BoundOp, shape: Shape) -> Sequence[int]:
    named = {from_front(axis, len(shape)) for axis in op.axes}
    require(op.op == "roll" or len(named) == len(op.axes), "axes: one is named twice")
    return shape


def _channel_shuffle(op: BoundOp, shape: Shape) -> Sequence[int]:
    quotient(shape[from_front(op.axis, len(shape))], op.groups, "groups")
    return shape


_RULES: dict[str, Callable[[BoundOp, Shape], Sequence[int]]] = {
    "transpose": _transpose,
    "relayout": _relayout,
    "rearrange": _rearrange,
    "reshape": _reshape,
    "space_to_batch": _space_to_batch,
    "batch_to_space": _batch_to_space,
    "space_to_depth": _space_to_depth,
    "depth_to_space": _depth_to_space,
    "pad": _pad,
    "slice": _slice,
    "strided_slice": _slice,
    "tile": _tile,
    "broadcast": _broadcast,
    "reverse": _reorder,
    "roll": _reorder,
    "channel_shuffle": _channel_shuffle,
}
