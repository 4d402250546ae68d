"""Compute saturate(round(x / scale) + zero_point)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clgen.ir import Conversion, Precision, Quant, Rounding
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.ops.common.values import quantisation
from clgen.spec import fields
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError
from clgen.spec.fields import DType
from clgen.spec.marks import Flag
from clgen.spec.ops import Op
from clgen.spec.tensors import check_quantized

_ONLY_REQUANTISE = ("rescale", "fixed_point")
_FIT_INT32 = ("int8", "uint8", "int16", "uint16", "int32")


class Quantize(Op):
    """`saturate(round(x / scale) + zero_point)` in float32; NaN gives the zero point. A quantised
    operand is requantised. See [Rounding](rounding.md).
    """

    op: Literal["quantize"] = "quantize"
    dtype: Annotated[DType, Flag("to")] = Field(
        description="The result's integer type, such as uint8."
    )
    scale: fields.Scale = Field(description="The size of one step.")
    zero_point: fields.ZeroPoint = Field(default=0, description="The stored value that means 0.")
    rounding: Rounding = Field(default="half_even", description="How to round to a step.")
    precision: Precision = Field(default="float32", description="The type of the division.")

    examples = (
        "--to uint8 --scale 0.0039 --zero-point 128 --shape 1,224,224,3",
        "--to int8 --scale s --zero-point zp --rank 1",
        "--to int8 --scale 0.1 --rounding half_away --rank 1",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_quantized(self.dtype, self.zero_point)
        if self.precision != "float32" and self.rounding in _ONLY_REQUANTISE:
            raise SpecError(
                f"precision: the rounding {self.rounding} does not divide; leave it out"
            )
        return self


def lower(context: Context, op: Quantize) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind != "float" and x.quant is None:
        raise context.error(f"the operand must be a float, not {x.dtype}, unless it is quantised")
    quant = quantisation(context, op.dtype, op.scale, op.zero_point)
    return [quantised(context, x, op.dtype, quant, op.rounding, op.precision)]


def quantised(
    context: Context,
    x: Tensor,
    dtype: str,
    quant: Quant,
    rounding: Rounding,
    precision: Precision = "float32",
) -> Tensor:
    """`x` in this quantisation. It stays as it is if it has it already."""
    if rounding in _ONLY_REQUANTISE and x.quant is None:
        raise context.error(f"rounding: {rounding} needs a quantised operand, not {x.dtype}")
    if rounding == "fixed_point" and not {x.dtype, dtype} <= {*_FIT_INT32}:
        raise context.error(
            f"rounding: fixed_point works in int32, which cannot take {x.dtype} to {dtype}"
        )
    if (x.dtype, x.quant) == (dtype, quant):
        return x
    conversion = Conversion(x.dtype, dtype, x.quant, quant, rounding, precision)
    return Tensor(context.graph.convert(x.node, conversion), quant)
