"""Rotate axes, as numpy.roll does."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.steps import wrapped
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.fields import Axes
from clgen.spec.ops import Op, check_lengths


class Roll(Op):
    """`numpy.roll`, with one shift for each axis"""

    op: Literal["roll"] = "roll"
    shifts: fields.Shifts = Field(description="How far the elements move on each axis.")
    axes: Axes = Field(description="The axes to rotate, such as [1, 2].")

    examples = ("--shifts -3,-3 --axes 1,2 --shape 1,56,56,96", "--shifts s --axes 0 --rank 2")

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_lengths(axes=self.axes, shifts=self.shifts)
        return self


def lower(context: Context, op: Roll) -> list[Tensor]:
    x = context.operand
    shifts: list[Int] = [0] * x.rank
    for axis, shift in zip(op.axes, op.shifts, strict=True):
        shifts[context.axis(axis, x.rank, "axes")] += context.integer(shift)

    def index(at: Sequence[Int]) -> list[Int]:
        return [wrapped(*axis) for axis in zip(at, shifts, x.shape, strict=True)]

    return [context.view(x, x.shape, index)]
