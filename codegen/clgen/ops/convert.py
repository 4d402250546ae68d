"""cast, quantize and dequantize."""

from clgen import spec
from clgen.ir import Conversion
from clgen.ops.context import Context
from clgen.ops.tensor import Tensor
from clgen.ops.values import quantisation
from clgen.spec.dtypes import DTYPES


def cast(context: Context, op: spec.Cast) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind == "complex":
        raise context.error(f"dtype: complex types cannot be cast ({x.dtype} to {op.dtype})")
    if op.dtype == x.dtype:
        return [Tensor(x.node)]
    return [Tensor(context.graph.convert(x.node, Conversion(x.dtype, op.dtype)))]


def quantize(context: Context, op: spec.Quantize) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind != "float":
        raise context.error(f"the operand must be a float, not {x.dtype}; dequantize or cast it")
    quant = quantisation(context, op.dtype, op.scale, op.zero_point)
    conversion = Conversion(x.dtype, op.dtype, quantize=quant)
    return [Tensor(context.graph.convert(x.node, conversion), quant)]


def dequantize(context: Context, op: spec.Dequantize) -> list[Tensor]:
    x = context.operand
    if x.quant is None:
        raise context.error(
            f"the operand ({x.dtype}) is not quantised; give the input a scale, or use cast"
        )
    conversion = Conversion(x.dtype, op.dtype, dequantize=x.quant)
    return [Tensor(context.graph.convert(x.node, conversion))]
