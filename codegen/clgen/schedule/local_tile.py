"""The local tile family: read a tile in the input's order, write it in the output's order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from clgen.expr import (
    Int,
    Substitution,
    Var,
    all_of,
    ceil_div,
    dot,
    exact_div,
    gt,
    high,
    le,
    lt,
    maximum,
    minimum,
    named,
    ne,
    product,
    recombine,
    select,
    stride,
    variable,
)
from clgen.ir import (
    Conversion,
    Load,
    Move,
    Value,
    apparent_stride,
    dense_strides,
    dtype_of,
    rewrite,
    unflatten,
)
from clgen.ir.values import conditions, loads
from clgen.spec.dtypes import DTYPES

from .banks import Layout, choose_layout
from .parts import Digits, Let, Part, peel_conversions
from .targets import Target
from .vectors import MAX_LANES, halvings, is_multiple, lanes_agree, widest_element

Extents = Mapping[Var, Int]


@dataclass(frozen=True)
class Sweep:
    """The work-items' walk over the rows of a tile, `columns` to a row, in `step.extent` steps."""

    step: Var
    lets: tuple[Let, ...]
    digits: Digits
    inside: Int
    head: Let | None = None
    """How many units of the row lie before its first aligned vector."""
    position: Let | None = None


@dataclass(frozen=True)
class Shift:
    """How to read a vector that may start anywhere, without leaving the buffer."""

    masked_address: Int
    last_vector: Int
    is_at_end: Int
    span: Int


@dataclass(frozen=True)
class Reading:
    sweep: Sweep
    count: int
    """Units per access."""
    value: Value
    shift: Shift | None
    place: Int


@dataclass(frozen=True)
class Writing:
    sweep: Sweep
    count: int
    lane: Var
    place: Int
    address: Int


@dataclass(frozen=True)
class LocalTile:
    """Places in the tile count units of `lanes` elements; addresses count elements."""

    origin: Digits
    lengths: tuple[Let, ...]
    lanes: int
    dtype: str
    unit_bytes: int
    layout: Layout
    reading: Reading
    writing: Writing
    edges: Writing | None
    """Single units at the ends of rows, where no aligned vector fits."""
    has_edges: Int
    conversions: tuple[Conversion, ...]


def input_order(move: Move) -> list[Var]:
    """The axes by how closely the input holds their elements; repeated ones come last."""

    def distance(axis: Var) -> tuple[bool, int]:
        step = min((apparent_stride(move, load.address, axis) for load in move.loads), default=0)
        return step == 0, step

    return sorted(reversed(move.axes), key=distance)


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


