"""Which axes an op's parameters speak of."""

import math

from clgen.reference.tensors import BoundOp, Shape
from clgen.spec import Layout, SpecError
from clgen.spec.layouts import channels_first
from clgen.spec.patterns import Pattern, Side


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise SpecError(problem)


def quotient(whole: int, part: int, parameter: str) -> int:
    require(part > 0 and whole % part == 0, f"{parameter}: {part} does not divide {whole}")
    return whole // part


def from_front(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range")
    return axis % rank


def permutation(op: BoundOp, rank: int) -> list[int]:
    if op.perm is None:
        return list(reversed(range(rank)))
    require(len(op.perm) == rank, "perm: needs one entry per axis")
    return [axis % rank for axis in op.perm]


def batch_blocks(op: BoundOp, rank: int) -> list[tuple[int, int, int, int]]:
    """Each spatial axis of space_to_batch or batch_to_space: (axis, block, before, after)."""
    first = 2 if channels_first(op.layout) else 1
    require(first + len(op.block) <= rank, "block: more entries than spatial axes")
    margins = (op.paddings if op.op == "space_to_batch" else op.crops) or [(0, 0)] * len(op.block)
    return [(first + i, op.block[i], before, after) for i, (before, after) in enumerate(margins)]


def depth_axes(op: BoundOp, rank: int) -> tuple[int, range]:
    """The channel axis and the spatial axes of space_to_depth or depth_to_space."""
    require(rank >= 3, "layout: needs a batch, a channel and a spatial axis")
    return (1, range(2, rank)) if channels_first(op.layout) else (rank - 1, range(1, rank - 1))


def true_extents(op: BoundOp, shape: Shape) -> dict[str, int]:
    """The extent of each letter of a relayout, without blocks and their padding."""
    source = Layout.parse(op.source)
    blocks = tuple(size for _, size in source.blocks)
    fits = len(shape) == source.rank and shape[len(source.axes) :] == blocks
    require(fits, f"from: the shape is not one of layout {source}")
    extents = {}
    for letter, outer in zip(source.axes, shape, strict=False):
        room = outer * (source.block(letter) or 1)
        extents[letter] = op.sizes.get(letter, room)
        fits = extents[letter] <= room if source.block(letter) else extents[letter] == room
        require(fits, f"sizes: axis {letter} holds {room}, not {extents[letter]}")
    return extents


def pattern_axes(op: BoundOp, shape: Shape) -> tuple[Side, Side, dict[str, int]]:
    """The two sides of a rearrange, and the extent of each name in them."""
    left, right = Pattern.parse(op.pattern).expand(len(shape))
    extents = dict(op.sizes)
    for group, extent in zip(left, shape, strict=True):
        known = math.prod(extents.get(name, 1) for name in group)
        if missing := [name for name in group if name not in extents]:
            extents[missing[0]] = quotient(extent, known, "sizes")
        else:
            require(known == extent, f"sizes: {known} does not match an axis of {extent}")
    return left, right, extents


def selection(op: BoundOp, shape: Shape) -> list[slice | int]:
    """The Python subscript of each axis that slice or strided_slice stands for."""
    if op.op == "slice":
        require(len(op.begin) == len(shape), "begin: needs one entry per axis")
        return [_box_side(*axis) for axis in zip(op.begin, op.size, shape, strict=True)]
    require(len(op.begin) <= len(shape), "begin: more entries than axes")
    subscript: list[slice | int] = [slice(None)] * len(shape)
    for axis, (begin, end) in enumerate(zip(op.begin, op.end, strict=True)):
        if op.shrink_axis_mask >> axis & 1:
            require(-shape[axis] <= begin < shape[axis], f"begin: {begin} is outside axis {axis}")
            subscript[axis] = begin % shape[axis]
        else:
            subscript[axis] = slice(
                None if op.begin_mask >> axis & 1 else begin,
                None if op.end_mask >> axis & 1 else end,
                op.strides[axis] if op.strides else 1,
            )
    return subscript


def _box_side(begin: int, size: int, extent: int) -> slice:
    end = extent if size == -1 else begin + size
    require(0 <= begin <= end <= extent, f"begin and size: {begin}:{end} is outside 0:{extent}")
    return slice(begin, end)
