"""Take a box."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int, le
from clgen.ops.common.context import Context
from clgen.ops.common.steps import crop
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.fields import PerAxis, Signed
from clgen.spec.ops import Op, check_lengths


class Slice(Op):
    """A box inside the tensor"""

    op: Literal["slice"] = "slice"
    begin: PerAxis[Signed] = Field(description="The first index on each axis.")
    size: PerAxis[fields.SizeOrRest] = Field(description="The extents; -1 runs to the end.")

    leading_symbols = ("size",)
    examples = (
        "--begin 0,16,16,0 --size -1,224,224,-1 --shape n,256,256,3",
        "--begin y,x --size h,w",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_lengths(begin=self.begin, size=self.size)
        return self

    def implied_rank(self) -> int | None:
        return len(self.begin)


def lower(context: Context, op: Slice) -> list[Tensor]:
    x = context.operand
    context.expect_per_axis(op.begin, "begin", x.rank)
    begins = context.sizes(op.begin, "begin")
    shape: list[Int] = []
    for axis, (extent, begin, given) in enumerate(zip(x.shape, begins, op.size, strict=True)):
        if given == -1:
            size, end, name = extent - begin, begin, f"begin[{axis}]"
        else:
            size = context.size(given, f"size[{axis}]")
            end, name = begin + size, f"begin[{axis}] + size[{axis}]"
        context.require(le(end, extent), f"{name} ({end}) must not pass axis {axis} ({extent})")
        shape.append(size)
    return [crop(context, x, begins, shape)]
