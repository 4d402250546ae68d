"""The tables in which a CPU's work-item lists where its rows and columns lie."""

from dataclasses import dataclass

from clgen.expr import ANY_INDEX, Int, Var, high
from clgen.schedule.parts import Digits, Let

from .matrix import Side

ENTRY = Var("n", ANY_INDEX)


@dataclass(frozen=True)
class Table:
    """`count` offsets. That of each `ENTRY` follows from the `digits` of its `index`."""

    capacity: int
    count: Int
    index: Let
    digits: Digits
    offset: Int


def table_of(side: Side, index: Int, offset: Int, count: Int, most: Int) -> Table:
    number = Var("index", ANY_INDEX)
    return Table(high(most), count, Let(number, index), Digits(number, side.digits), offset)
