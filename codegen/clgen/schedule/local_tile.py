"""The local tile family: read a tile in the input's order, write it in the output's order."""

from dataclasses import dataclass, replace
from itertools import chain

from clgen.expr import (
    UNBOUNDED,
    Int,
    Var,
    all_of,
    ceil_div,
    dot,
    eq,
    exact_div,
    gt,
    high,
    le,
    lt,
    maximum,
    ne,
    product,
    select,
    stride,
    substitute,
    without_remainders,
)
from clgen.ir import Conversion, Load, Value, dense_strides, dtype_of, rewrite
from clgen.ir.values import conditions, loads

from .banks import Access, Layout, choose_layout
from .parts import Digits, Let, Part, peel_conversions
from .targets import SECTOR_BYTES, Target
from .tile_form import Subject, TileForm
from .tile_grid import Extents, Grid, Rows, Sweep, contiguous_run
from .vectors import MAX_LANES, halvings, is_multiple, lanes_agree, widest_element


@dataclass(frozen=True)
class Shift:
    """How to read a vector that may start anywhere, without leaving the buffer."""

    masked_address: Int
    last_vector: Int
    is_at_end: Int
    reaches_end: Int
    """Whether any of the work-item's vectors does, given their `furthest` address."""
    span: Int
    in_tile: Int
    """Whether the slot has a place in the tile, be it past the end of the tensor."""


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
    loops: tuple[Var, ...]
    lane: Int
    place: Int
    address: Int
    when: Int = 1
    """Whether this tile needs these stores at all."""


@dataclass(frozen=True)
class LocalTile:
    """Places in the tile count units of `lanes` elements; addresses count elements."""

    origin: Digits
    lets: tuple[Let, ...]
    lanes: int
    dtype: str
    unit_bytes: int
    layout: Layout
    reading: Reading
    writing: Writing
    edges: tuple[Writing, ...]
    """Single units at the ends of rows, where no aligned vector fits."""
    conversions: tuple[Conversion, ...]