class _Side:
    """A tile as rows that each hold one run of neighbouring units."""

    def __init__(self, tiling: "Tiling", name: str, run: list[Var], rows: list[Var]) -> None:
        self.tiling, self.run = tiling, run
        self.length = named(f"{name}_run", product(tiling.tile[axis] for axis in run))
        self.rows = {axis: Var(axis.name, tiling.tile[axis]) for axis in rows}
        self.lets: tuple[Let, ...] = ()
        self.full_length = product(tiling.tile[axis] for axis in run)
        self.valid: Int = self.full_length
        if run and tiling.is_partial(run[-1]):
            last = run[-1]
            here = minimum(tiling.tile[last], last.extent - tiling.start[last])
            self.valid = Var(f"{name}_length", high(self.length) + 1)
            self.lets = (Let(self.valid, here * product(tiling.tile[a] for a in run[:-1])),)

    def at(self, position: Int) -> Substitution:
        """Coordinates in the move for a position in the current row; runs are linear."""
        inner: dict[Var, Int] = {**self.rows, **dict.fromkeys(self.run[:1], position)}
        return Substitution({a: start + inner.get(a, 0) for a, start in self.tiling.start.items()})

    def local(self, position: Int) -> dict[Var, Int]:
        """Coordinates within the tile."""
        run = self.run[::-1]
        point = unflatten(position, [self.tiling.tile[axis] for axis in run])
        return {**self.rows, **dict(zip(run, point, strict=True))}

    def whole_vectors(self, count: int) -> Int:
        """A host condition under which every row's length is a multiple of `count`."""
        inner = product(self.tiling.tile[axis] for axis in self.run[:-1])
        ends = [inner * axis.extent for axis in self.run[-1:]]
        return all_of(*(is_multiple(length, count) for length in (self.full_length, *ends)))

    def sweep(self, columns: Int, count: int) -> tuple[Sweep, Int]:
        """A walk with `columns` slots per row of up to `count` units each, and the column."""
        size = self.tiling.target.work_group
        rows = product(row.extent for row in self.rows.values())
        slots = rows * columns
        steps = ceil_div(slots if isinstance(slots, int) else self.tiling.capacity // count, size)
        step = Var("step", steps)
        slot = (step * size if steps != 1 else 0) + Var("lid", size)
        inside = [
            lt(self.tiling.start[axis] + row, axis.extent)
            for axis, row in self.rows.items()
            if self.tiling.is_partial(axis)
        ]
        column = Var("column", columns if self.rows else steps * size)
        row = Var("row", steps * size)
        lets = [Let(column, slot % columns if self.rows else slot)]
        if len(self.rows) > 1:
            lets.append(Let(row, slot // columns))
            digits = Digits.of(row, list(self.rows.values()))
        else:
            digits = Digits.of(slot // columns, list(self.rows.values()))
        return Sweep(step, tuple(lets), digits, all_of(lt(slot, slots), *inside)), column


class Tiling:
    """Builds the part for one choice of tile extents.

    `move` is widened to `lanes`. A tile with run-time extents holds at most `capacity` units. With
    `assume_aligned`, vectors are taken to be aligned, and `when` gathers the conditions for that.
    """

    def __init__(
        self,
        move: Move,
        lanes: int,
        tile: Extents,
        target: Target,
        capacity: int = 0,
        assume_aligned: bool = False,
        order: Sequence[Var] | None = None,
    ) -> None:
        self.move, self.lanes, self.target = move, lanes, target
        self.tile = {axis: extent for axis, extent in tile.items() if extent != 1}
        self.capacity, self.assume_aligned = capacity, assume_aligned
        self.when: Int = 1
        self.number = {
            axis: variable(
                f"{axis.name}_tile" if axis in self.tile else axis.name,
                named(f"{axis.name}_tiles", ceil_div(axis.extent, self.tile[axis]))
                if axis in self.tile
                else axis.extent,
            )
            for axis in move.axes
        }
        self.start = {axis: self.number[axis] * self.tile.get(axis, 1) for axis in move.axes}
        self.value, self.conversions = peel_conversions(move.value)
        self.unit_bytes = lanes * DTYPES[dtype_of(self.value)].size
        self.order = list(order or input_order(move))
        self.source, self.sink = self._sides()

    def is_partial(self, axis: Var) -> bool:
        return exact_div(axis.extent, self.tile[axis]) is None

    def part(self) -> Part:
        reading = self._reading()
        writing, edges, has_edges = self._writing()
        columns = ceil_div(self.source.full_length, reading.count)
        layout = choose_layout(self, reading, writing, columns)

        def placed(side: Writing) -> Writing:
            return replace(side, place=layout.place(*self.row_and_position(self.sink, side.place)))

        origin = [self.number[axis] for axis in self._group_order()]
        groups = product(number.extent for number in origin if isinstance(number, Var))
        body = LocalTile(
            origin=Digits.of(Var("group", groups), origin),
            lengths=self.source.lets + self.sink.lets,
            lanes=self.lanes,
            dtype=dtype_of(self.value),
            unit_bytes=self.unit_bytes,
            layout=layout,
            reading=replace(
                reading, place=layout.place(self._row(self.source.rows), reading.place)
            ),
            writing=placed(writing),
            edges=edges and placed(edges),
            has_edges=has_edges,
            conversions=self.conversions,
        )
        read, written = (side.length * self.lanes for side in (self.source, self.sink))
        summary = (
            f"reads runs of {read} elements, {reading.count * self.lanes} at a time"
            f"{' (realigned)' if reading.shift else ''}; "
            f"writes runs of {written}, {writing.count * self.lanes} at a time"
            f"{' (single ones at the ends)' if edges else ''}"
        )
        size, local_bytes = self.target.work_group, layout.units * self.unit_bytes
        return Part("local_tile", "local_tile", self.move, body, groups, size, summary, local_bytes)

    def row_and_position(self, side: _Side, position: Int) -> tuple[Int, Int]:
        """Where a position in one of `side`'s rows lies among the rows that were read."""
        point = side.local(position)
        run = self.source.run[::-1]
        along = dot([point[axis] for axis in run], dense_strides([self.tile[a] for a in run]))
        return self._row(point), recombine(along)

    def _row(self, point: Mapping[Var, Int]) -> Int:
        rows = list(self.source.rows)[::-1]
        steps = dense_strides([self.tile[axis] for axis in rows])
        return recombine(dot([point[axis] for axis in rows], steps))

    def _sides(self) -> tuple[_Side, _Side]:
        reads = [axis for axis in self.order if axis in self.tile]
        writes = [axis for axis in reversed(self.move.axes) if axis in self.tile]
        read_run = reads[:1]
        if isinstance(self.value, Load):
            read_run = contiguous_run(self.value.address, reads, self.tile, self.lanes) or read_run
        write_run = contiguous_run(self.move.address, writes, self.tile, self.lanes) or writes[:1]

        def side(name: str, run: list[Var], own: list[Var], other: list[Var]) -> _Side:
            # Rows follow the other side's order, which keeps places linear, unless runs are so
            # short that neighbouring rows share cache lines.
            length = product(self.tile[axis] for axis in run)
            order = own if high(length) * self.unit_bytes < 32 else other
            return _Side(self, name, run, [axis for axis in order if axis not in run])

        return side("read", read_run, reads, writes), side("write", write_run, writes, reads)

    def _group_order(self) -> list[Var]:
        """Tiles that are neighbours on either side run close together in time."""
        mode = self.target.knob("order", 0)
        if mode == 1:
            return list(reversed(self.move.axes))
        if mode == 2:
            return self.order
        pairs = zip(reversed(self.move.axes), self.order, strict=True)
        return list(
            dict.fromkeys(axis for pair in pairs for axis in pair[:: 1 if mode == 0 else -1])
        )

    def _holds(self, condition: Int) -> bool:
        if self.assume_aligned and condition != 0:
            self.when = all_of(self.when, condition)
            return True
        return condition == 1

    def _counts(self, side: _Side, vector_bytes: int, unit_bytes: int) -> list[int]:
        """The vector lengths above 1 that suit a side's rows."""
        counts = halvings(min(vector_bytes // unit_bytes, MAX_LANES // self.lanes))
        length = side.full_length
        if isinstance(length, int):
            return [n for n in counts if n > 1 and (length % n == 0 or length >= 2 * n)]
        return [n for n in counts if n > 1 and is_multiple(length, n) == 1]

    def _reading(self) -> Reading:
        side, value = self.source, self.value
        widest = self.lanes * max(
            [self.unit_bytes // self.lanes] + [x.buffer.width for x in loads(value)]
        )
        for count in self._counts(side, self.target.knob("load", self.target.vector_bytes), widest):
            sweep, column = side.sweep(ceil_div(side.full_length, count), count)
            sweep = replace(sweep, inside=all_of(sweep.inside, lt(column * count, side.valid)))
            first = rewrite(value, side.at(column * count))
            if self._holds(all_of(side.whole_vectors(count), self._aligned_read(column, count))):
                return Reading(sweep, count, first, None, column * count)
            if self._can_realign(count):
                assert isinstance(first, Load)
                span, lanes = first.buffer.span, count * self.lanes
                is_at_end = all_of(
                    ne(span % lanes, 0), gt(first.address + lanes, span // lanes * lanes)
                )
                shift = Shift(
                    select(sweep.inside, first.address, 0), span // lanes - 1, is_at_end, span
                )
                return Reading(sweep, count, first, shift, column * count)
        sweep, column = side.sweep(side.full_length, 1)
        sweep = replace(sweep, inside=all_of(sweep.inside, lt(column, side.valid)))
        return Reading(sweep, 1, rewrite(value, side.at(column)), None, column)

    def _aligned_read(self, column: Int, count: int) -> Int:
        lane = Var("lane", count)
        value = rewrite(self.value, self.source.at(column * count + lane))
        addresses = [load.address for load in loads(value)]
        if self.lanes > 1:
            units = [exact_div(address, self.lanes) for address in addresses]
            addresses = [unit for unit in units if unit is not None]
            if None in units:
                return 0
        return lanes_agree(addresses, conditions(value), lane)

    def _can_realign(self, count: int) -> bool:
        value = self.value
        if not isinstance(value, Load) or stride(value.address, self.source.run[0]) != self.lanes:
            return False
        if self.unit_bytes > self.target.knob("realign", 2) or count * self.unit_bytes not in (
            4,
            16,
        ):
            return False
        whole_vector = le(count * self.lanes, value.buffer.span)
        if whole_vector != 0:
            self.when = all_of(self.when, whole_vector)
        return whole_vector != 0

    def _writing(self) -> tuple[Writing, Writing | None, Int]:
        """Vector stores, single stores for the ends of rows, and whether a tile has such ends."""
        side, address = self.sink, self.move.address
        start = side.at(0)(address)
        unit_bytes = self.lanes * widest_element(self.move)
        is_dense = bool(side.run) and stride(address, side.run[0]) == self.lanes
        counts = (
            self._counts(side, self.target.knob("store", self.target.vector_bytes), unit_bytes)
            if is_dense
            else []
        )
        for count in counts:
            aligned = is_multiple(start, count * self.lanes)
            if self._holds(all_of(aligned, side.whole_vectors(count))):
                return self._stores(count, None), None, 0
            if aligned == 1 and high(side.length) >= 8 * count:
                return (
                    self._stores(count, None),
                    self._edges(count, None),
                    ne(side.valid % count, 0),
                )
            if (
                count * unit_bytes <= self.target.knob("shifted_store", 4)
                and high(side.length) >= 4 * count
            ):
                head = Let(Var("head", count), -(start // self.lanes) % count)
                return self._stores(count, head), self._edges(count, head), 1
        return self._stores(1, None), None, 0

    def _stores(self, count: int, head: Let | None) -> Writing:
        side = self.sink
        sweep, column = side.sweep(side.full_length // count, count)
        first = column * count + (head.variable if head else 0)
        inside = all_of(sweep.inside, le(first + count, side.valid))
        sweep = replace(sweep, inside=inside, head=head)
        lane = Var("lane", count)
        place = first + (lane if count > 1 else 0)
        return Writing(sweep, count, lane, place, side.at(first)(self.move.address))

    def _edges(self, count: int, head: Let | None) -> Writing:
        side = self.sink
        per_row = count if head is None or side.whole_vectors(count) == 1 else 2 * count
        sweep, column = side.sweep(per_row, 2 if side.rows else self.capacity or 1)
        skipped = head.variable if head else 0
        position = Var("position", high(side.length) + high(column) + 1)
        after_vectors = column + maximum(side.valid - skipped, 0) // count * count
        where = select(lt(column, skipped), column, after_vectors)
        inside = all_of(sweep.inside, lt(position, side.valid))
        sweep = replace(sweep, inside=inside, head=head, position=Let(position, where))
        return Writing(sweep, 1, Var("lane", 1), position, side.at(position)(self.move.address))
