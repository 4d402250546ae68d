"""The formulas by which the host cuts a move into tiles, and orders them so that they repeat."""

from clgen.expr import (
    Int,
    Var,
    all_of,
    any_of,
    ceil_div,
    collect,
    conjuncts,
    eq,
    ge,
    gt,
    le,
    maximum,
    minimum,
    named,
    product,
    select,
    stride,
    variables,
)
from clgen.ir import Move
from clgen.schedule.cpu.ranges import LINE_BYTES, count
from clgen.schedule.steps import nearest_step
from clgen.schedule.vectors import widest_element

MOST_RUNS = 512
_MOST_ELEMENTS = 16384
_MOST_BYTES = 32768
_TILE_BYTES = 8192
# A smaller tile is worth having if it is flat along an axis that would change its pattern.
_SMALL_TILE_BYTES = 2048
# The stretches that a tile should read and write.
_LEAST_READ, _MOST_READ_BYTES = 64, 512
_MOST_WRITTEN, _WRITE_BYTES = 256, 512

REPEATS, MAY_REPEAT, DIFFERS, WHOLE = range(4)
"""What the next tile along an axis does with the pattern. Tiles go along the lower ranks first."""


class Tiling:
    """Boxes of `sizes`, which are `counts` to an axis. Each writes runs of `run` elements.

    A tile's pattern says which source each element has, and how far from that of the tile's corner
    it lies. Only the `tests` and the divisions, wraps and reflections in the addresses tell two
    patterns apart. If the tile is flat along all axes of one, a test has one result throughout,
    and a term of an address just moves the corner.
    """

    def __init__(self, move: Move) -> None:
        self._move = move
        self.capacity = min(_MOST_ELEMENTS, _MOST_BYTES // widest_element(move))
        self.tests = list(dict.fromkeys(t for each in move.conditions for t in conjuncts(each)))
        terms = (product(atoms) for load in move.loads for atoms in collect(load.address))
        curves = [term for term in terms if not isinstance(term, Var)]
        self._ties = list(dict.fromkeys(map(variables, (*self.tests, *curves))))

        self.sizes: dict[Var, Int] = {}
        self.run: Int = 1
        self._choose_sizes()
        self.counts = {
            axis: count(f"{axis.name}_tiles", ceil_div(axis.extent, self.sizes[axis]))
            for axis in move.axes
        }
        self.ranks = {axis: named(f"{axis.name}_rank", self._rank(axis)) for axis in move.axes}

    @property
    def repeats(self) -> Int:
        """About how many tiles in a row have the same pattern."""
        sure: Int = 1
        likely: Int = 1
        for axis, rank in self.ranks.items():
            sure *= select(eq(rank, REPEATS), self.counts[axis], 1)
            likely = select(eq(rank, MAY_REPEAT), maximum(self.counts[axis] // 3, 1), likely)
        return named("repeats", sure * likely)

    def _choose_sizes(self) -> None:
        move, width = self._move, self._move.loads[0].buffer.width
        written = min(_MOST_WRITTEN, _WRITE_BYTES // move.target.width)
        reads = self._reads(written)
        spared: dict[Var, Int] = {}
        so_far: Int = 1
        for axis in move.axes:
            spared[axis] = so_far
            so_far = count("spared", minimum(so_far * reads[axis], self.capacity // LINE_BYTES))

        used: Int = 1
        inner: Int = 1
        for axis in reversed(move.axes):
            taken = count("taken", used * spared[axis])
            follows = any_of(eq(stride(move.address, axis) or 0, inner), le(axis.extent, 1))
            in_run = named(f"{axis.name}_in_run", all_of(eq(self.run, inner), follows))
            room = select(in_run, self.capacity, minimum(self.capacity, MOST_RUNS * self.run))
            room = count("room", room // taken)
            least = maximum(reads[axis], select(in_run, (written + used // 2) // used, 1))
            wanted = select(in_run, _TILE_BYTES // width, _SMALL_TILE_BYTES // width)
            aim = count("aim", maximum(least, wanted // taken))
            is_whole = le(axis.extent, minimum(2 * aim, room))
            if any(axis in tie for tie in self._ties):
                aim = select(ge(taken, _SMALL_TILE_BYTES // width), least, aim)
            tiles = count("tiles", ceil_div(axis.extent, count("most", minimum(aim, room))))
            size = select(is_whole, axis.extent, ceil_div(axis.extent, tiles))
            size = self.sizes[axis] = count(f"{axis.name}_tile", size, self.capacity)
            self.run = count("run", self.run * select(in_run, size, 1))
            used, inner = count("used", used * size), inner * axis.extent

    def _reads(self, written: int) -> dict[Var, Int]:
        """How much of each axis a tile needs so as to read long enough stretches."""
        axes, loads = self._move.axes, self._move.loads
        steps = {
            a: named(f"{a.name}_step", maximum(*(nearest_step([x.address], a) for x in loads)))
            for a in axes
        }
        cell = select(eq(steps[axes[-1]], 1), axes[-1].extent, 1)
        affordable = maximum(self.capacity // (2 * written) * cell, _LEAST_READ)
        stretch = count("stretch", minimum(affordable, _MOST_READ_BYTES // loads[0].buffer.width))
        return {
            axis: count(
                f"{axis.name}_read",
                select(gt(step, 0), minimum(ceil_div(stretch, maximum(step, 1)), axis.extent), 1),
            )
            for axis, step in steps.items()
        }

    def _rank(self, axis: Var) -> Int:
        tied = (other for other in self._move.axes if any({axis, other} <= t for t in self._ties))
        differs = any_of(*(gt(self.sizes[other], 1) for other in tied))
        is_tested = any(axis in variables(test) for test in self.tests)
        rank = select(differs, DIFFERS, MAY_REPEAT if is_tested else REPEATS)
        return select(gt(self.counts[axis], 1), rank, WHOLE)
