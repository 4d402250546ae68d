"""Loop ranges inside a work-item, which both CPU families use."""

from dataclasses import dataclass

from clgen.expr import Expr, Int, Var, gt, lt, maximum, minimum, named, select, variable
from clgen.ir import Move

from .parts import Let
from .targets import Target

LINE_BYTES = 64


@dataclass(frozen=True)
class Range:
    start: Int
    end: Int
    step: Int = 1


def is_large(move: Move, target: Target) -> Int:
    """A host condition: the output would not stay in the cache anyway."""
    return gt(move.target.bytes, target.cache_bytes)


class Scope:
    """The index values that one block of a kernel declares."""

    def __init__(self) -> None:
        self.lets: list[Let] = []

    def let(self, name: str, value: Int, limit: Int) -> Int:
        """`value`, which lies from 0 to below `limit`, by name unless it is simple already."""
        if not isinstance(value, Expr) or isinstance(value, Var) or not value.variables:
            return value
        self.lets.append(Let(Var(name, limit), value))
        return self.lets[-1].variable

    def piece(self, name: str, extent: Int, size: Int, least: int = 1) -> tuple[Int, Range]:
        """Cut an extent into pieces of `size`: the number of a piece, and its range.

        A remainder of less than `least` goes to the last piece.
        """
        if size == extent:
            return 0, Range(0, extent)
        size = named(f"{name}_piece_size", maximum(size, 1), at_least=1)
        count = named(f"{name}_pieces", (extent - least + size) // size, at_least=0)
        number = variable(f"{name}_piece", count)
        start = self.let(f"{name}_start", number * size, extent + 1)
        if isinstance(extent, int) and count * size == extent:
            end = start + size
        elif least == 1:
            end = minimum(start + size, extent)
        else:
            end = select(lt(number, count - 1), start + size, extent)
        return number, Range(start, self.let(f"{name}_end", end, extent + 1))
