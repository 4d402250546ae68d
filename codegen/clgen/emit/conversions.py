"""Casts and quantisation as small OpenCL C functions from word to word."""

from clgen.ir import Conversion
from clgen.spec.dtypes import DTYPES

from .functions import ValueFunction, multiply_add
from .types import BUILT_IN_BYTES, number_type, pack, unpack, unsigned_type, vector, word_type

_FIXED_POINT_RATIO = ValueFunction(
    "fixed_point_ratio",
    "int2",
    ("float scale", "float new_scale"),
    (
        "/* scale / new_scale as x * 2^(y - 31), by long division. */",
        "int exponent, new_exponent;",
        "uint rest = (uint)(frexp(scale, &exponent) * 0x1p24f), digits = 0;",
        "const uint divisor = (uint)(frexp(new_scale, &new_exponent) * 0x1p24f);",
        "const int is_less = rest < divisor, shift = exponent - new_exponent + !is_less;",
        "rest <<= is_less;",
        "for (int step = 0; step < 5; step++) {",
        "    digits = digits << 6 | (rest << 6) / divisor;",
        "    rest = (rest << 6) % divisor;",
        "}",
        "/* Round as if the quotient had been a double first. */",
        "digits += 2 * rest + (divisor >> 22) >= divisor;",
        "return shift < -31 ? (int2)(0) : (int2)((int)digits, min(shift, 31));",
    ),
)


def scale_parameters(conversion: Conversion) -> list[str]:
    """The forms in which a quantising function takes the new scale. The host works them out."""
    if conversion.rounding == "fixed_point" or conversion.precision == "float16":
        return ["new_scale"]
    names = ["inverse"] if conversion.rounding == "rescale" else ["boost", "divisor", "reciprocal"]
    return ["new_scale", *names] if _may_copy(conversion) else names


def _may_copy(conversion: Conversion) -> bool:
    """Equal quantisations mean a copy. Whether the formula would round it instead."""
    is_coarse = DTYPES[conversion.dtype].size >= 4 or conversion.precision == "float16"
    return is_coarse and conversion.source_dtype == conversion.dtype


