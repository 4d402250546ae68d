"""Move blocks from the batch back into the spatial axes, and crop."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int, ge, product
from clgen.ops.common.context import Context
from clgen.ops.common.factors import quotient, regroup
from clgen.ops.common.steps import crop
from clgen.ops.common.tensor import Tensor
from clgen.ops.space_to_batch import block_factors, spatial_blocks
from clgen.spec.fields import Factor, ImageLayout, Pairs, PerAxis
from clgen.spec.ops import Op, check_lengths


class BatchToSpace(Op):
    """The inverse of `space_to_batch`"""

    op: Literal["batch_to_space"] = "batch_to_space"
    block: PerAxis[Factor] = Field(description="One block size per spatial axis, such as [2, 2].")
    crops: Pairs | None = Field(
        default=None, description="[before, after] per spatial axis. By default 0."
    )
    layout: ImageLayout = "NHWC"

    examples = ("--block 2,2", "--block 2,2 --crops 0,1,0,1 --shape 4,17,17,960")

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_lengths(block=self.block, crops=self.crops)
        return self

    def implied_rank(self) -> int | None:
        return len(self.block) + 2


def lower(context: Context, op: BatchToSpace) -> list[Tensor]:
    x = context.operand
    blocks = spatial_blocks(context, op.block, op.layout)
    crops = context.pairs(op.crops or [(0, 0)] * len(blocks), "crops")
    images = quotient(context, x.shape[0], product(blocks.values()), "axis 0", "block's product")
    space, batch, sizes = block_factors([images, *x.shape[1:]], blocks)
    x = regroup(context, x, batch, space, sizes)
    begins: list[Int] = [0] * x.rank
    shape = list(x.shape)
    for i, (axis, (before, after)) in enumerate(zip(blocks, crops, strict=True)):
        begins[axis], shape[axis] = before, x.shape[axis] - before - after
        problem = f"crops[{i}] ({before}, {after}) must fit in axis {axis} ({x.shape[axis]})"
        context.require(ge(shape[axis], 0), problem)
    return [crop(context, x, begins, shape)]
