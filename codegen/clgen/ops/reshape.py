"""Give the same elements another shape."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int, eq, gt, product
from clgen.ops.common.context import Context
from clgen.ops.common.factors import quotient
from clgen.ops.common.tensor import Tensor, show
from clgen.spec import fields
from clgen.spec.errors import SpecError
from clgen.spec.fields import PerAxis
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Reshape(Op):
    """`numpy.reshape`"""

    op: Literal["reshape"] = "reshape"
    shape: Annotated[PerAxis[fields.SizeOrRest], Flag("to")] = Field(
        description="The new extents; one may be -1."
    )

    examples = ("--shape n,7,7,512 --to n,-1",)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shape.count(-1) > 1:
            raise SpecError(f"shape: only one extent may be -1, got {list(self.shape)}")
        return self


def lower(context: Context, op: Reshape) -> list[Tensor]:
    x = context.operand
    shape: list[Int] = [
        -1 if extent == -1 else context.size(extent, f"shape[{axis}]")
        for axis, extent in enumerate(op.shape)
    ]
    count = product(x.shape)
    known = product(extent for extent in shape if extent != -1)
    if -1 in shape:
        axis = shape.index(-1)
        problem = f"shape {show(shape)}: axis {axis} cannot be derived if another extent is 0"
        context.require(gt(known, 0), problem)
        others = f"the extents beside axis {axis} in shape {show(shape)}"
        shape[axis] = quotient(context, count, known, "the number of elements", others)
    else:
        problem = f"shape {show(shape)} holds {known} elements, but must hold {count}"
        context.require(eq(known, count), problem)
    return [x.moved(context.graph.reshape(x.node, shape))]
