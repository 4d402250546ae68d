"""The functions of two operands as OpenCL C: arithmetic, rounding to a level, and nibbles."""

from dataclasses import replace

from clgen.ir import Arithmetic, Level, Nibble, NibblePair
from clgen.spec.dtypes import DTYPES

from .functions import ValueFunction, lane_parts, multiply_add
from .types import BUILT_IN_BYTES, number_type, unsigned_type, vector, word_type

Binary = Arithmetic | Level | Nibble | NibblePair

_VERBS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}

_QUOTIENT = ValueFunction(
    "quotient",
    "float",
    ("float a", "float b"),
    (
        "/* a / b for any operands, correctly rounded, by long division. */",
        "int a_exponent, b_exponent;",
        "const float x = frexp(a, &a_exponent), y = frexp(b, &b_exponent);",
        "if (x * y == 0.0f || !isfinite(x * y))",
        "    return x / y;",
        "uint rest = (uint)(fabs(x) * 0x1p24f), digits = 0;",
        "const uint divisor = (uint)(fabs(y) * 0x1p24f);",
        "const int is_less = rest < divisor, exponent = a_exponent - b_exponent - is_less + 126;",
        "rest <<= is_less;",
        "#pragma unroll 1",
        "for (int step = 0; step < 25; step++) {",
        "    digits = digits << 1 | (rest >= divisor);",
        "    rest = (rest >= divisor ? rest - divisor : rest) << 1;",
        "}",
        "digits = digits << 1 | (rest != 0);",
        "const int dropped = clamp(-exponent, 0, 25) + 2;",
        "digits = (digits + (1u << dropped >> 1) - 1 + (digits >> dropped & 1)) >> dropped;",
        "digits += (uint)clamp(exponent, 0, 254) << 23;",
        "return copysign(as_float(digits < 0x7f800000u ? digits : 0x7f800000u), x * y);",
    ),
    is_rare=True,
)


def binary_functions(fn: Binary, lanes: int) -> list[ValueFunction]:
    """The last takes a word for each operand. It may call the ones before it."""
    if isinstance(fn, Nibble | NibblePair):
        return [_nibbles(fn, lanes)]
    number, word = vector("float", lanes), word_type(4 * lanes)
    result = word_type(DTYPES[fn.dtype].size * lanes)
    called: list[ValueFunction] = []
    if isinstance(fn, Level):
        name = f"round_{'half_away_' * fn.ties_away}{number}_to_{fn.dtype}"
        statements = _level(fn, lanes)
    elif fn.saturate:
        called = binary_functions(replace(fn, saturate=False), lanes)
        name = f"{called[-1].name}_sat"
        statements = [
            f"const {word} bits = {called[-1].name}(a, b);",
            "return bits << 1 == 0xff000000u ? bits - 1u : bits;",
        ]
    else:
        name = f"{_VERBS[fn.operator]}_{number}"
        statements = [f"return as_{word}(as_{number}(a) {fn.operator} as_{number}(b));"]
        if fn.operator == "/":
            called, statements = [multiply_add(lanes), _QUOTIENT], _division(lanes)
    if 4 * lanes > BUILT_IN_BYTES and len(statements) > 1:
        called = binary_functions(fn, lanes // 2)
        halves = (f"{called[-1].name}(a.{half}, b.{half})" for half in ("lo", "hi"))
        statements = [f"return ({result})({', '.join(halves)});"]
    return [*called, ValueFunction(name, result, (f"{word} a", f"{word} b"), tuple(statements))]


def _division(lanes: int) -> list[str]:
    """Markstein's division, which needs the correctly rounded reciprocal.

    Two steps of Newton's method give that, unless all bits of the divisor's fraction are set.
    """
    number, word, fma = vector("float", lanes), word_type(4 * lanes), multiply_add(lanes).name
    every = "all" if lanes > 1 else ""
    each = ", ".join(f"quotient(x{part}, y{part})" for part in lane_parts(lanes))
    return [
        "/* Correctly rounded, which OpenCL's own division need not be. */",
        f"const {number} x = as_{number}(a), y = as_{number}(b);",
        f"const {word} x_size = a << 1, y_size = b << 1;",
        "/* The short way serves sizes within 2^60 of 1. */",
        f"if (!{every}(((x_size - 0x43000000u < 0x78000000u) | (x_size == 0u))",
        "        & (y_size - 0x43000000u < 0x78000000u) & (~b << 9 != 0u)))",
        f"    return as_{word}(({number})({each}));",
        f"const {number} size = as_{number}(y_size >> 1), rough = 1.0f / size;",
        f"const {number} near = {fma}({fma}(-size, rough, 1.0f), rough, rough);",
        f"const {number} inverse = {fma}({fma}(-size, near, 1.0f), near, near);",
        f"const {number} first = x * inverse;",
        f"return as_{word}({fma}(-{fma}(first, size, -x), inverse, first)) ^ (b & 0x80000000u);",
    ]


def _level(fn: Level, lanes: int) -> list[str]:
    number, word = vector("float", lanes), word_type(4 * lanes)
    size, (least, most) = DTYPES[fn.dtype].size, DTYPES[fn.dtype].limits
    # Setting the last bit moves a tie outwards, and past no other.
    held = f"as_{number}(as_{word}(held) | 1u)" if fn.ties_away else "held"
    narrowed = f"convert_{vector(unsigned_type(size), lanes)}(as_{word}(level))"
    return [
        f"const {number} steps = as_{number}(a), zero_point = as_{number}(b);",
        f"const {number} low = {least}.0f - zero_point, high = {most}.0f - zero_point;",
        f"const {number} number = steps == steps ? steps : 0.0f;",
        f"const {number} raised = number < low ? low : number;",
        f"const {number} held = raised > high ? high : raised;",
        "/* Adding 1.5 * 2^23 rounds to nearest even, into the low bits. */",
        f"const {number} level = {held} + 0x1.8p23f + zero_point;",
        f"return as_{word_type(size * lanes)}({narrowed});",
    ]


def _nibbles(fn: Nibble | NibblePair, lanes: int) -> ValueFunction:
    word = word_type(lanes)
    stored, kind = vector(number_type(fn.dtype), lanes), fn.dtype.replace("8", "4")
    byte = vector("uchar", lanes)
    if isinstance(fn, Nibble):
        verb = "unpack"
        statements = [
            f"const {byte} at_top = as_{byte}(a) << ((uchar)4 - as_{byte}(b));",
            f"const {stored} number = as_{stored}(at_top) >> 4;",
        ]
    else:
        verb, limits = "pack", (-8, 7) if fn.dtype == "int8" else (0, 15)
        # Oclgrind misreads a vector's scalar limits.
        low, high = (f"({stored})({limit})" for limit in limits)
        statements = [
            f"const {byte} low = as_{byte}(clamp(as_{stored}(a), {low}, {high}));",
            f"const {byte} high = as_{byte}(clamp(as_{stored}(b), {low}, {high}));",
            f"const {byte} number = (low & (uchar)15) | high << 4;",
        ]
    name = f"{verb}_{kind}" + (f"_x{lanes}" if lanes > 1 else "")
    parameters = f"{word} a", f"{word} b"
    return ValueFunction(name, word, parameters, (*statements, f"return as_{word}(number);"))
