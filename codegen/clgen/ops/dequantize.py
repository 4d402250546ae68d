"""Compute (x - zero_point) * scale."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clgen.ir import Arithmetic, Conversion
from clgen.ops.common import scales as varying
from clgen.ops.common.arithmetic import as_type
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec import DTYPES, fields
from clgen.spec.fields import RealDType
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Dequantize(Op):
    """`(x - zero_point) * scale` in float32, then cast. See
    [Scales that vary](arithmetic.md#scales-that-vary).
    """

    op: Literal["dequantize"] = "dequantize"
    dtype: Annotated[RealDType, Flag("to")] = Field(
        default="float32", description="The result's element type."
    )
    scales: fields.Constants[fields.Positive] | None = Field(
        default=None, description=varying.SCALES
    )
    zero_points: fields.Constants[fields.Integer] | None = Field(
        default=None, description=varying.ZERO_POINTS
    )
    axis: fields.Integer | None = Field(default=None, description=varying.AXIS)
    block_size: fields.Factor | None = Field(default=None, description=varying.BLOCK_SIZE)

    arity = None
    computes = True
    examples = (
        "--dtype uint8 --scale 0.0039 --zero-point 128 --to float16 --rank 1",
        "--dtype int8 --scales 0.5,0.25,2 --axis 0 --shape 3,n",
        "--dtype int8 --axis 1 --block-size 32 --to float16 --rank 2",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        varying.check_fields(self)
        return self

    def operand_counts(self) -> Sequence[int]:
        if self.scales is not None:
            return [1]
        return [1, 2, 3] if self.axis is None else [2, 3]

    def open_dtype(self, first: str, operand: int) -> str:
        return "float32" if operand == 1 else first

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        return varying.open_shape(self, super().open_shape(rank, operand), operand)


def lower(context: Context, op: Dequantize) -> list[Tensor]:
    x = context.operand
    if op.scales is not None or len(context.operands) > 1:
        return [_with_varying_scales(context, op)]
    if x.quant is None:
        raise context.error(
            f"the operand ({x.dtype}) is not quantised; give the input a scale, or use cast"
        )
    conversion = Conversion(x.dtype, op.dtype, dequantize=x.quant)
    return [Tensor(context.graph.convert(x.node, conversion))]


def _with_varying_scales(context: Context, op: Dequantize) -> Tensor:
    x = context.operand
    if not DTYPES[x.dtype].is_integer:
        raise context.error(f"the operand must be an integer, not {x.dtype}")
    scales, zero_points = varying.scales_and_zero_points(context, op, x.dtype)
    real = as_type(context, x.node, "float32")
    if zero_points:
        real = context.graph.apply(Arithmetic("-"), real, zero_points)
    return Tensor(as_type(context, context.graph.apply(Arithmetic("*"), real, scales), op.dtype))
