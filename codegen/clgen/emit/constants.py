"""Values that are the same for every element: literals, or arguments that the host supplies."""

import numpy as np

from clgen.expr import Expr, Int, gt, lt, ne, select
from clgen.ir import Conversion, Fill, Quant
from clgen.ir.floats import Binary, double_bits, float_bits
from clgen.spec.dtypes import DTYPES

from .arguments import Arguments
from .conversions import scale_parameters
from .types import literal, number_type, splat, word_type

# Within 2 ** ±60, no step of an exact division by the scale overflows or underflows.
_ORDINARY_EXPONENT = 60
_BOOST_EXPONENT = 96


def fill_word(fill: Fill, lanes: int, arguments: Arguments) -> str:
    kind, size = DTYPES[fill.dtype]
    if isinstance(fill.value, bytes):
        return literal(fill.value, size * lanes)
    if kind != "complex":
        return splat(_runtime_fill(fill.value, fill.dtype, arguments), size, lanes)
    real = _runtime_fill(fill.value, f"float{4 * size}", arguments)
    return splat(f"({word_type(size)})({real}, ({word_type(size // 2)})0)", size, lanes)


def _runtime_fill(value: Expr | str, dtype: str, arguments: Arguments) -> str:
    """The host works out the bits, and passes them 32 at a time."""
    size = DTYPES[dtype].size
    if isinstance(value, Expr):
        bits = ne(value, 0) if dtype == "bool" else value
    elif dtype == "float32":
        return f"as_uint({arguments.scalar(value, 'float', 'fill')})"
    else:
        bits = double_bits(value) if size == 8 else float_bits(value, dtype)
    if isinstance(bits, int):
        return literal(bytes([bits]), size)
    low = arguments.scalar(bits, "uint", "fill")
    if size < 8:
        return f"({word_type(size)}){low}"
    high = bits // 2**32
    upper = high if isinstance(high, int) else arguments.scalar(high, "uint", "fill_high")
    return f"(uint2)({low}, {upper})"


def conversion_arguments(conversion: Conversion, arguments: Arguments) -> list[str]:
    """What a conversion's function takes after its word."""
    texts: list[str] = []
    if source := conversion.dequantize:
        texts += (
            _scale(source, arguments),
            _zero_point(source, conversion.source_dtype, arguments),
        )
    if target := conversion.quantize:
        factors = _factors(target.scale)
        for name in scale_parameters(conversion):
            is_given = name == "new_scale"
            texts.append(
                _scale(target, arguments) if is_given else _float32(factors[name], name, arguments)
            )
        texts.append(_zero_point(target, conversion.dtype, arguments))
    return texts


def _factors(scale: float | str) -> dict[str, Binary]:
    """What stands in for a division. `boost` brings an extreme scale into the ordinary range."""
    exact = Binary.of(double_bits(scale)).as_float32()
    size = exact.exponent + 52
    boost = select(gt(size, _ORDINARY_EXPONENT - 1), -_BOOST_EXPONENT, 0)
    boost = select(lt(size, -_ORDINARY_EXPONENT), _BOOST_EXPONENT, boost)
    return {
        "inverse": exact.reciprocal(),
        "boost": Binary.of(double_bits(1.0)).times_power_of_two(boost),
        "divisor": exact.times_power_of_two(boost),
        "reciprocal": exact.reciprocal().times_power_of_two(-boost),
    }


def _float32(number: Binary, name: str, arguments: Arguments) -> str:
    bits: Int = number.bits("float32")
    if isinstance(bits, Expr):
        return f"as_float({arguments.scalar(bits, 'uint', name)})"
    value = np.uint32(bits).view(np.float32)
    return f"{value!s}f" if np.isfinite(value) else "INFINITY"


def _scale(quant: Quant, arguments: Arguments) -> str:
    if isinstance(quant.scale, str):
        return arguments.scalar(quant.scale, "float", "scale")
    return f"{np.float32(quant.scale)!s}f"


def _zero_point(quant: Quant, dtype: str, arguments: Arguments) -> str:
    zero_point = quant.zero_point
    if isinstance(zero_point, Expr):
        kind = number_type(dtype) if DTYPES[dtype].size >= 4 else "int"
        return arguments.scalar(zero_point, kind, "zero_point")
    if abs(zero_point) < 1 << 31:
        return str(zero_point)
    if DTYPES[dtype].size == 4:
        return f"({number_type(dtype)}){zero_point % (1 << 32):#x}u"
    return f"({number_type(dtype)}){zero_point % (1 << 64):#x}UL"
