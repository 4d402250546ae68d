"""Read each byte as two integers of 4 bits."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import Int
from clgen.ir import Nibble
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class UnpackInt4(Op):
    """Doubles the axis, the low half of each byte first. See [4 bits](arithmetic.md#4-bits)."""

    op: Literal["unpack_int4"] = "unpack_int4"
    axis: fields.Axis = -1
    dtype: Annotated[fields.DType | None, Flag("to")] = Field(
        default=None, description="int8 for int4, or uint8 for uint4. By default the operand's."
    )

    computes = True
    examples = ("--dtype uint8 --to int8 --rank 2",)


def lower(context: Context, op: UnpackInt4) -> list[Tensor]:
    x = context.operand
    dtype = op.dtype or x.dtype
    if not {x.dtype, dtype} <= {"int8", "uint8"}:
        raise context.error(f"operand and result must be int8 or uint8, not {x.dtype} and {dtype}")
    axis = context.axis(op.axis, x.rank)
    shape = [2 * extent if each == axis else extent for each, extent in enumerate(x.shape)]

    def index(at: Sequence[Int]) -> list[Int]:
        return [c // 2 if each == axis else c for each, c in enumerate(at)]

    first_bit = context.graph.counting(shape, "uint8", lambda at: at[axis] % 2 * 4)
    node = context.graph.apply(Nibble(dtype), context.view(x, shape, index).node, first_bit)
    return [Tensor(node, x.quant if dtype == x.dtype else None)]
