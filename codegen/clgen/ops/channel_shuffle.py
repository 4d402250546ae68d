"""Split an axis into groups, and interleave them."""

from typing import Literal

from pydantic import Field

from clgen.ops.common.context import Context
from clgen.ops.common.factors import quotient, regroup
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import Axis, Factor
from clgen.spec.ops import Op


class ChannelShuffle(Op):
    """Splits the axis into (groups, rest), swaps the two, and merges them"""

    op: Literal["channel_shuffle"] = "channel_shuffle"
    groups: Factor = Field(description="The number of groups, which divides the axis.")
    axis: Axis

    examples = ("--groups 2 --axis 1 --shape 1,116,28,28", "--groups 4 --axis -1 --rank 4")


def lower(context: Context, op: ChannelShuffle) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    groups = context.size(op.groups, "groups", least=1)
    sizes = {str(other): extent for other, extent in enumerate(x.shape)}
    source, target = [[name] for name in sizes], [[name] for name in sizes]
    source[axis], target[axis] = ["group", "rest"], ["rest", "group"]
    sizes["group"] = groups
    sizes["rest"] = quotient(context, x.shape[axis], groups, f"axis {axis}", "groups")
    return [regroup(context, x, source, target, sizes)]
