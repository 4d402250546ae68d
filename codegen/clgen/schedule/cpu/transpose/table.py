"""The tables in which a CPU's work-item lists where its rows and columns lie."""

from dataclasses import dataclass

from clgen.expr import Int, Var, high, le, maximum, minimum, named, select
from clgen.schedule.cpu.ranges import ANY
from clgen.schedule.parts import Digits

from .matrix import Side

_LEAST_DIGITS = 3
_MAX_PATTERN = 64


@dataclass(frozen=True)
class Pattern:
    """The fastest digits repeat their offsets every `period` entries, so most need no division.

    The first `length` of those offsets are listed, which is all unless one digit has too many.
    """

    capacity: int
    period: Int
    length: Int
    within: Int
    at: Int


@dataclass(frozen=True)
class Table:
    """The `offset` of each row or run, whose number is `index`. A pass fills `count` entries."""

    capacity: int
    count: Int
    index: str
    digits: Digits
    offset: Int
    pattern: Pattern | None = None


def table_of(side: Side, offset: Int, count: Int, most: Int, *, in_order: bool = False) -> Table:
    """Only a table whose entries are `in_order`, with no number left out, can use a pattern."""
    first, *others = side.digits
    index = Var("index", ANY) if others else first
    digits = Digits(index, side.digits if others else ())
    pattern = _pattern(side, index) if in_order and len(side.digits) >= _LEAST_DIGITS else None
    return Table(high(most), count, index.name, digits, offset, pattern)


def _pattern(side: Side, index: Var) -> Pattern:
    period = whole = maximum(side.digits[0].extent, 1)
    for digit in side.digits[1:]:
        whole = named("entries", whole * maximum(digit.extent, 1))
        period = named("period", select(le(whole, _MAX_PATTERN), whole, period))
    length = named("pattern_length", minimum(period, _MAX_PATTERN))
    return Pattern(
        high(length), period, length, index % period, Var("within", period) % _MAX_PATTERN
    )
