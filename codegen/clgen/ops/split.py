"""Cut an axis into parts."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int, eq, named, total
from clgen.ops.common.context import Context
from clgen.ops.common.steps import crop
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.errors import SpecError
from clgen.spec.fields import Axis, Size
from clgen.spec.ops import Op

# Naming a running sum of run-time sizes now and then keeps planning linear in a split's parts.
PARTS_PER_NAMED_START = 32


class Split(Op):
    """One result for each size; the sizes add up to the axis"""

    op: Literal["split"] = "split"
    axis: Axis
    sizes: fields.PerResult[Size] = Field(description="The extent of each part, such as [2, 3].")

    examples = ("--axis 3 --sizes 58,58 --shape 1,28,28,116", "--axis 0 --sizes a,b --rank 2")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.sizes:
            raise SpecError("sizes: give at least one size")
        return self

    def least_results(self) -> int:
        return len(self.sizes)


def lower(context: Context, op: Split) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    sizes = context.sizes(op.sizes, "sizes")
    problem = f"the sum of sizes ({total(sizes)}) must equal axis {axis} ({x.shape[axis]})"
    context.require(eq(total(sizes), x.shape[axis]), problem)
    begins: list[Int] = [0] * x.rank
    parts = []
    for i, size in enumerate(sizes):
        if i % PARTS_PER_NAMED_START == 0:
            begins[axis] = named(f"start{i}", begins[axis])
        parts.append(crop(context, x, tuple(begins), (*x.shape[:axis], size, *x.shape[axis + 1 :])))
        begins[axis] += size
    return parts
