"""Local tiles for shapes that come at run time: a few tile forms, of which the host picks one."""

import math
from collections.abc import Iterator
from dataclasses import replace

from clgen.expr import Int, Var, all_of, ge, le, log2, maximum, named, power_of_two

from .local_tile import Tiling
from .parts import Option
from .targets import WORD_BYTES, Target
from .tile_form import Subject, TileForm
from .tile_grid import Extents
from .vectors import widest_element

_LONGEST_SHORT_ROW = 256


def runtime_tiles(subject: Subject, target: Target) -> Iterator[Option]:
    """Options for a move whose two sides differ in their fastest axis, or in the one after it."""
    forms = _Forms(subject.flattened(), target)
    for name, when, form in forms.short_rows() if subject.keeps_inner else forms.transposes():
        if when != 0:
            tiling = Tiling(forms.subject, form, target)
            part = tiling.part()
            yield Option(name, all_of(when, tiling.when), (part,))


class _Forms:
    def __init__(self, subject: Subject, target: Target) -> None:
        self.subject, self._target = subject, target
        unit = subject.unit_bytes
        self._grain = max(target.vector_bytes // unit, 1)
        most_bytes = max(min(target.tile_bytes, 64 * target.work_group), 1024)
        self._square = min(
            most_bytes // unit, 2 * most_bytes // (subject.lanes * widest_element(subject.move))
        )
        # Tiles with run-time extents do more index work per element, and run best smaller.
        self._capacity = max(self._square // 2, self._grain**2)

    def transposes(self) -> Iterator[tuple[str, Int, TileForm]]:
        across, along = self.subject.reads[0], self.subject.writes[0]
        read = 1 << math.isqrt(self._square).bit_length() - 1
        written = self._square // read
        is_wide, is_tall = ge(across.extent, read * 5 // 8), ge(along.extent, written * 5 // 8)
        is_big, square = all_of(is_wide, is_tall), self._form({across: read, along: written})
        yield "aligned", is_big, replace(square, aligned_reads=True, aligned_writes=True)
        if self._grain > 1:
            yield "aligned_output", is_big, replace(square, aligned_writes=True)
        if self.subject.unit_bytes >= WORD_BYTES:
            square = replace(square, load_bytes=WORD_BYTES, store_bytes=WORD_BYTES)
        yield "unaligned", is_big, square

        block = across.extent * along.extent
        if batch := next((a for a in self.subject.writes if a not in (across, along)), None):
            tile = {across: across.extent, along: along.extent, batch: self._filling(batch, block)}
            yield (
                "small_blocks",
                self._fits(block, self._capacity // self._grain),
                self._form(tile, False),
            )
        tile = {across: across.extent, along: self._filling(along, across.extent)}
        yield "narrow_input", self._fits(across.extent, read * 5 // 8), self._form(tile)
        tile = {along: along.extent, across: self._filling(across, along.extent)}
        yield "narrow_output", self._fits(along.extent, written * 5 // 8), self._form(tile, False)

    def short_rows(self) -> Iterator[tuple[str, Int, TileForm]]:
        """Whole rows of the axis that stays fastest, in a roughly square arrangement."""
        (kept, across, *_), along = self.subject.reads, self.subject.writes[1]
        most = self._capacity // self._grain**2
        room = named("room", most // kept.extent, 1, most)
        side = (
            named("side", power_of_two(maximum(log2(room + 1) - 1, 0) // 2), 1, most) * self._grain
        )
        limit = min(most, _LONGEST_SHORT_ROW // self.subject.unit_bytes)
        tile = {kept: kept.extent, across: side, along: self._filling(along, kept.extent * side)}
        yield "short_rows", self._fits(kept.extent, limit), self._form(tile)

    def _fits(self, size: Int, limit: int) -> Int:
        return all_of(ge(size, 1), le(size, min(limit, self._capacity // self._grain)))

    def _filling(self, axis: Var, taken: Int) -> Int:
        """As much of `axis` as fits beside `taken` units, in whole vectors."""
        most = self._capacity // self._grain
        return named(f"{axis.name}_vectors", most // taken, 1, most) * self._grain

    def _form(self, tile: Extents, skewed: bool = True) -> TileForm:
        size, width = self._target.work_group, self._target.vector_bytes
        return TileForm(
            tile, size, width, width, alternate=True, capacity=self._capacity, skewed=skewed
        )
