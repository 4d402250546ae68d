"""Numbers that remember their digits, so that each stays an expression of its own."""

from collections.abc import Sequence

from .division import recombine
from .nodes import Int, Op, high, low, variables


def from_digits(*parts: Int) -> Int:
    """The number with these digits, fastest first, and each one's radix between it and the next."""
    value = joined(parts)
    if not any(map(variables, parts)):
        return value
    return Op("digits", tuple(map(recombine, parts)), low(value), high(value))


def joined(parts: Sequence[Int]) -> Int:
    """The plain value of what `from_digits` takes."""
    return parts[0] + (parts[1] * joined(parts[2:]) if len(parts) > 1 else 0)


def digits_of(x: Int, radices: Sequence[Int]) -> list[Int]:
    """The digits of `x`, fastest first. Those of a plain number are divided out."""
    if isinstance(x, Op) and x.kind == "digits":
        return list(x.args[::2])
    if not radices:
        return [x]
    return [x % radices[0], *digits_of(x // radices[0], radices[1:])]
