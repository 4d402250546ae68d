"""Reverse axes, as numpy.flip does."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import Axes
from clgen.spec.ops import Op


class Reverse(Op):
    """`numpy.flip`"""

    op: Literal["reverse"] = "reverse"
    axes: Axes = Field(description="The axes to reverse, such as [1].")

    examples = ("--axes -1 --shape h,w,3 --dtype uint8", "--axes 0,1 --rank 2")


def lower(context: Context, op: Reverse) -> list[Tensor]:
    x = context.operand
    axes = {context.axis(axis, x.rank, "axes") for axis in op.axes}
    if len(axes) < len(op.axes):
        raise context.error(f"axes {list(op.axes)} names an axis twice")

    def index(at: Sequence[Int]) -> list[Int]:
        return [x.shape[axis] - 1 - c if axis in axes else c for axis, c in enumerate(at)]

    return [context.view(x, x.shape, index)]
