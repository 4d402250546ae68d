"""An estimate of a local tile's run time, as a multiple of a plain copy's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from clgen.expr import Int, Var, collect, known_factor, stride
from clgen.ir import apparent_stride, typical

from .targets import Target
from .tile_form import SECTOR_BYTES, Subject, TileForm

_LINE_BYTES = 128
_PAGE_BYTES = 2 << 20


@dataclass(frozen=True)
class _Rows:
    """One side of a tile, as rows that each hold a run."""

    run: tuple[Var, ...]
    length: int
    mean_bytes: float
    count: int
    alignment: int
    divisions: int
    pages: float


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

    def rows(self, tile: dict[Var, int]) -> _Rows:
        run: list[Var] = []
        length = count = 1
        fullness = pages = 1.0
        alignment, divisions, is_open = math.gcd(self.offset, _LINE_BYTES), -1, True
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


FEAT: dict = {}


class TileCost:
    def __init__(self, subject: Subject, target: Target) -> None:
        move, load = subject.move, subject.move.loads[0]
        self._source = _Memory(subject, load.address, subject.reads, load.buffer.width)
        self._sink = _Memory(subject, move.address, subject.writes, move.target.width)
        self._extents = {axis: typical(axis.extent) for axis in move.axes}
        self._unit, self._target = subject.unit_bytes, target
        self._total = math.prod(self._extents.values()) * self._unit

    def features(self, form: TileForm) -> dict[str, float]:
        tile, unit, size = form.tile, self._unit, form.work_group
        tiles = math.prod(-(-extent // tile.get(axis, 1)) for axis, extent in self._extents.items())
        written = self._sink.rows(tile)
        sector = max(SECTOR_BYTES // self._sink.unit, 1)
        halo, wtiles = 1.0, 1
        if written.run:
            last = written.run[-1]
            extra = -(-(sector - 1) // (written.length // tile[last]))
            wtiles = -(-self._extents[last] // tile[last])
            if (
                form.overlap
                and written.alignment < SECTOR_BYTES
                and written.count > 1
                and extra * 3 <= tile[last] < self._extents[last] - extra
            ):
                halo = 1 + extra / tile[last]
                tile = {**tile, last: tile[last] + extra}
        read = self._source.rows(tile)
        rc = max(form.load_bytes // unit, 1)
        if read.length < rc or (read.alignment < 16 and unit > 4):
            rc = max(min(4 // unit, read.length), 1)
        wc = max(form.store_bytes // self._sink.unit, 1)
        while (
            wc > 1
            and halo == 1
            and written.alignment < wc * self._sink.unit
            and written.length < 16 * wc
        ):
            wc //= 2
        wshift = written.alignment < wc * self._sink.unit
        places = [a for a in written.run]
        rows = [a for a in self._sink.order if a in tile and a not in read.run]
        divs = sum(not (a in rows and b in rows) for a, b in zip(places, places[1:]))
        return dict(
            e=unit,
            wg=size,
            B=self._total / tiles,
            smem=math.prod(tile.values()) * unit,
            tiles=tiles,
            rb=read.mean_bytes,
            wb=written.mean_bytes,
            ral=read.alignment,
            wal=written.alignment,
            rl=read.length * unit,
            wl=written.length * unit,
            rshift=read.alignment < rc * unit or read.length % rc != 0,
            wshift=wshift,
            rc=rc,
            wc=wc,
            halo=halo,
            rs=-(-read.count * -(-read.length // rc) // size),
            ws=-(-written.count * -(-written.length // wc) // size),
            es=(2 * -(-written.count * wc // size) if wshift and halo == 1 else 0),
            es2=(written.count * (sector + wc) / size / wtiles if halo > 1 else 0),
            rd=read.divisions,
            wd=written.divisions,
            rp=read.pages,
            wp=written.pages,
            divs=divs,
            alt=form.alternate,
        )

    def __call__(self, form: TileForm) -> float:
        f = self.features(form)
        e, B, wg, rb, wb = f["e"], f["B"], f["wg"], f["rb"], f["wb"]
        mem = (
            1.05
            + (1 + 4.4 * (f["ral"] < 128)) / rb
            + (1.5 + 1.5 * (f["wal"] < 64) + 6 * (f["wal"] < 32 and f["halo"] == 1)) / wb
            + 0.06 * (f["halo"] - 1)
            + 0.002 * f["rs"]
            + 5 * (f["rp"] + f["wp"]) / B
        )
        issue = (
            (
                2
                + f["rs"] * (0.4 + 1.2 * f["rshift"] + 0.3 * f["rd"])
                + f["ws"] * (1 + 0.6 * f["wd"] + f["wc"] * (0.26 + 0.25 * f["divs"]))
                + 1.5 * f["es"]
                + 0.6 * f["es2"]
            )
            * wg
            / B
        )
        occ = max(
            min(
                2048 // wg,
                228000 // (f["smem"] + 1024),
                65536
                // wg
                // max(32, 16 + f["rs"] * max(f["rc"] * e / 4, 1) * (1 + 0.6 * f["rshift"])),
            ),
            1,
        )
        idle = max(2 * self._target.compute_units / f["tiles"], 1)
        return (mem**4 + issue**4 + (2.5 * 16384 / (occ * B)) ** 4) ** 0.25 * idle
