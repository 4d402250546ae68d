"""Compute saturate(round(x / scale) + zero_point)."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clgen.ir import Arithmetic, Conversion, Level, Node, Precision, Quant, Rounding
from clgen.ops.common import scales as varying
from clgen.ops.common.arithmetic import as_type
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
    operand is requantised. See [Rounding](rounding.md) and
    [Scales that vary](arithmetic.md#scales-that-vary).
    """

    op: Literal["quantize"] = "quantize"
    dtype: Annotated[DType, Flag("to")] = Field(
        description="The result's integer type, such as uint8."
    )
    scale: fields.Scale | None = Field(
        default=None, description="The size of one step, if all elements share it."
    )
    zero_point: fields.ZeroPoint = Field(default=0, description="The stored value that means 0.")
    rounding: Annotated[Rounding, fields.Choice("rounding")] = Field(
        default="half_even", description="How to round to a step."
    )
    precision: Annotated[Precision, fields.Choice("precision")] = Field(
        default="float32", description="The type of the division."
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
        "--to uint8 --scale 0.0039 --zero-point 128 --shape 1,224,224,3",
        "--to int8 --scale s --zero-point zp --rank 1",
        "--to int8 --scale 0.1 --rounding half_away --rank 1",
        "--to int8 --axis 0 --rank 2",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_quantized(self.dtype, self.zero_point)
        if self.precision != "float32" and self.rounding in _ONLY_REQUANTISE:
            raise SpecError(
                f"precision: the rounding {self.rounding} does not divide; leave it out"
            )
        varying.check_fields(self)
        if self.scale is not None and self.axis is not None:
            raise SpecError("scale holds for all elements; for an axis, give scales in its place")
        if self.scale is None and self.zero_point != 0:
            raise SpecError("zero_point needs scale; scales that vary go with zero_points")
        return self

    def operand_counts(self) -> Sequence[int]:
        return [2, 3] if self.scale is None and self.scales is None else [1]

    def operand_advice(self) -> str:
        return "give scale, or scales, or a tensor of them as a second operand"

    def open_dtype(self, first: str, operand: int) -> str:
        return self.dtype if operand == 2 else first

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        return varying.open_shape(self, super().open_shape(rank, operand), operand)


def lower(context: Context, op: Quantize) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind != "float" and x.quant is None:
        raise context.error(f"the operand must be a float, not {x.dtype}, unless it is quantised")
    if op.scale is None:
        return [_with_varying_scales(context, op)]
    quant = quantisation(context, op.dtype, op.scale, op.zero_point)
    return [quantised(context, x, op.dtype, quant, op.rounding, op.precision)]


def _with_varying_scales(context: Context, op: Quantize) -> Tensor:
    x, graph = context.operand, context.graph
    if DTYPES[op.dtype].size > 2:
        raise context.error(f"dtype: scales that vary need a type of 8 or 16 bits, not {op.dtype}")
    if op.rounding in _ONLY_REQUANTISE:
        raise context.error("rounding: scales that vary need half_even or half_away")
    scales, zero_points = varying.scales_and_zero_points(context, op, op.dtype)

    def rounded(node: Node) -> Node:
        return as_type(context, as_type(context, node, op.precision), "float32")

    dividend = rounded(as_type(context, x.node, "float32"))
    steps = rounded(graph.apply(Arithmetic("/"), dividend, rounded(scales)))
    level = Level(op.dtype, ties_away=op.rounding == "half_away")
    return Tensor(graph.apply(level, steps, zero_points or graph.filled(x.shape, "float32", 0)))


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
