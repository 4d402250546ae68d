"""Casts, quantisation and arithmetic as small OpenCL C functions from word to word."""

from dataclasses import dataclass

import numpy as np

from clgen.ir import Arithmetic, Conversion, Function
from clgen.spec.dtypes import DTYPES

from .types import BUILT_IN_BYTES, number_type, unsigned_type, vector, word_type


@dataclass(frozen=True)
class ValueFunction:
    name: str
    result: str
    parameters: tuple[str, ...]
    statements: tuple[str, ...]

    @property
    def text(self) -> str:
        head = f"static inline {self.result} {self.name}({', '.join(self.parameters)})"
        return "\n".join([head, "{", *(f"    {line}" for line in self.statements), "}"])


def value_functions(fn: Function, lanes: int, is_cpu: bool) -> list[ValueFunction]:
    """The last takes a word for each operand, then a scale and zero point for each quantised side.

    It may call the ones before it.
    """
    if isinstance(fn, Arithmetic):
        return [_arithmetic(fn, lanes)]
    return _conversion_functions(fn, lanes, is_cpu)


def _arithmetic(fn: Arithmetic, lanes: int) -> ValueFunction:
    word, number = word_type(4 * lanes), vector("float", lanes)
    verb = {"+": "add", "-": "subtract", "*": "multiply"}[fn.operator]
    statement = f"return as_{word}(as_{number}(a) {fn.operator} as_{number}(b));"
    return ValueFunction(f"{verb}_{number}", word, (f"{word} a", f"{word} b"), (statement,))


