"""Local tiles for shapes that come at run time: a few tile forms, of which the host picks one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from clgen.expr import (
    UNBOUNDED,
    Int,
    Var,
    all_of,
    ceil_div,
    ge,
    gt,
    high,
    le,
    log2,
    maximum,
    named,
    power_of_two,
    product,
)
from clgen.schedule.parts import Option, Role
from clgen.schedule.targets import GPU_LINE_BYTES, SECTOR_BYTES, WORD_BYTES, Target
from clgen.schedule.vectors import widest_element

from .form import Extents, Subject, TileForm
from .tiling import Tiling


class Choice(NamedTuple):
    """What to tile how, and when to prefer that."""

    name: str
    when: Int
    subject: Subject
    form: TileForm
    role: Role = Role.SPECIAL


# Against a packed tile, the other forms win only if they are at least this full on average.
_LEAST_FILL = 0.55


def runtime_tiles(subject: Subject, target: Target, *, can_pack: bool = False) -> Iterator[Option]:
    """Options for a move whose two sides differ in their fastest axis, or in the one after it.

    Where the caller `can_pack`, they leave the shapes that suit them badly to the packed tile.
    """
    forms = _Forms(subject, target, can_pack)
    return forms.options(forms.short_rows() if subject.keeps_inner else forms.transposes())


def unaligned_rows(subject: Subject, target: Target, *, can_pack: bool) -> Iterator[Option]:
    """Options for rows of small elements that stay whole, but start anywhere."""
    forms = _Forms(subject, target, can_pack)
    return forms.options(forms.long_rows())


def _fastest(subject: Subject) -> tuple[Var, Var]:
    """The fastest axis of the input, and that of the output."""
    return subject.reads[0], subject.writes[0]


class _Forms:
    def __init__(self, subject: Subject, target: Target, can_pack: bool) -> None:
        self._subject, self._target, self._can_pack = subject, target, can_pack
        self._unit = unit = subject.unit_bytes
        self._grain = max(target.vector_bytes // unit, 1)
        most_bytes = max(min(target.tile_bytes, 64 * target.work_group), 1024)
        widest = subject.lanes * widest_element(subject.move)
        square = min(most_bytes // unit, 2 * most_bytes // widest)
        self._read = 1 << math.isqrt(square).bit_length() - 1
        self._written = square // self._read
        # Tiles with run-time extents do more index work per element, and run best smaller.
        self._capacity = max(square // 2, self._grain**2)

    def options(self, choices: Iterator[Choice]) -> Iterator[Option]:
        for name, when, subject, form, role in choices:
            if when != 0:
                tiling = Tiling(subject, form, self._target)
                part = tiling.part()
                if self._can_pack:
                    full = product(form.tile.values())
                    least = _LEAST_FILL * (full if isinstance(full, int) else form.capacity)
                    when = all_of(when, ge(subject.move.size // part.groups, int(least)))
                yield Option(name, all_of(when, tiling.when), (part,), role)

    def transposes(self) -> Iterator[Choice]:
        """From rank 4 on, an axis may lengthen the runs of either side, so both are offered."""
        subject = self._subject
        even, long_writes = subject.flattened(), subject.flattened("write", "read")
        long_reads = subject.flattened("read", "write")

        is_big, square = self._square(even, 1 / 2)
        yield Choice(
            "aligned", is_big, even, replace(square, aligned_reads=True, aligned_writes=True)
        )
        if self._grain > 1:
            yield Choice("aligned_output", is_big, even, replace(square, aligned_writes=True))
        if not self._can_pack:
            yield from self._small_blocks(even)

        joined = subject.flattened("write")
        if self._unit == 1 or joined != even:
            # A few bytes side by side fall into different banks without a skew.
            limit = SECTOR_BYTES if self._unit == 1 else self._written
            fits, form = self._narrow(*_fastest(joined)[::-1], limit)
            when = all_of(fits, self._fills(joined))
            yield Choice("interleave", when, joined, replace(form, skewed=self._unit > 1))

        joined = subject.flattened("read")
        across, along = _fastest(joined)
        fits, form = self._narrow(across, along, self._read * 5 // 8)
        is_only = joined == long_writes
        is_best = ge(along.extent, across.extent) if is_only else self._fills(joined)
        yield Choice("narrow_input", all_of(fits, is_best), joined, form)

        yield self._unaligned("unaligned", long_writes)._replace(role=Role.ANY_TRANSPOSE)
        if self._can_pack:
            return
        if long_reads != long_writes:
            yield self._unaligned("long_reads", long_reads)
        if not is_only and self._unit < WORD_BYTES:
            # Rows so short that a vector for each would be mostly waste.
            fits, form = self._narrow(*_fastest(long_writes), self._grain // 4)
            yield Choice("few_columns", all_of(fits, self._fills(long_writes)), long_writes, form)
        if not is_only:
            yield self._thin(long_writes)
        fits, form = self._narrow(*_fastest(even)[::-1], self._written)
        yield Choice("narrow_output", fits, even, form)

    def short_rows(self) -> Iterator[Choice]:
        """Whole rows of the axis that stays fastest, in a roughly square arrangement."""
        if self._can_pack and self._unit == 1:
            return
        subject = self._subject.flattened()
        (kept, across, *_), along = subject.reads, subject.writes[1]
        most = self._capacity // self._grain**2
        room = named("room", most // kept.extent, 1, most)
        side = named("side", power_of_two(maximum(log2(room + 1) - 1, 0) // 2), 1, most)
        side *= self._grain
        length = self._filling(along, kept.extent * side)
        tile = {kept: kept.extent, across: side, along: length}
        fits = self._fits(kept.extent, min(most, 2 * GPU_LINE_BYTES // self._unit))
        yield Choice("short_rows", fits, subject, self._form(tile))

    def long_rows(self) -> Iterator[Choice]:
        """Even pieces of some rows. Here the tile only serves to align the accesses."""
        kept, along, *others = self._subject.writes
        most = self._capacity // self._grain**2
        pieces = maximum(ceil_div(kept.extent, most * self._grain), 1)
        least = max(min(most // 2, 3), 1)
        run = self._vectors(kept, ceil_div(kept.extent, pieces * self._grain), least, most)
        rows = named("tile_rows", self._capacity // run, 1, self._capacity // self._grain)
        is_long = gt(kept.extent, (least - 1) * self._grain)
        if others and not self._can_pack:
            # Rows from two axes, where the first has too few to fill a tile.
            few = named("few_rows", along.extent, 1, high(rows))
            stacks = named("stacks", rows // maximum(along.extent, 1), 1, high(rows))
            form = replace(self._form({kept: run, along: few, others[0]: stacks}), skewed=False)
            when = all_of(is_long, ge(along.extent, 1), le(2 * along.extent, rows))
            yield Choice("stacked_rows", when, self._subject, form)
        form = replace(self._form({kept: run, along: rows}), skewed=False)
        yield Choice("long_rows", is_long, self._subject, form)

    def _square(self, subject: Subject, least_part: float) -> tuple[Int, TileForm]:
        """The full tile, and whether each extent is at least this part of the tile's."""
        tile = dict(zip(_fastest(subject), (self._read, self._written), strict=True))
        tests = (ge(axis.extent, int(size * least_part)) for axis, size in tile.items())
        return all_of(*tests), self._form(tile)

    def _unaligned(self, name: str, subject: Subject) -> Choice:
        is_big, form = self._square(subject, 5 / 8)
        if self._unit >= WORD_BYTES:
            form = replace(form, store_bytes=WORD_BYTES, load_bytes=WORD_BYTES)
        return Choice(name, is_big, subject, form)

    def _small_blocks(self, subject: Subject) -> Iterator[Choice]:
        """Many whole matrices, if there is a third axis."""
        across, along = _fastest(subject)
        block = across.extent * along.extent
        if batch := next((a for a in subject.writes if a not in (across, along)), None):
            tile = {across: across.extent, along: along.extent, batch: self._filling(batch, block)}
            form = replace(self._form(tile), skewed=False)
            yield Choice("small_blocks", self._fits(block, self._capacity), subject, form)

    def _narrow(self, short: Var, long: Var, limit: int) -> tuple[Int, TileForm]:
        """All of one axis, and as much of the other as then fits."""
        tile = {short: short.extent, long: self._filling(long, short.extent, limit)}
        return self._fits(short.extent, limit), self._form(tile)

    def _thin(self, subject: Subject) -> Choice:
        """Short rows that lie apart in the input, each read as whole vectors."""
        across, along = _fastest(subject)
        most = self._read // self._grain
        run = self._vectors(across, ceil_div(across.extent, self._grain), 1, most)
        when = all_of(self._fits(across.extent, self._read), ge(along.extent, self._written // 2))
        tile = {across: run, along: self._filling(along, run, self._read)}
        return Choice("thin", when, subject, self._form(tile))

    def _fills(self, subject: Subject) -> Int:
        across, along = _fastest(subject)
        return ge(across.extent * along.extent, self._capacity // 2)

    def _fits(self, size: Int, limit: int) -> Int:
        return all_of(ge(size, 1), le(size, min(limit, self._capacity // self._grain)))

    def _filling(self, axis: Var, taken: Int, most_taken: int = UNBOUNDED) -> Int:
        """As much of `axis` as fits beside `taken` units, in whole vectors."""
        most = self._capacity // self._grain
        return self._vectors(axis, most // taken, max(most // max(most_taken, 1), 1), most)

    def _vectors(self, axis: Var, count: Int, least: int, most: int) -> Int:
        return named(f"{axis.name}_vectors", count, least, max(most, least)) * self._grain

    def _form(self, tile: Extents) -> TileForm:
        size, width = self._target.work_group, self._target.vector_bytes
        return TileForm(tile, size, width, width, capacity=self._capacity)
