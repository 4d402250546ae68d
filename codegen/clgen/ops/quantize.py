"""Compute saturate(rint(x / scale) + zero_point)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clgen.ir import Conversion
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.ops.common.values import quantisation
from clgen.spec import fields
from clgen.spec.dtypes import DTYPES
from clgen.spec.fields import DType
from clgen.spec.marks import Flag
from clgen.spec.ops import Op
from clgen.spec.tensors import check_quantized


class Quantize(Op):
    """`saturate(rint(x / scale) + zero_point)` in float32, of a float; NaN gives the zero point"""

    op: Literal["quantize"] = "quantize"
    dtype: Annotated[DType, Flag("to")] = Field(
        description="The result's integer type, such as uint8."
    )
    scale: fields.Scale = Field(description="The size of one step.")
    zero_point: fields.ZeroPoint = Field(default=0, description="The stored value that means 0.")

    examples = (
        "--to uint8 --scale 0.0039 --zero-point 128 --shape 1,224,224,3",
        "--to int8 --scale s --zero-point zp --rank 1",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_quantized(self.dtype, self.zero_point)
        return self


def lower(context: Context, op: Quantize) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind != "float":
        raise context.error(f"the operand must be a float, not {x.dtype}; dequantize or cast it")
    quant = quantisation(context, op.dtype, op.scale, op.zero_point)
    conversion = Conversion(x.dtype, op.dtype, quantize=quant)
    return [Tensor(context.graph.convert(x.node, conversion), quant)]
