"""Stretch axes of extent 1 and add leading ones."""

from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import any_of, eq
from clgen.ops.common.arithmetic import stretched
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor, show
from clgen.spec.fields import PerAxis, Size
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Broadcast(Op):
    """`numpy.broadcast_to`"""

    op: Literal["broadcast"] = "broadcast"
    shape: Annotated[PerAxis[Size], Flag("to")] = Field(description="The result's extents.")

    examples = ("--shape 1,768 --to n,197,768",)


def lower(context: Context, op: Broadcast) -> list[Tensor]:
    x = context.operand
    shape = context.sizes(op.shape, "shape")
    added = len(shape) - x.rank
    if added < 0:
        raise context.error(f"shape {show(shape)} needs at least the operand's rank ({x.rank})")
    for axis, (extent, wanted) in enumerate(zip(x.shape, shape[added:], strict=True)):
        problem = f"axis {axis} ({extent}) must be 1 or equal shape[{added + axis}] ({wanted})"
        context.require(any_of(eq(extent, wanted), eq(extent, 1)), problem)
    return [stretched(context, x, shape)]
