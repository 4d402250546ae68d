"""An estimate of a local tile's run time, as a multiple of a plain copy's.

A tile is held back by memory, by instructions, or by too few loads in flight. The weights come
from timings of many tiles on NVIDIA's H200. They only rank tiles: no result depends on them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from clgen.expr import Int, Var, collect, known_factor, stride
from clgen.ir import apparent_stride, typical

from .targets import LINE_BYTES, SECTOR_BYTES, WORD_BYTES, Target
from .tile_form import Subject, TileForm

_PAGE_BYTES = 2 << 20

# What one compute unit holds at once, and the bytes in flight there that hide memory's latency.
_RESIDENT_ITEMS = 2048
_RESIDENT_LOCAL_BYTES = 228_000
_REGISTERS = 65536
_BYTES_IN_FLIGHT = 40_960

Tile = Mapping[Var, int]


@dataclass(frozen=True)
class _Rows:
    """One side of a tile, as rows that each hold a run."""

    run: tuple[Var, ...]
    length: int
    mean_bytes: float
    count: int
    alignment: int
    divisions: int
    """How many it takes to find a row's address."""
    pages: float

    def steps(self, per_access: int, work_group: int) -> int:
        return -(-self.count * -(-self.length // per_access) // work_group)


class _Memory:
    """How one side of a move lies in memory, in bytes."""

    def __init__(self, subject: Subject, address: Int, order: Sequence[Var], width: int) -> None:
        form = collect(address)
        self.order, self.unit = order, width * subject.lanes
        self.offset = known_factor(form.get((), 0)) * width
        self.linear = {axis for axis in order if stride(address, axis) is not None}
        self.axes = []
        for axis in order:
            own = [c for atoms, c in form.items() if any(axis in atom.variables for atom in atoms)]
            step = apparent_stride(subject.move, address, axis) * width
            grain = math.gcd(*map(known_factor, own)) * width
            self.axes.append((axis, typical(axis.extent), step, grain, len(own)))

    def rows(self, tile: Tile) -> _Rows:
        run: list[Var] = []
        length = count = 1
        fullness = pages = 1.0
        alignment, divisions, is_open = math.gcd(self.offset, LINE_BYTES), -1, True
        for axis, extent, step, grain, digits in self.axes:
            size = tile.get(axis, 1)
            is_open = (
                is_open
                and size > 1
                and (not run or (step == length * self.unit and axis in self.linear))
            )
            if is_open:
                run.append(axis)
                length *= size
                if size < extent:
                    is_open, fullness = False, extent / (-(-extent // size) * size)
                    alignment = math.gcd(alignment, grain * size)
                continue
            alignment = math.gcd(alignment, grain)
            if size > 1:
                count, divisions = count * size, divisions + digits
                pages *= min(1 + step * size / _PAGE_BYTES, size)
        mean_bytes = length * fullness * self.unit
        return _Rows(tuple(run), length, mean_bytes, count, alignment, max(divisions, 0), pages)


class TileCost:
    """Prices forms of tile for one subject."""

    def __init__(self, subject: Subject, target: Target) -> None:
        move, load = subject.move, subject.move.loads[0]
        self._source = _Memory(subject, load.address, subject.reads, load.buffer.width)
        self._sink = _Memory(subject, move.address, subject.writes, move.target.width)
        self._extents = {axis: typical(axis.extent) for axis in move.axes}
        self._unit, self._target = subject.unit_bytes, target
        self._total = math.prod(self._extents.values()) * self._unit
        self._sector = max(SECTOR_BYTES // self._sink.unit, 1)

    def __call__(self, form: TileForm) -> float:
        tile, size = {axis: typical(extent) for axis, extent in form.tile.items()}, form.work_group
        tiles = math.prod(-(-extent // tile.get(axis, 1)) for axis, extent in self._extents.items())
        moved = self._total / tiles
        written = self._sink.rows(tile)
        held = tile | self._overlap(tile, written) if form.overlap else tile
        overlap = math.prod(held.values()) / math.prod(tile.values()) - 1
        read = self._source.rows(held)

        count = self._per_load(read, form.load_bytes)
        loads = read.steps(count, size)
        realigned = read.alignment < count * self._unit or read.length % count != 0

        memory = 1.05 + 0.002 * loads + 0.06 * overlap + 5 * (read.pages + written.pages) / moved
        memory += (1 + 4.4 * (read.alignment < LINE_BYTES)) / read.mean_bytes
        memory += 1.5 * (1 + (written.alignment < LINE_BYTES // 2)) / written.mean_bytes
        if written.alignment < SECTOR_BYTES and not overlap:
            memory += 6 / written.mean_bytes + 0.08 * (written.count > 1)
        if realigned and size > self._target.work_group and loads > 2:
            memory += 0.07

        instructions = 2 + loads * (0.4 + 1.2 * realigned + 0.3 * read.divisions)
        instructions += self._store_work(form, tile, read, written, overlap > 0)

        registers = 16 + loads * max(count * self._unit / WORD_BYTES, 1) * (1 + 0.6 * realigned)
        resident = min(
            _RESIDENT_ITEMS // size,
            _RESIDENT_LOCAL_BYTES // (math.prod(held.values()) * self._unit + 1024),
            _REGISTERS // size // max(registers, 32),
        )
        latency = _BYTES_IN_FLIGHT / (max(resident, 1) * moved)

        idle = max(2 * self._target.compute_units / tiles, 1)
        return _soft_maximum(memory, instructions * size / moved, latency) * idle

    def _overlap(self, tile: Tile, written: _Rows) -> dict[Var, int]:
        """The axis along which a tile reads into the next, with its extent then."""
        if not written.run or written.alignment >= SECTOR_BYTES or written.count == 1:
            return {}
        last = written.run[-1]
        extra = -(-(self._sector - 1) // (written.length // tile[last]))
        pays = extra * 3 <= tile[last] < self._extents[last] - extra
        return {last: tile[last] + extra} if pays else {}

    def _per_load(self, read: _Rows, load_bytes: int) -> int:
        count = max(load_bytes // self._unit, 1)
        if read.length < count or (read.alignment < 16 and self._unit > WORD_BYTES):
            return max(min(WORD_BYTES // self._unit, read.length), 1)
        return count

    def _store_work(
        self, form: TileForm, tile: Tile, read: _Rows, written: _Rows, overlaps: bool
    ) -> float:
        """A work-item's instructions for the main stores and for those at the ends of rows."""
        count, size = max(form.store_bytes // self._sink.unit, 1), form.work_group

        def is_shifted() -> bool:
            return written.alignment < count * self._sink.unit

        while count > 1 and not overlaps and is_shifted() and written.length < 16 * count:
            count //= 2
        rows = tile.keys() - read.run
        carries = sum(not rows.issuperset(pair) for pair in pairwise(written.run))
        work = written.steps(count, size) * (
            1 + 0.6 * written.divisions + count * (0.26 + 0.25 * carries)
        )
        if overlaps:
            per_row = -(-self._extents[written.run[-1]] // tile[written.run[-1]])
            return work + 0.6 * written.count * (self._sector + count) / size / per_row
        return work + 3 * -(-written.count * count // size) * is_shifted()


def _soft_maximum(*limits: float) -> float:
    return math.pow(sum(limit**4 for limit in limits), 0.25)
