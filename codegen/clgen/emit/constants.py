"""Values that are the same for every element: literals, or arguments that the host supplies."""

from collections.abc import Callable

import numpy as np

from clgen.expr import Expr, ne
from clgen.ir import Conversion, Fill, Quant
from clgen.spec.dtypes import DTYPES

from .arguments import Arguments, DoubleBits
from .types import literal, number_type, splat, word_type

Applier = Callable[[Conversion, list[str]], str]


def fill_word(fill: Fill, lanes: int, arguments: Arguments, apply: Applier) -> str:
    kind, size = DTYPES[fill.dtype]
    if isinstance(fill.value, bytes):
        return literal(fill.value, size * lanes)
    word = _runtime_fill(fill.value, fill.dtype, arguments, apply)
    if kind == "complex":
        word = f"({word_type(size)})({word}, ({word_type(size // 2)})0)"
    return splat(word, size, lanes)


def _runtime_fill(value: Expr | str, dtype: str, arguments: Arguments, apply: Applier) -> str:
    """The fill, or for a complex type its real part, as a word."""
    size = DTYPES[dtype].size
    if isinstance(value, str):
        if dtype in ("float64", "complex128"):
            return f"as_uint2({arguments.scalar(DoubleBits(value), 'ulong', value)})"
        word = f"as_uint({arguments.scalar(value, 'float', 'fill')})"
        return apply(Conversion("float32", dtype), [word]) if size < 4 else word
    stored = ne(value, 0) if dtype == "bool" else value
    if isinstance(stored, int):
        return literal(bytes([stored]), size)
    if size == 8:
        return f"as_uint2({arguments.scalar(stored, 'long', 'fill')})"
    return f"({word_type(size)}){arguments.scalar(stored, 'uint', 'fill')}"


def quant_parameters(quant: Quant, dtype: str, arguments: Arguments) -> str:
    """The scale and the zero point of a tensor of `dtype`."""
    scale, zero_point = quant.scale, quant.zero_point
    if isinstance(scale, str):
        factor = arguments.scalar(scale, "float", "scale")
    else:
        factor = f"{np.float32(scale)!s}f"
    if isinstance(zero_point, Expr):
        kind = number_type(dtype) if DTYPES[dtype].size >= 4 else "int"
        return f"{factor}, {arguments.scalar(zero_point, kind, 'zero_point')}"
    if abs(zero_point) < 1 << 31:
        return f"{factor}, {zero_point}"
    return f"{factor}, ({number_type(dtype)}){zero_point % (1 << 64):#x}UL"
