"""Each op on whole arrays, by the numpy or einops call that defines it."""

import re
from collections.abc import Callable, Sequence

import einops
import numpy as np

from clgen.reference import axes
from clgen.reference.arrays import Array
from clgen.reference.tensors import BoundOp
from clgen.spec import Layout


def move(op: BoundOp, operands: Sequence[Array], fill: Array) -> list[Array]:
    """Put the operands' elements in their new places. Results may be views."""
    x = operands[0]
    match op.op:
        case "concat":
            return [np.concatenate(operands, op.axis)]
        case "stack":
            return [np.stack(operands, op.axis)]
        case "split":
            return np.split(x, np.cumsum(op.sizes)[:-1], op.axis)
        case "unstack":
            return [np.asarray(part) for part in np.moveaxis(x, op.axis, 0)]
        case "cast" | "quantize" | "dequantize":
            return [x]
        case "relayout":
            return [_relayout(op, x, fill)]
        case "space_to_batch":
            return [_space_to_batch(op, x, fill)]
        case "pad":
            return [_pad(x, op.paddings, fill, op.mode)]
    return [np.asarray(_WITHOUT_FILL[op.op](op, x))]


def _pad(x: Array, paddings: Sequence[tuple[int, int]], fill: Array, mode: str) -> Array:
    if not np.any(paddings):
        return x
    options = {"constant_values": fill} if mode == "constant" else {}
    padded: Array = np.pad(x, paddings, mode, **options)  # type: ignore[call-overload]
    return padded


def _relayout(op: BoundOp, x: Array, fill: Array) -> Array:
    source, target = Layout.parse(op.source), Layout.parse(op.target)
    extents = axes.true_extents(op, x.shape)

    def whole(layout: Layout) -> str:
        return " ".join(f"({n} {n.lower()})" if layout.block(n) else n for n in target.axes)

    x = einops.rearrange(x, f"{' '.join(source.letters)} -> {whole(source)}")
    x = x[tuple(slice(extents[letter]) for letter in target.axes)]
    paddings = [(0, -extents[letter] % (target.block(letter) or 1)) for letter in target.axes]
    x = _pad(x, paddings, fill, "constant")
    blocks = {letter.lower(): size for letter, size in target.blocks}
    return einops.rearrange(x, f"{whole(target)} -> {' '.join(target.letters)}", **blocks)


def _rearrange(op: BoundOp, x: Array) -> Array:
    # A prefix keeps axis names apart from einops' own arguments and from Python's keywords.
    pattern = re.sub(r"\b(?!1\b)(?=\w)", "axis_", op.pattern)
    return einops.rearrange(x, pattern, **{f"axis_{name}": n for name, n in op.sizes.items()})


def _batch_patterns(op: BoundOp, rank: int) -> tuple[str, str, dict[str, int]]:
    """The einops sides with the blocks in space and in the batch, and the block sizes."""
    blocks = {f"b{axis}": block for axis, block, _, _ in axes.batch_blocks(op, rank)}
    space = [f"(a{i} b{i})" if f"b{i}" in blocks else f"a{i}" for i in range(rank)]
    batch = [f"({' '.join(blocks)} a0)", *(f"a{i}" for i in range(1, rank))]
    return " ".join(space), " ".join(batch), blocks


def _space_to_batch(op: BoundOp, x: Array, fill: Array) -> Array:
    paddings = [(0, 0)] * x.ndim
    for axis, _, before, after in axes.batch_blocks(op, x.ndim):
        paddings[axis] = before, after
    space, batch, blocks = _batch_patterns(op, x.ndim)
    return einops.rearrange(_pad(x, paddings, fill, "constant"), f"{space} -> {batch}", **blocks)


def _batch_to_space(op: BoundOp, x: Array) -> Array:
    space, batch, blocks = _batch_patterns(op, x.ndim)
    x = einops.rearrange(x, f"{batch} -> {space}", **blocks)
    box = [slice(None)] * x.ndim
    for axis, _, before, after in axes.batch_blocks(op, x.ndim):
        box[axis] = slice(before, x.shape[axis] - after)
    return x[tuple(box)]


def _between_space_and_depth(op: BoundOp, x: Array) -> Array:
    channel, spatial = axes.depth_axes(op, x.ndim)
    blocks = {f"b{axis}": op.block_size for axis in spatial}
    cell = " ".join(blocks)
    deep_channel = f"({cell} a{channel})" if op.mode == "DCR" else f"(a{channel} {cell})"
    space = " ".join(f"(a{i} b{i})" if i in spatial else f"a{i}" for i in range(x.ndim))
    depth = " ".join(deep_channel if i == channel else f"a{i}" for i in range(x.ndim))
    pattern = f"{space} -> {depth}" if op.op == "space_to_depth" else f"{depth} -> {space}"
    return einops.rearrange(x, pattern, **blocks)


def _slice(op: BoundOp, x: Array) -> Array:
    return np.asarray(x[tuple(axes.selection(op, x.shape))])


def _roll(op: BoundOp, x: Array) -> Array:
    # One axis at a time: given k axes at once, numpy makes 2^k copies.
    for shift, axis in zip(op.shifts, op.axes, strict=True):
        x = np.roll(x, shift, axis)
    return x


def _channel_shuffle(op: BoundOp, x: Array) -> Array:
    axis = op.axis % x.ndim
    grouped = x.reshape(*x.shape[:axis], op.groups, -1, *x.shape[axis + 1 :])
    return grouped.swapaxes(axis, axis + 1).reshape(x.shape)


_WITHOUT_FILL: dict[str, Callable[[BoundOp, Array], Array]] = {
    "transpose": lambda op, x: np.transpose(x, op.perm),
    "rearrange": _rearrange,
    "reshape": lambda op, x: np.reshape(x, op.shape),
    "batch_to_space": _batch_to_space,
    "space_to_depth": _between_space_and_depth,
    "depth_to_space": _between_space_and_depth,
    "slice": _slice,
    "strided_slice": _slice,
    "tile": lambda op, x: np.tile(x, op.multiples),
    "broadcast": lambda op, x: np.broadcast_to(x, op.shape),
    "reverse": lambda op, x: np.flip(x, op.axes),
    "roll": _roll,
    "channel_shuffle": _channel_shuffle,
}
