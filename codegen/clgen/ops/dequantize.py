"""Compute (x - zero_point) * scale."""

from typing import Annotated, Literal

from pydantic import Field

from clgen.ir import Conversion
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import RealDType
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Dequantize(Op):
    """`(x - zero_point) * scale` in float32, then cast"""

    op: Literal["dequantize"] = "dequantize"
    dtype: Annotated[RealDType, Flag("to")] = Field(
        default="float32", description="The result's element type."
    )

    examples = ("--dtype uint8 --scale 0.0039 --zero-point 128 --to float16 --rank 1",)


def lower(context: Context, op: Dequantize) -> list[Tensor]:
    x = context.operand
    if x.quant is None:
        raise context.error(
            f"the operand ({x.dtype}) is not quantised; give the input a scale, or use cast"
        )
    conversion = Conversion(x.dtype, op.dtype, dequantize=x.quant)
    return [Tensor(context.graph.convert(x.node, conversion))]
