"""Move positions within a block into the channels."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.factors import Grouping, quotient, regroup
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.fields import Factor, ImageLayout
from clgen.spec.layouts import channels_first
from clgen.spec.marks import Flag
from clgen.spec.ops import Op

DepthMode = Annotated[Literal["DCR", "CRD"], fields.Choice("mode")]


class DepthOp(Op):
    block_size: Annotated[Factor, Flag("block-size", "block")] = Field(
        description="The block's extent on every spatial axis."
    )
    layout: ImageLayout = "NHWC"
    mode: DepthMode = Field(default="DCR", description="DCR as in TensorFlow, CRD as in PyTorch.")

    def implied_rank(self) -> int | None:
        return len(self.layout)


class SpaceToDepth(DepthOp):
    """`DCR` puts the position in the block before the channel (TensorFlow, NNAPI), and `CRD` after
    it (PyTorch's pixel shuffle)
    """

    op: Literal["space_to_depth"] = "space_to_depth"

    examples = ("--block-size 2", "--block-size 2 --layout NCHW --shape 1,3,640,640")


def lower(context: Context, op: SpaceToDepth) -> list[Tensor]:
    x = context.operand
    channel, spatial = depth_axes(context, op.layout)
    block = context.size(op.block_size, "block_size", least=1)
    outer = list(x.shape)
    for axis in spatial:
        outer[axis] = quotient(context, x.shape[axis], block, f"axis {axis}", "block_size")
    space, depth, sizes = depth_factors(outer, block, channel, spatial, op.mode)
    return [regroup(context, x, space, depth, sizes)]


def depth_axes(context: Context, layout: str) -> tuple[int, range]:
    """The channel axis and the spatial axes."""
    rank = context.operand.rank
    if rank < 3:
        raise context.error(f"layout {layout} needs a batch, a channel and a spatial axis")
    return (1, range(2, rank)) if channels_first(layout) else (rank - 1, range(1, rank - 1))


def depth_factors(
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
