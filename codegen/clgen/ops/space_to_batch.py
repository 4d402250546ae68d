"""Pad the spatial axes, and move positions within a block into the batch."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.factors import Grouping, quotient, regroup
from clgen.ops.common.steps import pad_constant
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import Factor, ImageLayout, Pairs, PerAxis
from clgen.spec.layouts import channels_first
from clgen.spec.ops import Op, check_lengths


class SpaceToBatch(Op):
    """TensorFlow's `space_to_batch_nd`. Pads with fill."""

    op: Literal["space_to_batch"] = "space_to_batch"
    block: PerAxis[Factor] = Field(description="One block size per spatial axis, such as [2, 2].")
    paddings: Pairs | None = Field(
        default=None, description="[before, after] per spatial axis. By default 0."
    )
    layout: ImageLayout = "NHWC"

    examples = (
        "--block 2,2",
        "--block 2,2 --paddings 2,3,2,3 --shape 1,33,33,960",
        "--block bh,bw --layout NCHW --dtype uint8 --scale 0.035 --zero-point zp",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_lengths(block=self.block, paddings=self.paddings)
        return self

    def implied_rank(self) -> int | None:
        return len(self.block) + 2


def lower(context: Context, op: SpaceToBatch) -> list[Tensor]:
    x = context.operand
    blocks = spatial_blocks(context, op.block, op.layout)
    given = context.pairs(op.paddings or [(0, 0)] * len(blocks), "paddings")
    paddings = dict(zip(blocks, given, strict=True))
    x = pad_constant(context, x, [paddings.get(axis, (0, 0)) for axis in range(x.rank)], x.fill)
    outer = list(x.shape)
    for i, (axis, block) in enumerate(blocks.items()):
        name = f"axis {axis} with its paddings"
        outer[axis] = quotient(context, x.shape[axis], block, name, f"block[{i}]")
    space, batch, sizes = block_factors(outer, blocks)
    return [regroup(context, x, space, batch, sizes)]


def spatial_blocks(context: Context, block: Sequence[int | str], layout: str) -> dict[int, Int]:
    """The block size of each spatial axis."""
    first = 2 if channels_first(layout) else 1
    least_rank = first + len(block)
    if context.operand.rank < least_rank:
        raise context.error(f"block {list(block)} in {layout} needs rank {least_rank} or more")
    return dict(enumerate(context.sizes(block, "block", least=1), start=first))


def block_factors(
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