def _conversion_functions(conversion: Conversion, lanes: int, is_cpu: bool) -> list[ValueFunction]:
    source, dtype = conversion.source_dtype, conversion.dtype
    writer = _Writer(lanes)
    parameters = [f"{word_type(lanes * DTYPES[source].size)} word"]
    writer.unpack(source)
    verb = "cast"
    if conversion.dequantize:
        verb = "dequantize"
        parameters += ("float scale", "float zero_point")
        writer.let("float", "real", f"({writer.converted('float')} - zero_point) * scale")
    if conversion.quantize:
        verb = "requantize" if conversion.dequantize else "quantize"
        parameters += ("float new_scale", f"{number_type(dtype)} new_zero_point")
        if DTYPES[dtype].size >= 4:
            number = writer.quantize_wide(dtype)
        else:
            number = writer.quantize_inline(dtype) if is_cpu else writer.quantize(dtype)
    else:
        number = writer.cast(dtype)
    result = word_type(lanes * DTYPES[dtype].size)
    name = f"{verb}_{source}_to_{dtype}" + (f"_x{lanes}" if lanes > 1 else "")
    statements = (*writer.statements, f"return as_{result}({number});")
    called = []
    if lanes * _widest_number(conversion) > BUILT_IN_BYTES:
        called = _conversion_functions(conversion, lanes // 2, is_cpu)
        others = "".join(f", {parameter.split()[-1]}" for parameter in parameters[1:])
        halves = ", ".join(f"{called[-1].name}(word.{half}{others})" for half in ("lo", "hi"))
        statements = (f"return ({result})({halves});",)
    return [*called, ValueFunction(name, result, tuple(parameters), statements)]


def _widest_number(conversion: Conversion) -> int:
    """The bytes of the widest scalar type that the conversion computes in."""
    sides = [DTYPES[dtype] for dtype in (conversion.source_dtype, conversion.dtype)]
    uses_floats = conversion.quantize or any(kind == "float" for kind, _ in sides)
    return max(4 if uses_floats else 1, *(size for _, size in sides))


class _Writer:
    """Writes statements, and keeps the name and scalar type of the latest number."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.suffix = lanes, "" if lanes == 1 else str(lanes)
        self.statements: list[str] = []
        self.name = self.type = ""

    def let(self, scalar: str, name: str, value: str) -> None:
        self.statements.append(f"const {self.vector(scalar)} {name} = {value};")
        self.name, self.type = name, scalar

    def vector(self, scalar: str) -> str:
        return vector(scalar, self.lanes)

    def converted(self, scalar: str, mode: str = "") -> str:
        if scalar == self.type:
            return self.name
        return f"convert_{self.vector(scalar)}{mode}({self.name})"

    def is_not_zero(self, number: str, scalar: str) -> str:
        test = f"{number} != ({scalar})0"
        return f"convert_{self.vector('uchar')}({test})" + (" & (uchar)1" if self.lanes > 1 else "")

    def unpack(self, dtype: str) -> None:
        scalar = number_type(dtype)
        value = f"as_{self.vector(scalar)}(word)"
        if dtype == "bool":
            value = self.is_not_zero(value, scalar)
        elif dtype == "float16":
            value = f"vload_half{self.suffix}(0, (const __private half *)&word)"
        elif dtype == "bfloat16":
            widened = f"convert_{self.vector('uint')}(as_{self.vector('ushort')}(word))"
            value = f"as_{self.vector('float')}({widened} << 16)"
        self.let(scalar, "x", value)

    def quantize(self, dtype: str) -> str:
        self.let("float", "steps", f"rint({self.converted('float')} / new_scale)")
        self.let("float", "level", "(isnan(steps) ? 0.0f : steps) + (float)new_zero_point")
        return self.converted(number_type(dtype), "_sat")

    def quantize_inline(self, dtype: str) -> str:
        """Without `rint` and saturating conversions, which are slow in PoCL's library."""
        limits = np.iinfo(dtype)
        self.let("float", "steps", f"{self.converted('float')} / new_scale")
        self.statements += (
            f"const float low = {limits.min}.0f - new_zero_point;",
            f"const float high = {limits.max}.0f - new_zero_point;",
        )
        self.let("float", "number", "steps == steps ? steps : 0.0f")
        self.let("float", "held", "number < low ? low : number > high ? high : number")
        self.statements.append("/* Adding 1.5 * 2^23 rounds to nearest even, into the low bits. */")
        rounded = f"as_{self.vector('uint')}(held + 0x1.8p23f)"
        self.let("uint", "level", f"{rounded} + (uint)new_zero_point")
        return self.converted(unsigned_type(DTYPES[dtype].size))

    def quantize_wide(self, dtype: str) -> str:
        """Past 2^22 steps, the last bits of the quotient and of the zero point matter."""
        real, scalar = self.converted("float"), number_type(dtype)
        scale = f"({self.vector('float')})(new_scale)"
        self.let("float", "rough", f"{real} / new_scale")
        self.let("float", "exact", f"rough + fma(-rough, {scale}, {real}) / new_scale")
        self.let("float", "level", "rint(isfinite(exact) ? exact : rough) + (float)new_zero_point")
        is_nan = f"convert_{self.vector(scalar.removeprefix('u'))}(isnan(level))"
        zero_point = f"({self.vector(scalar)})(new_zero_point)"
        return f"{is_nan} ? {zero_point} : {self.converted(scalar, '_sat')}"

    def cast(self, dtype: str) -> str:
        """An expression with the bits of the latest number as a `dtype`."""
        kind, size = DTYPES[dtype]
        if kind == "bool":
            return self.is_not_zero(self.name, self.type)
        if kind == "float":
            return self.converted(number_type(dtype)) if size > 2 else self._to_16_bits(dtype)
        if self.type not in ("float", "double"):
            return self.converted(unsigned_type(size))
        self.let(self.type, "number", f"isnan({self.name}) ? ({self.type})0 : {self.name}")
        return self.converted(number_type(dtype), "_sat")

    def _to_16_bits(self, dtype: str) -> str:
        floats, words = self.vector("float"), self.vector("uint")
        if self.type in ("int", "uint", "long", "ulong", "double"):
            exact, scalar = self.name, self.type
            self.statements.append("/* Round to odd first, so that rounding twice does no harm. */")
            self.let("float", "cut", self.converted("float", "_rtz"))
            inexact = f"convert_{words}({self.converted(scalar)} != {exact}) & 1u"
            self.let("float", "odd", f"as_{floats}(as_{words}(cut) | ({inexact}))")
        number = self.converted("float")
        if dtype == "float16":
            self.statements += (
                f"{self.vector('ushort')} halves;",
                f"vstore_half{self.suffix}_rte({number}, 0, (__private half *)&halves);",
            )
            return "halves"
        self.let("uint", "bits", f"as_{words}({number})")
        rounded = "bits + 0x7fffu + ((bits >> 16) & 1u)"
        self.let("uint", "rounded", f"isnan(as_{floats}(bits)) ? bits | 0x400000u : {rounded}")
        return f"convert_{self.vector('ushort')}(rounded >> 16)"
