"""Permute the axes, as numpy.transpose does."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.errors import SpecError
from clgen.spec.fields import Axes
from clgen.spec.ops import Op


class Transpose(Op):
    """`numpy.transpose`"""

    op: Literal["transpose"] = "transpose"
    perm: Axes | None = Field(
        default=None, description="For each result axis, its operand axis. By default reversed."
    )

    examples = (
        "--perm 0,3,1,2",
        "--perm 0,3,1,2 --shape n,224,224,3 --dtype uint8",
        "--shape 1024x768 --dtype fp16 --name flip",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        perm = list(self.perm or ())
        rank = len(perm)
        if sorted(axis + rank if axis < 0 else axis for axis in perm) != list(range(rank)):
            raise SpecError(
                f"perm: {perm} is not a permutation; list each axis from 0 to {rank - 1} once"
            )
        return self

    def implied_rank(self) -> int | None:
        return None if self.perm is None else len(self.perm)

    def name_word(self) -> str:
        if not self.perm or len(self.perm) > 10:
            return self.op
        return "transpose_" + "".join(str(axis % len(self.perm)) for axis in self.perm)


def lower(context: Context, op: Transpose) -> list[Tensor]:
    x = context.operand
    given = list(reversed(range(x.rank)) if op.perm is None else op.perm)
    context.expect_per_axis(given, f"perm {given}", x.rank)
    perm = [axis % x.rank for axis in given]
    return [x.moved(context.graph.permute(x.node, perm))]