class Tiling:
    """Builds the part for one form of tile. `when` gathers what the host must check for it."""

    def __init__(self, subject: Subject, form: TileForm, target: Target) -> None:
        self.subject, self.form, self.target = subject, form, target
        self.move, self.lanes, self.unit_bytes = subject.move, subject.lanes, subject.unit_bytes
        self.when: Int = 1
        self.value, self.conversions = peel_conversions(self.move.value)
        self.sector = max(SECTOR_BYTES // (self.lanes * self.move.target.width), 1)
        advance = {axis: extent for axis, extent in form.tile.items() if extent != 1}
        self._cut(advance, {})
        if halo := self._halo():
            self._cut(advance, halo)
        self.has_halo = bool(halo)

    def part(self) -> Part:
        reading = self._reading()
        writing, *edges = self._writings()
        read_row = self.grid.flat(self.source.coordinates, list(self.source.coordinates))
        layout = choose_layout(
            self.source.count,
            ceil_div(self.source.length, reading.count) * reading.count,
            self.form,
            self.unit_bytes,
            Access(reading.sweep, reading.count, read_row, reading.place),
            Access(writing.sweep, writing.count, *self._source_of(writing.place)),
            self.target,
        )

        def placed(stores: Writing) -> Writing:
            row, position = map(without_remainders, self._source_of(stores.place))
            return replace(stores, place=layout.place(row, position))

        digits = self._group_order()
        groups = product(digit.extent for digit in digits)
        body = LocalTile(
            origin=Digits.of(Var("group", groups), digits),
            lets=(*self.source.lets, *self.sink.lets),
            lanes=self.lanes,
            dtype=dtype_of(self.value),
            unit_bytes=self.unit_bytes,
            layout=layout,
            reading=replace(reading, place=layout.place(read_row, reading.place)),
            writing=placed(writing),
            edges=tuple(map(placed, edges)),
            conversions=self.conversions,
        )
        read, written = (rows.length * self.lanes for rows in (self.source, self.sink))
        summary = (
            f"reads runs of {read} elements, {reading.count * self.lanes} at a time"
            f"{' (realigned)' if reading.shift else ''}; "
            f"writes runs of {written}, {writing.count * self.lanes} at a time"
            f"{' (tiles overlap, to write whole sectors)' if self.has_halo else ''}"
        )
        size, local_bytes = self.form.work_group, layout.units * self.unit_bytes
        return Part("local_tile", "local_tile", self.move, body, groups, size, summary, local_bytes)

    def _source_of(self, position: Int) -> tuple[Int, Int]:
        """The row that was read, and the position there, for a position in a row to write."""
        point = self.sink.within_tile(position)
        rows = list(self.source.coordinates)
        return self.grid.flat(point, rows), self.grid.flat(point, self.source.run)

    def _cut(self, advance: Extents, halo: Extents) -> None:
        grid = self.grid = Grid(self.move, advance, halo)
        reads = [axis for axis in self.subject.reads if axis in advance]
        writes = [axis for axis in self.subject.writes if axis in advance]
        read_run = reads[:1]
        if isinstance(self.value, Load):
            read_run = contiguous_run(self.value.address, reads, grid.tile, self.lanes) or read_run
        write_run = contiguous_run(self.move.address, writes, grid.tile, self.lanes)
        self.is_dense = bool(write_run)

        def rows(name: str, run: list[Var], own: list[Var], other: list[Var]) -> Rows:
            # Rows follow the other side's order, which keeps places linear, unless runs are so
            # short that neighbouring rows share cache lines.
            length = product(grid.tile[axis] for axis in run)
            order = own if high(length) * self.unit_bytes < 32 else other
            return Rows(grid, name, run, [axis for axis in order if axis not in run])

        self.source = rows("read", read_run, reads, writes)
        self.sink = rows("write", write_run or writes[:1], writes, reads)

    def _halo(self) -> Extents:
        """How far a tile reads into the next, so that no sector of the output is shared by two."""
        sink = self.sink
        if not self.is_dense or self.form.aligned_writes or not self.form.overlap:
            return {}
        last, start = sink.run[-1], sink.at(0)(self.move.address)
        if not isinstance(sink.inner, int) or not isinstance(sink.length, int):
            return {}
        extra = -(-(self.sector - 1) // sink.inner)
        if is_multiple(start, self.sector * self.lanes) == 1 or not sink.coordinates:
            return {}
        fits = lt(self.grid.tile[last] + extra, last.extent) != 0
        return {last: extra} if fits and extra * sink.inner * 3 <= sink.length else {}

    def _group_order(self) -> list[Var]:
        """The digits of a work-group's number, fastest first: the two sides take turns."""
        writes, reads = (
            [number for axis in order if isinstance(number := self.grid.number[axis], Var)]
            for order in (self.subject.writes, self.subject.reads)
        )
        return list(dict.fromkeys(chain(*zip(writes, reads, strict=True))))

    def _holds(self, condition: Int, assume: bool) -> bool:
        if assume:
            self.when = all_of(self.when, condition)
            return True
        return condition == 1

    def _counts(self, rows: Rows, vector_bytes: int, element_bytes: int) -> list[int]:
        """The vector lengths above 1 that suit the rows."""
        counts = halvings(min(vector_bytes // element_bytes, MAX_LANES) // self.lanes)
        length = rows.length
        if isinstance(length, int):
            return [n for n in counts if n > 1 and (length % n == 0 or length >= n)]
        return [n for n in counts if n > 1 and is_multiple(length, n) == 1]

    def _sweep(self, rows: Rows, columns: Int, count: int) -> tuple[Sweep, Int]:
        sweep = rows.sweep(columns, self.form.work_group, self.form.capacity // count)
        return sweep, sweep.column.variable

    def _reading(self) -> Reading:
        rows, value = self.source, self.value
        widths = [self.unit_bytes // self.lanes, *(load.buffer.width for load in loads(value))]
        for count in [*self._counts(rows, self.form.load_bytes, max(widths)), 1]:
            sweep, column = self._sweep(rows, ceil_div(rows.length, count), count)
            position = column * count
            sweep = replace(sweep, inside=all_of(sweep.inside, lt(position, rows.valid)))
            first = rewrite(value, rows.at(position))
            if count == 1 or self._holds(
                self._is_aligned_read(position, count), self.form.aligned_reads
            ):
                return Reading(sweep, count, first, None, position)
            if isinstance(first, Load) and (shift := self._shift(first, sweep, count)):
                return Reading(sweep, count, first, shift, position)
        raise AssertionError("single units always work")

    def _is_aligned_read(self, position: Int, count: int) -> Int:
        lane = Var("lane", count)
        value = rewrite(self.value, self.source.at(position + lane))
        addresses = [exact_div(load.address, self.lanes) for load in loads(value)]
        in_units = [address for address in addresses if address is not None]
        if len(in_units) < len(addresses):
            return 0
        agree = lanes_agree(in_units, conditions(value), lane)
        return all_of(self.source.whole_vectors(count), agree)

    def _shift(self, load: Load, sweep: Sweep, count: int) -> Shift | None:
        assert isinstance(self.value, Load)
        span, lanes = load.buffer.span, count * self.lanes
        if stride(self.value.address, self.source.run[0]) != self.lanes or le(lanes, span) == 0:
            return None
        if self.unit_bytes > 4 or count * self.unit_bytes not in (4, 16):
            return None
        self.when = all_of(self.when, le(lanes, span))

        def is_at_end(address: Int) -> Int:
            return all_of(ne(span % lanes, 0), gt(address + lanes, span // lanes * lanes))

        furthest = Var("furthest", UNBOUNDED)
        masked = select(sweep.inside, load.address, 0)
        return Shift(
            masked,
            span // lanes - 1,
            is_at_end(load.address),
            is_at_end(furthest),
            span,
            sweep.in_tile,
        )

    def _writings(self) -> list[Writing]:
        """The main stores, then any single ones for the ends of rows."""
        rows, start = self.sink, self.sink.at(0)(self.move.address)
        counts = self._counts(rows, self.form.store_bytes, widest_element(self.move))
        if self.has_halo:
            return self._shifted(min(max(counts, default=1), self.sector), self.sector)
        for count in counts if self.is_dense else []:
            aligned = is_multiple(start, count * self.lanes)
            if self._holds(all_of(aligned, rows.whole_vectors(count)), self.form.aligned_writes):
                return [self._stores(count, rows.length // count)]
            if aligned == 1 and high(rows.length) >= 8 * count:
                tail = replace(self._tail(count, None), when=ne(rows.valid % count, 0))
                return [self._stores(count, rows.length // count), tail]
            if high(rows.length) >= 16 * count:
                return self._shifted(count, count)
        return [self._stores(1, rows.length)]

    def _shifted(self, count: int, boundary: int) -> list[Writing]:
        """Stores for rows that start anywhere: vectors begin at each row's first `boundary`."""
        rows = self.sink
        start = rows.at(0)(self.move.address)
        head = Let(Var("head", boundary), -(start // self.lanes) % boundary)
        sweep, column = self._sweep(rows, boundary, 2)
        first = self._single(sweep, head, column, lt(column, head.variable))
        if not self.has_halo:
            return [self._stores(count, rows.length // count, head), first, self._tail(count, head)]

        # A tile writes the sectors that start in it, so only a row's true ends need single stores.
        last = rows.run[-1]
        own = self.grid.advance[last] * rows.inner
        columns = ceil_div(own, boundary) * (boundary // count)
        writings = [
            self._stores(count, columns, head),
            replace(first, when=eq(self.grid.number[last], 0)),
        ]
        if count > 1:
            is_near_end = le(last.extent - self.grid.start[last], self.grid.tile[last])
            writings.append(replace(self._tail(count, head), when=is_near_end))

        def owned(stores: Writing) -> Writing:
            past_head = substitute(stores.place, dict.fromkeys(stores.loops, 0)) - head.variable
            inside = lt(head.variable + past_head // boundary * boundary, own)
            return replace(
                stores, sweep=replace(stores.sweep, inside=all_of(stores.sweep.inside, inside))
            )

        return [stores if k == 1 else owned(stores) for k, stores in enumerate(writings)]

    def _stores(self, count: int, columns: Int, head: Let | None = None) -> Writing:
        rows = self.sink
        sweep, column = self._sweep(rows, columns, count)
        first = column * count + (head.variable if head else 0)
        inside = all_of(sweep.inside, le(first + count, rows.valid))
        sweep = replace(sweep, inside=inside, lets=_head_lets(head, sweep))
        per_word = min(max(4 // self.unit_bytes, 1), count)
        loops = [Var("word", count // per_word), Var("lane", per_word)]
        loops = [loop for loop in loops if loop.extent != 1]
        lane = dot(loops, dense_strides([loop.extent for loop in loops]))
        return Writing(
            sweep, count, tuple(loops), lane, first + lane, rows.at(first)(self.move.address)
        )

    def _tail(self, count: int, head: Let | None) -> Writing:
        rows = self.sink
        sweep, column = self._sweep(rows, count, 2 if rows.coordinates else self.form.capacity or 1)
        skipped = head.variable if head else 0
        position = Var("position", high(rows.length) + high(column) + self.sector + 1)
        value = skipped + maximum(rows.valid - skipped, 0) // count * count + column
        return self._single(sweep, head, position, 1, Let(position, value))

    def _single(
        self, sweep: Sweep, head: Let | None, position: Int, wanted: Int, *lets: Let
    ) -> Writing:
        inside = all_of(sweep.inside, wanted, lt(position, self.sink.valid))
        sweep = replace(sweep, inside=inside, lets=(*_head_lets(head, sweep), *lets))
        return Writing(sweep, 1, (), 0, position, self.sink.at(position)(self.move.address))


def _head_lets(head: Let | None, sweep: Sweep) -> tuple[Let, ...]:
    """The head in terms of the work-item, in which form it often is the same at every step."""
    if head is None:
        return ()
    if len(sweep.digits.axes) != 1:
        return (head,)
    return (
        Let(head.variable, substitute(head.value, {sweep.digits.axes[0]: sweep.digits.source})),
    )
