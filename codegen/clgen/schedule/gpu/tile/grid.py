"""How a move is cut into tiles, and how work-items walk over the rows of one."""

from collections.abc import Sequence
from dataclasses import dataclass

from clgen.expr import (
    Int,
    Substitution,
    Var,
    all_of,
    ceil_div,
    dot,
    exact_div,
    high,
    low,
    lt,
    maximum,
    minimum,
    named,
    product,
    recombine,
    stride,
    variable,
)
from clgen.ir import Move, dense_strides, unflatten
from clgen.schedule.parts import Digits, Let
from clgen.schedule.vectors import is_multiple

from .form import Extents, TileForm


def contiguous_run(address: Int, order: Sequence[Var], tile: Extents, lanes: int) -> list[Var]:
    """The leading axes of `order` that are contiguous within a tile."""
    run: list[Var] = []
    for axis in order:
        if axis not in tile or stride(address, axis) != lanes * product(tile[a] for a in run):
            break
        run.append(axis)
        if tile[axis] != axis.extent:
            break
    return run


class Grid:
    """Tiles that start `advance` apart, and overlap by `halo`."""

    def __init__(self, move: Move, advance: Extents, halo: Extents) -> None:
        self.advance = advance
        self.tile = {axis: extent + halo.get(axis, 0) for axis, extent in advance.items()}
        self.number = {axis: self._number(axis) for axis in move.axes}
        self.start = {axis: self.number[axis] * advance.get(axis, 1) for axis in move.axes}

    def _number(self, axis: Var) -> Int:
        if axis not in self.advance:
            return axis
        count = named(f"{axis.name}_tiles", ceil_div(axis.extent, self.advance[axis]))
        return variable(f"{axis.name}_tile", count)

    def is_partial(self, axis: Var) -> bool:
        """Whether some tile reaches past the end of the axis."""
        extent = self.tile[axis]
        return extent != self.advance[axis] or exact_div(axis.extent, extent) is None

    def flat(self, point: Extents, axes: Sequence[Var]) -> Int:
        """The number of a point among those of some tile axes, which are given fastest first."""
        steps = dense_strides([self.tile[axis] for axis in reversed(axes)])
        return recombine(dot([point[axis] for axis in reversed(axes)], steps))


@dataclass(frozen=True)
class Sweep:
    """The work-items' walk over the rows of a tile, in `step.extent` steps."""

    step: Var
    column: Let
    digits: Digits
    in_tile: Int
    inside: Int
    lets: tuple[Let, ...] = ()


class Rows:
    """A tile as rows that each hold one run of neighbouring units."""

    def __init__(self, grid: Grid, name: str, run: list[Var], others: list[Var]) -> None:
        self.grid, self.run = grid, run
        self.coordinates = {axis: Var(axis.name, grid.tile[axis]) for axis in others}
        self.count = product(grid.tile[axis] for axis in others)
        self.inner = product(grid.tile[axis] for axis in run[:-1])
        self.length = product(grid.tile[axis] for axis in run)
        self.valid: Int = self.length
        self.lets: tuple[Let, ...] = ()
        if run and grid.is_partial(last := run[-1]):
            here = minimum(grid.tile[last], last.extent - grid.start[last])
            self.valid = Var(f"{name}_length", high(self.length) + 1)
            self.lets = (Let(self.valid, here * self.inner),)

    def at(self, position: Int) -> Substitution:
        """The move's coordinates for a position in the current row. Addresses are linear in it."""
        inner: dict[Var, Int] = {**self.coordinates, **dict.fromkeys(self.run[:1], position)}
        return Substitution({a: start + inner.get(a, 0) for a, start in self.grid.start.items()})

    def exactly_at(self, position: Int) -> Substitution:
        """As `at`, but each coordinate stays within its axis, as side operands need."""
        inner = self.within_tile(position)
        return Substitution({a: start + inner.get(a, 0) for a, start in self.grid.start.items()})

    def within_tile(self, position: Int) -> dict[Var, Int]:
        run = self.run[::-1]
        point = unflatten(position, [self.grid.tile[axis] for axis in run])
        return {**self.coordinates, **dict(zip(run, point, strict=True))}

    def whole_vectors(self, count: int) -> Int:
        """A host condition under which every row's length is a multiple of `count`."""
        ends = [self.inner * axis.extent for axis in self.run[-1:]]
        return all_of(*(is_multiple(length, count) for length in (self.length, *ends)))

    def sweep(self, columns: Int, units: int, form: TileForm, *, is_edge: bool = False) -> Sweep:
        """A walk by the work-items over `columns` slots per row, each of some `units`.

        It has the steps for the most slots that a tile can have, unless it `is_edge`: there the
        most is far above the usual, so the host counts the steps.
        """
        size = busy = form.work_group
        slots, lid = self.count * columns, Var("lid", size)
        if isinstance(slots, int):
            most_slots = slots
        elif isinstance(columns, int):
            most_slots = min(high(self.count), form.capacity // max(low(self.length), 1)) * columns
        else:
            most_slots = form.capacity // units
        steps = -(-most_slots // size)
        if isinstance(columns, int) and isinstance(self.count, int) and 0 < columns <= size:
            # A work-item that keeps its column shares most of its index work between steps.
            tidy_steps = -(-self.count // (size // columns))
            if tidy_steps * 4 <= steps * 5:
                steps, busy = tidy_steps, size // columns * columns
        is_counted = is_edge and steps > 2 and not isinstance(slots, int)
        counted = named("edge_steps", maximum(ceil_div(slots, size), 1), at_most=steps)
        step = Var("step", counted if is_counted else steps)
        slot = (step * busy if steps != 1 else 0) + lid
        inside = [
            lt(self.grid.start[axis] + coordinate, axis.extent)
            for axis, coordinate in self.coordinates.items()
            if self.grid.is_partial(axis)
        ]
        if self.coordinates:
            column = Let(Var("column", columns), slot % columns)
        else:
            column = Let(Var("column", high(slot) + 1), slot)
        digits = Digits.of(slot // columns, list(self.coordinates.values()))
        in_tile = all_of(lt(lid, busy), lt(slot, slots))
        return Sweep(step, column, digits, in_tile, all_of(in_tile, *inside))
