"""space_to_depth and depth_to_space."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import Int, product
from clgen.ops.context import Context
from clgen.ops.factors import Grouping, quotient, regroup
from clgen.ops.tensor import Tensor
from clgen.spec.layouts import channels_first


def space_to_depth(context: Context, op: spec.SpaceToDepth) -> list[Tensor]:
    x = context.operand
    channel, spatial = _axes(context, op.layout)
    block = context.size(op.block_size, "block_size", least=1)
    outer = list(x.shape)
    for axis in spatial:
        outer[axis] = quotient(context, x.shape[axis], block, f"axis {axis}", "block_size")
    space, depth, sizes = _factors(outer, block, channel, spatial, op.mode)
    return [regroup(context, x, space, depth, sizes)]


def depth_to_space(context: Context, op: spec.DepthToSpace) -> list[Tensor]:
    x = context.operand
    channel, spatial = _axes(context, op.layout)
    block = context.size(op.block_size, "block_size", least=1)
    outer = list(x.shape)
    cell, name = product(block for _ in spatial), f"block_size^{len(spatial)}"
    outer[channel] = quotient(context, x.shape[channel], cell, f"axis {channel}", name)
    space, depth, sizes = _factors(outer, block, channel, spatial, op.mode)
    return [regroup(context, x, depth, space, sizes)]


def _axes(context: Context, layout: str) -> tuple[int, range]:
    """The channel axis and the spatial axes."""
    rank = context.operand.rank
    if rank < 3:
        raise context.error(f"layout {layout} needs a batch, a channel and a spatial axis")
    return (1, range(2, rank)) if channels_first(layout) else (rank - 1, range(1, rank - 1))


def _factors(
    outer: Sequence[Int], block: Int, channel: int, spatial: range, mode: str
) -> tuple[Grouping, Grouping, dict[str, Int]]:
    """The axes with the blocks in space and with the blocks in the channels, and all sizes."""
    sizes = {f"outer{axis}": extent for axis, extent in enumerate(outer)}
    space, depth = [[name] for name in sizes], [[name] for name in sizes]
    cell = [f"block{axis}" for axis in spatial]
    for axis, name in zip(spatial, cell, strict=True):
        sizes[name] = block
        space[axis].append(name)
    depth[channel] = cell + depth[channel] if mode == "DCR" else depth[channel] + cell
    return space, depth, sizes
