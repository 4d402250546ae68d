"""Each op backwards: from coordinates in a result to coordinates in the operand.

A point is one array of coordinates per axis. Coordinates outside the operand mean the fill.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from clgen.reference import axes
from clgen.reference.tensors import BoundOp, Shape
from clgen.spec import Layout

# An entry is an array, or one number that holds for all points.
Points: TypeAlias = list[Any]


def origin(op: BoundOp, at: Points, operand: Shape, result: Shape, result_number: int) -> Points:
    """Where the elements `at` of one result of a one-operand op lie in its operand."""
    at = list(at)
    match op.op:
        case "cast" | "quantize" | "dequantize":
            return at
        case "split":
            at[op.axis] = at[op.axis] + sum(op.sizes[:result_number])
            return at
        case "unstack":
            at.insert(op.axis % len(operand), result_number)
            return at
        case "reshape":
            return _digits(_number(at, result), operand)
    return _RULES[op.op](op, at, operand)


def join_origin(op: BoundOp, at: Points, operands: Sequence[Shape]) -> tuple[Any, Points]:
    """For concat and stack: which operand each element comes from, and where in it."""
    at = list(at)
    if op.op == "stack":
        return at.pop(op.axis), at
    starts = np.cumsum([0, *(shape[op.axis] for shape in operands)])
    which = np.searchsorted(starts, at[op.axis], side="right") - 1
    at[op.axis] = at[op.axis] - starts[which]
    return which, at


def _number(digits: Sequence[Any], extents: Sequence[int]) -> Any:
    """The row-major position of coordinates."""
    position = 0
    for digit, extent in zip(digits, extents, strict=True):
        position = position * extent + digit
    return position


def _digits(position: Any, extents: Sequence[int]) -> Points:
    """The coordinates of a row-major position."""
    digits = []
    for extent in reversed(extents):
        position, digit = divmod(position, extent)
        digits.append(digit)
    return digits[::-1]


def _transpose(op: BoundOp, at: Points, shape: Shape) -> Points:
    perm = axes.permutation(op, len(shape))
    return [at[perm.index(axis)] for axis in range(len(shape))]


def _relayout(op: BoundOp, at: Points, shape: Shape) -> Points:
    source, target = Layout.parse(op.source), Layout.parse(op.target)
    given = dict(zip(target.letters, at, strict=True))
    found = {}
    for letter, extent in axes.true_extents(op, shape).items():
        index = given[letter] * (target.block(letter) or 1) + given.get(letter.lower(), 0)
        index = np.where(index < extent, index, -1)
        found[letter], found[letter.lower()] = divmod(index, source.block(letter) or 1)
    return [found[letter] for letter in source.letters]


def _rearrange(op: BoundOp, at: Points, shape: Shape) -> Points:
    left, right, extents = axes.pattern_axes(op, shape)
    index: dict[str, Any] = {}
    for group, position in zip(right, at, strict=True):
        index.update(zip(group, _digits(position, [extents[n] for n in group]), strict=True))
    return [_number([index[n] for n in group], [extents[n] for n in group]) for group in left]


def _space_to_batch(op: BoundOp, at: Points, shape: Shape) -> Points:
    *within, at[0] = _digits(at[0], [*op.block, shape[0]])
    for (axis, block, before, _), offset in zip(
        axes.batch_blocks(op, len(shape)), within, strict=True
    ):
        at[axis] = at[axis] * block + offset - before
    return at


def _batch_to_space(op: BoundOp, at: Points, shape: Shape) -> Points:
    images, cell = shape[0], 0
    for axis, block, before, _ in axes.batch_blocks(op, len(shape)):
        at[axis], offset = divmod(at[axis] + before, block)
        cell = cell * block + offset
        images //= block
    at[0] = cell * images + at[0]
    return at


def _space_to_depth(op: BoundOp, at: Points, shape: Shape) -> Points:
    channel, spatial = axes.depth_axes(op, len(shape))
    cell = [op.block_size] * len(spatial)
    if op.mode == "DCR":
        *within, at[channel] = _digits(at[channel], [*cell, shape[channel]])
    else:
        at[channel], *within = _digits(at[channel], [shape[channel], *cell])
    for axis, offset in zip(spatial, within, strict=True):
        at[axis] = at[axis] * op.block_size + offset
    return at


def _depth_to_space(op: BoundOp, at: Points, shape: Shape) -> Points:
    channel, spatial = axes.depth_axes(op, len(shape))
    cell = 0
    for axis in spatial:
        at[axis], offset = divmod(at[axis], op.block_size)
        cell = cell * op.block_size + offset
    cells = op.block_size ** len(spatial)
    if op.mode == "DCR":
        at[channel] = cell * (shape[channel] // cells) + at[channel]
    else:
        at[channel] = at[channel] * cells + cell
    return at


def _pad(op: BoundOp, at: Points, shape: Shape) -> Points:
    return [
        _unpadded(op.mode, index - before, extent)
        for index, (before, _), extent in zip(at, op.paddings, shape, strict=True)
    ]


def _unpadded(mode: str, index: Any, extent: int) -> Any:
    match mode:
        case "edge":
            return np.clip(index, 0, extent - 1)
        case "wrap":
            return index % extent
        case "symmetric":
            lap, index = divmod(index, extent)
            return np.where(lap % 2, extent - 1 - index, index)
        case "reflect":
            lap, index = divmod(index, max(extent - 1, 1))
            return np.where(lap % 2, extent - 1 - index, index)
    return index


def _slice(op: BoundOp, at: Points, shape: Shape) -> Points:
    remaining = iter(at)
    found: Points = []
    for part, extent in zip(axes.selection(op, shape), shape, strict=True):
        if isinstance(part, slice):
            start, _, step = part.indices(extent)
            found.append(start + next(remaining) * step)
        else:
            found.append(part)
    return found


def _repeat(op: BoundOp, at: Points, shape: Shape) -> Points:
    return [index % n for index, n in zip(at[len(at) - len(shape) :], shape, strict=True)]


def _reverse(op: BoundOp, at: Points, shape: Shape) -> Points:
    for axis in op.axes:
        at[axis] = shape[axis] - 1 - at[axis]
    return at


def _roll(op: BoundOp, at: Points, shape: Shape) -> Points:
    for shift, axis in zip(op.shifts, op.axes, strict=True):
        at[axis] = (at[axis] - shift % shape[axis]) % shape[axis]
    return at


def _channel_shuffle(op: BoundOp, at: Points, shape: Shape) -> Points:
    member, group = divmod(at[op.axis], op.groups)
    at[op.axis] = group * (shape[op.axis] // op.groups) + member
    return at


_RULES: dict[str, Callable[[BoundOp, Points, Shape], Points]] = {
    "transpose": _transpose,
    "relayout": _relayout,
    "rearrange": _rearrange,
    "space_to_batch": _space_to_batch,
    "batch_to_space": _batch_to_space,
    "space_to_depth": _space_to_depth,
    "depth_to_space": _depth_to_space,
    "pad": _pad,
    "slice": _slice,
    "strided_slice": _slice,
    "tile": _repeat,
    "broadcast": _repeat,
    "reverse": _reverse,
    "roll": _roll,
    "channel_shuffle": _channel_shuffle,
}
