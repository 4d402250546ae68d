"""relayout: unpack the source's blocks, crop, pad, and pack the target's."""

from clgen import spec
from clgen.expr import Int, ceil_div, eq, le
from clgen.ops.context import Context
from clgen.ops.factors import Grouping, regroup
from clgen.ops.pad import pad_constant
from clgen.ops.slices import crop
from clgen.ops.tensor import Tensor
from clgen.spec import Layout


def relayout(context: Context, op: spec.Relayout) -> list[Tensor]:
    source, target = Layout.parse(op.source), Layout.parse(op.target)
    x = _unpack(context, context.operand, source, target.axes)
    shape = list(x.shape)
    for letter, given in op.sizes.items():
        axis = target.axes.index(letter)
        size = context.size(given, f"sizes[{letter}]")
        subject = f"sizes[{letter}] ({size}) must"
        room = f"what axis {source.axes.index(letter)} holds in {source} ({shape[axis]})"
        if source.block(letter):
            context.require(le(size, shape[axis]), f"{subject} not pass {room}")
        else:
            context.require(eq(size, shape[axis]), f"{subject} equal {room}")
        shape[axis] = size
    return [_pack(context, crop(context, x, [0] * x.rank, shape), target)]


def _unpack(context: Context, x: Tensor, layout: Layout, order: str) -> Tensor:
    """The tensor with one whole axis per letter, in the given order."""
    if x.rank != layout.rank:
        raise context.error(f"from: layout {layout} needs rank {layout.rank}, not {x.rank}")
    sizes = dict(zip(layout.letters, x.shape, strict=True))
    for axis, (letter, block) in enumerate(layout.blocks, start=len(layout.axes)):
        problem = f"axis {axis} ({x.shape[axis]}) must equal the block in {layout} ({block})"
        context.require(eq(x.shape[axis], block), f"from: {problem}")
        sizes[letter.lower()] = block
    return regroup(context, x, _stored(layout), _whole(layout, order), sizes)


def _pack(context: Context, x: Tensor, layout: Layout) -> Tensor:
    sizes: dict[str, Int] = {letter.lower(): block for letter, block in layout.blocks}
    paddings: list[tuple[Int, Int]] = []
    for letter, extent in zip(layout.axes, x.shape, strict=True):
        block = layout.block(letter) or 1
        sizes[letter] = ceil_div(extent, block)
        paddings.append((0, sizes[letter] * block - extent))
    x = pad_constant(context, x, paddings, x.fill)
    return regroup(context, x, _whole(layout, layout.axes), _stored(layout), sizes)


def _stored(layout: Layout) -> Grouping:
    return [[letter] for letter in layout.letters]


def _whole(layout: Layout, order: str) -> Grouping:
    return [[letter, letter.lower()] if layout.block(letter) else [letter] for letter in order]
