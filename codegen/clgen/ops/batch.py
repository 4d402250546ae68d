"""space_to_batch and batch_to_space."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import Int, ge, product
from clgen.ops.context import Context
from clgen.ops.factors import Grouping, quotient, regroup
from clgen.ops.pad import pad_constant
from clgen.ops.slices import crop
from clgen.ops.tensor import Tensor
from clgen.spec.layouts import channels_first


def space_to_batch(context: Context, op: spec.SpaceToBatch) -> list[Tensor]:
    x = context.operand
    blocks = _blocks(context, op.block, op.layout)
    given = context.pairs(op.paddings or [(0, 0)] * len(blocks), "paddings")
    paddings = dict(zip(blocks, given, strict=True))
    x = pad_constant(context, x, [paddings.get(axis, (0, 0)) for axis in range(x.rank)], x.fill)
    outer = list(x.shape)
    for i, (axis, block) in enumerate(blocks.items()):
        name = f"axis {axis} with its paddings"
        outer[axis] = quotient(context, x.shape[axis], block, name, f"block[{i}]")
    space, batch, sizes = _factors(outer, blocks)
    return [regroup(context, x, space, batch, sizes)]


def batch_to_space(context: Context, op: spec.BatchToSpace) -> list[Tensor]:
    x = context.operand
    blocks = _blocks(context, op.block, op.layout)
    crops = context.pairs(op.crops or [(0, 0)] * len(blocks), "crops")
    images = quotient(context, x.shape[0], product(blocks.values()), "axis 0", "block's product")
    space, batch, sizes = _factors([images, *x.shape[1:]], blocks)
    x = regroup(context, x, batch, space, sizes)
    begins: list[Int] = [0] * x.rank
    shape = list(x.shape)
    for i, (axis, (before, after)) in enumerate(zip(blocks, crops, strict=True)):
        begins[axis], shape[axis] = before, x.shape[axis] - before - after
        problem = f"crops[{i}] ({before}, {after}) must fit in axis {axis} ({x.shape[axis]})"
        context.require(ge(shape[axis], 0), problem)
    return [crop(context, x, begins, shape)]


def _blocks(context: Context, block: Sequence[int | str], layout: str) -> dict[int, Int]:
    """The block size of each spatial axis."""
    first = 2 if channels_first(layout) else 1
    least_rank = first + len(block)
    if context.operand.rank < least_rank:
        raise context.error(f"block {list(block)} in {layout} needs rank {least_rank} or more")
    return dict(enumerate(context.sizes(block, "block", least=1), start=first))


def _factors(
    outer: Sequence[Int], blocks: dict[int, Int]
) -> tuple[Grouping, Grouping, dict[str, Int]]:
    """The axes with the blocks in space and with the blocks in the batch, and all sizes."""
    sizes = {f"outer{axis}": extent for axis, extent in enumerate(outer)}
    space, batch = [[name] for name in sizes], [[name] for name in sizes]
    for axis, block in blocks.items():
        sizes[f"block{axis}"] = block
        space[axis].append(f"block{axis}")
        batch[0].insert(-1, f"block{axis}")
    return space, batch, sizes
