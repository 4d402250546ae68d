"""Move channels out into blocks of the spatial axes."""

from typing import Literal

from clgen.expr import product
from clgen.ops.common.context import Context
from clgen.ops.common.factors import quotient, regroup
from clgen.ops.common.tensor import Tensor
from clgen.ops.space_to_depth import DepthOp, depth_axes, depth_factors


class DepthToSpace(DepthOp):
    """The inverse of `space_to_depth`"""

    op: Literal["depth_to_space"] = "depth_to_space"

    examples = ("--block-size 2", "--block-size 3 --layout NCHW --mode CRD --shape 1,27,360,640")


def lower(context: Context, op: DepthToSpace) -> list[Tensor]:
    x = context.operand
    channel, spatial = depth_axes(context, op.layout)
    block = context.size(op.block_size, "block_size", least=1)
    outer = list(x.shape)
    cell, name = product(block for _ in spatial), f"block_size^{len(spatial)}"
    outer[channel] = quotient(context, x.shape[channel], cell, f"axis {channel}", name)
    space, depth, sizes = depth_factors(outer, block, channel, spatial, op.mode)
    return [regroup(context, x, depth, space, sizes)]
