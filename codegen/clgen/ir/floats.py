"""Rounding floats by integer formulas, so that every host gets the same bits from a double."""

import struct
from typing import NamedTuple

from clgen.expr import (
    Int,
    Op,
    ge,
    gt,
    log2,
    lt,
    maximum,
    minimum,
    named,
    ne,
    power_of_two,
    symbol,
)

# The bits of the fraction and of the exponent.
_FORMATS = {"float16": (10, 5), "bfloat16": (7, 8), "float32": (23, 8)}
_FRACTION = 52


class Binary(NamedTuple):
    """The positive number `digits * 2 ** exponent`, whose digits lie from 2^52 to 2^53."""

    digits: Int
    exponent: Int

    @classmethod
    def of(cls, double: Int) -> "Binary":
        """The size of a double. Zero and subnormals come out as numbers that round to 0."""
        return cls(double % 2**_FRACTION + 2**_FRACTION, double // 2**_FRACTION % 2048 - 1075)

    def bits(self, dtype: str) -> Int:
        """The nearest `dtype`, with ties to even."""
        fraction, width = _FORMATS[dtype]
        digits, exponent = self._rounded(dtype)
        infinity = (2**width - 1) << fraction
        return minimum((exponent - _least_exponent(dtype)) * 2**fraction + digits, infinity)

    def as_float32(self) -> "Binary":
        """The nearest float32, which must be neither 0 nor infinite."""
        digits, exponent = self._rounded("float32")
        shift = named("leading_zeros", _FRACTION + 1 - log2(digits + 1), 0, _FRACTION + 1)
        return Binary(digits * power_of_two(shift), exponent - shift)

    def reciprocal(self) -> "Binary":
        """1 over a float32, with a last bit that says whether more digits follow."""
        short = named("short_digits", self.digits // 2**29)
        return Binary(2**61 // short * 2**15 + ne(2**61 % short, 0), -105 - self.exponent)

    def times_power_of_two(self, exponent: Int) -> "Binary":
        return Binary(self.digits, self.exponent + exponent)

    def _rounded(self, dtype: str) -> tuple[Int, Int]:
        dropped = _FRACTION - _FORMATS[dtype][0]
        exponent = named("exponent", maximum(self.exponent + dropped, _least_exponent(dtype)))
        shift = named("dropped", minimum(exponent - self.exponent, _FRACTION + 3), 1)
        unit, digits = power_of_two(shift), named("digits", self.digits)
        return named("rounded", (digits + unit // 2 - 1 + digits // unit % 2) // unit), exponent


def double_bits(value: float | str) -> Int:
    """The bits of a number, or of the float symbol of that name, as a signed integer."""
    if isinstance(value, str):
        return Op("f64bits", (symbol(value, signed=True),), -(2**63), 2**63 - 1)
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


def float_bits(value: float | str, dtype: str) -> Int:
    """The bits of the `dtype` nearest to a double: it is rounded once."""
    double, (fraction, width) = double_bits(value), _FORMATS[dtype]
    size = Binary.of(double)
    is_nan = ge(size.exponent, 2047 - 1075) * gt(size.digits, 2**_FRACTION)
    sign, quiet = 1 << fraction + width, 1 << fraction - 1
    return lt(double, 0) * sign + size.bits(dtype) + is_nan * quiet


def _least_exponent(dtype: str) -> int:
    """That of the smallest subnormal."""
    fraction, width = _FORMATS[dtype]
    return 2 - (1 << width - 1) - fraction