def conversion_functions(
    conversion: Conversion, lanes: int, *, single_halves: bool = False
) -> list[ValueFunction]:
    """The last takes a word, then a scale and zero point for each quantised side.

    It may call the ones before it. With `single_halves`, float16 is converted lane by lane, since
    Mesa puts the operand of `vload_half4` and its like in memory.
    """
    source, dtype = conversion.source_dtype, conversion.dtype
    writer = _Writer(lanes)
    parameters = [f"{word_type(lanes * DTYPES[source].size)} word"]
    writer.unpack(source)
    verb, called = "cast", []
    if conversion.dequantize:
        verb = "dequantize"
        zero_type = "int" if conversion.rounding == "fixed_point" else "float"
        parameters += ("float scale", f"{zero_type} zero_point")
    if conversion.quantize:
        verb = "requantize" if conversion.dequantize else "quantize"
        verb += "" if conversion.rounding == "half_even" else f"_{conversion.rounding}"
        verb += "" if conversion.precision == "float32" else "_in_half"
        parameters += (f"float {name}" for name in scale_parameters(conversion))
        parameters.append(f"{number_type(dtype)} new_zero_point")
        called = (
            [_FIXED_POINT_RATIO] if conversion.rounding == "fixed_point" else [multiply_add(lanes)]
        )
        number = writer.quantize(conversion)
    else:
        if conversion.dequantize:
            writer.dequantize()
        number = writer.cast(dtype)
    result = word_type(lanes * DTYPES[dtype].size)
    name = f"{verb}_{source}_to_{dtype}" + (f"_x{lanes}" if lanes > 1 else "")
    statements = (*writer.statements, f"return as_{result}({number});")
    others = "".join(f", {parameter.split()[-1]}" for parameter in parameters[1:])
    if single_halves and lanes > 1 and "float16" in (source, dtype, conversion.precision):
        called = conversion_functions(conversion, 1)
        each = (
            f"{called[-1].name}({x}{others})" for x in unpack("word", DTYPES[source].size, lanes)
        )
        statements = (f"return {pack(list(each), DTYPES[dtype].size)};",)
    elif lanes * _widest_number(conversion) > BUILT_IN_BYTES:
        called = conversion_functions(conversion, lanes // 2)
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

    def dequantize(self) -> None:
        self.let("float", "real", f"({self.converted('float')} - zero_point) * scale")

    def quantize(self, conversion: Conversion) -> str:
        """An expression with the bits of the quantised number."""
        dtype, ties_away = conversion.dtype, conversion.rounding != "half_even"
        is_wide = DTYPES[dtype].size >= 4
        if conversion.rounding == "fixed_point":
            return self._fixed_point(dtype)
        if conversion.dequantize and conversion.rounding != "rescale":
            self.dequantize()
        if conversion.rounding == "rescale":
            self._rescale()
        elif conversion.precision == "float16":
            self._divide_in_half()
        else:
            self._divide(dtype)
        if is_wide:
            level = self._level_wide(dtype, ties_away)
        else:
            if "divisor" not in scale_parameters(conversion):
                self._hold(dtype)
            level = self._level(dtype, ties_away)
        if _may_copy(conversion):
            is_same = "scale == new_scale && zero_point == (float)new_zero_point"
            number = self.vector(number_type(dtype))  # A choice between scalars is an int.
            return f"({number})({is_same} ? x : as_{number}({level}))"
        return level

    def _divide(self, dtype: str) -> None:
        """The correctly rounded quotient, which OpenCL's own division need not give.

        It takes the correctly rounded reciprocal, and one correction by the exact remainder.
        """
        self.let("float", "boosted", f"{self.converted('float')} * boost")
        self._hold(dtype, " * divisor")
        self.statements.append("/* held / divisor, correctly rounded on any device. */")
        self.let("float", "rough", "held * reciprocal")
        self.let("float", "rest", self._fma("-rough", "divisor", "held"))
        self.let("float", "steps", self._fma("rest", "reciprocal", "rough"))

    def _fma(self, a: str, scalar: str, c: str) -> str:
        return f"{multiply_add(self.lanes).name}({a}, {scalar}, {c})"

    def _hold(self, dtype: str, unit: str = "") -> None:
        """Clamp to what `dtype` can hold, with NaN as 0. A wide type only needs it to be finite."""
        if DTYPES[dtype].size >= 4:
            low, high = "-0x1p65f", "0x1p65f"
        else:
            low, high = (f"({limit}.0f - new_zero_point)" for limit in DTYPES[dtype].limits)
            self.let("float", "number", f"{self.name} == {self.name} ? {self.name} : 0.0f")
        self.statements += (f"const float low = {low}{unit};", f"const float high = {high}{unit};")
        self.let("float", "raised", f"{self.name} < low ? low : {self.name}")
        self.let("float", "held", "raised > high ? high : raised")

    def _divide_in_half(self) -> None:
        """float32 has so many more bits that a corrected quotient rounds to the right half."""
        self.statements += (
            "ushort scale_bits;",
            "vstore_half_rte(new_scale, 0, (__private half *)&scale_bits);",
            "const float divisor = vload_half(0, (const __private half *)&scale_bits);",
            f"{self.vector('ushort')} halves;",
        )
        self._round_to_half("dividend")
        self.let("float", "rough", "dividend / divisor")
        self.let(
            "float", "exact", f"rough + {self._fma('-rough', 'divisor', 'dividend')} / divisor"
        )
        self.let("float", "steps", "isfinite(exact) ? exact : rough")
        self._round_to_half("quotient")

    def _round_to_half(self, name: str) -> None:
        place = "0, (__private half *)&halves"
        self.statements.append(f"vstore_half{self.suffix}_rte({self.converted('float')}, {place});")
        self.let("float", name, f"vload_half{self.suffix}({place})")

    def _rescale(self) -> None:
        """Each product is an `fma` of its own, which no compiler can fuse with the sum."""
        real = self.converted("float")
        point, zero = (f"({self.vector('float')})({x})" for x in ("zero_point", "0.0f"))
        self.statements.append("const float ratio = scale * inverse;")
        self.let("float", "bias", self._fma(point, "ratio", zero))
        self.let("float", "scaled", self._fma(real, "ratio", zero))
        self.let("float", "steps", "scaled - bias")

    def _fixed_point(self, dtype: str) -> str:
        ints, words = self.vector("int"), self.vector("uint")
        self.statements += (
            "const int2 ratio = fixed_point_ratio(scale, new_scale);",
            "const int left = max(ratio.y, 0), right = max(-ratio.y, 0);",
        )
        self.let("int", "offset", f"sub_sat({self.converted('int')}, ({ints})(zero_point))")
        self.let("uint", "shifted", f"as_{words}(offset) << left")
        self.statements.append("/* The product over 2^31, with ties rounded up. */")
        # Not `mul_hi`, which a CPU's source defines for unsigned scalars only.
        self.let("int", "top", f"mad_hi(as_{ints}(shifted), ({ints})(ratio.x), ({ints})(0))")
        self.let(
            "int", "product", f"2 * top + as_{ints}(((shifted * (uint)ratio.x >> 30) + 1u) >> 1)"
        )
        self.let("int", "size", f"as_{ints}((abs(product) + (1u << right >> 1)) >> right)")
        self.let("int", "sum", f"add_sat(product < 0 ? -size : size, ({ints})(new_zero_point))")
        fits = f"as_{ints}(shifted) >> left == offset"
        self.let("int", "level", f"{fits} ? sum : (offset >> 31) ^ INT_MAX")
        return self.converted(number_type(dtype), "_sat")

    def _level(self, dtype: str, ties_away: bool) -> str:
        """Without `rint` and saturating conversions, which are slow in PoCL's library."""
        bits = f"as_{self.vector('uint')}"
        if ties_away:
            self.statements.append(
                "/* Setting the last bit moves a tie outwards, and past no other. */"
            )
            self.let("float", "untied", f"as_{self.vector('float')}({bits}({self.name}) | 1u)")
        self.statements.append("/* Adding 1.5 * 2^23 rounds to nearest even, into the low bits. */")
        self.let("uint", "level", f"{bits}({self.name} + 0x1.8p23f) + (uint)new_zero_point")
        return self.converted(unsigned_type(DTYPES[dtype].size))

    def _level_wide(self, dtype: str, ties_away: bool) -> str:
        """float32 may not hold the zero point, which a NaN must give exactly."""
        scalar, whole = number_type(dtype), f"{'round' if ties_away else 'rint'}({self.name})"
        self.let("float", "level", f"{whole} + (float)new_zero_point")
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
