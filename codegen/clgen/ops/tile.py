"""Repeat the whole tensor along each axis."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.steps import wrapped
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import PerAxis, Size
from clgen.spec.ops import Op


class Tile(Op):
    """`numpy.tile`"""

    op: Literal["tile"] = "tile"
    multiples: PerAxis[Size] = Field(description="The number of copies on each axis.")

    examples = ("--multiples 1,4,1", "--multiples 2,3 --shape 8,128")

    def implied_rank(self) -> int | None:
        return len(self.multiples)


def lower(context: Context, op: Tile) -> list[Tensor]:
    x = context.operand
    multiples = context.sizes(op.multiples, "multiples")
    multiples = [1] * (x.rank - len(multiples)) + multiples
    added = len(multiples) - x.rank
    extents: list[Int] = [*[1] * added, *x.shape]

    def index(at: Sequence[Int]) -> list[Int]:
        return [wrapped(c, 0, extent) for c, extent in zip(at[added:], x.shape, strict=True)]

    shape = [multiple * extent for multiple, extent in zip(multiples, extents, strict=True)]
    return [context.view(x, shape, index)]
