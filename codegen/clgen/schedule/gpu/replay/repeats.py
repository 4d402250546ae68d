"""The formulas by which the host chooses the axis along which a tile is replayed."""

from collections.abc import Sequence

from clgen.expr import (
    Int,
    Var,
    all_of,
    any_of,
    ceil_div,
    eq,
    floor_div,
    ge,
    gt,
    le,
    maximum,
    minimum,
    named,
    negate,
    product,
    select,
    stride,
    total,
)
from clgen.ir import Move
from clgen.schedule.targets import Target

from .room import STAGES, Room
from .strands import Strand, coefficients, cycle
from .tile import Tile, period

# Two work-groups may share a sector where a span ends, so those ends are kept this far apart.
_LEAST_SPAN_BYTES = 512
# The most that a work-item takes.
_REGISTERS = 64
# Each wave of work-groups works out its own addresses, so one is best if it can be this full.
_FULL_TENTHS = 7
# Else more waves even out the load, as long as that work is spread over enough repeats.
_AMPLE_REPEATS = 32
_WAVES, _BYTE_WAVES = 4, 3


class Repeats:
    """One axis is cut into `count` spans. Work-groups tile the first, and replay it on the rest.

    A linear axis can always serve. Another must be of a strand along which the tile is flat,
    or which acts as a linear one.
    """

    def __init__(
        self, move: Move, tile: Tile, strands: Sequence[Strand], room: Room, target: Target
    ) -> None:
        self._move, self._tile, self._room = move, tile, room
        self._tiles = {
            axis: named(f"{axis.name}_all_tiles", ceil_div(axis.extent, tile.size[axis]))
            for axis in move.axes
        }
        resident = min(target.core.items, target.core.registers // _REGISTERS)
        self._wave = target.compute_units * max(resident // room.work_group, 1)
        self._all_tiles = named("all_tiles", product(self._tiles.values()))
        spans = {
            axis: self._span(axis, strand)
            for strand in sorted(strands, key=lambda strand: not strand.is_linear)
            for axis in strand.axes
            if strand.is_linear or not isinstance(axis.extent, int) or axis.extent > STAGES
        }
        counts = {a: named(f"{a.name}_spans", ceil_div(a.extent, spans[a])) for a in spans}
        # A linear or slower axis is kept unless another has far more to offer.
        enough = named("enough_repeats", maximum(2, maximum(1, *counts.values()) * 2 // 3))
        chosen: dict[Var, Int] = {}
        for axis, count in counts.items():
            is_free = negate(any_of(*chosen.values()))
            chosen[axis] = named(f"{axis.name}_repeats", all_of(is_free, ge(count, enough)))

        def of_chosen(name: str, values: dict[Var, Int], otherwise: Int) -> Int:
            for axis, value in values.items():
                otherwise = select(chosen[axis], value, otherwise)
            return named(name, otherwise)

        def per_axis(name: str, axis: Var, otherwise: Int) -> Int:
            own = {axis: spans[axis]} if axis in spans else {}
            return of_chosen(f"{axis.name}_{name}", own, otherwise)

        self.count = of_chosen("repeats", counts, 1)
        self.shift = {axis: per_axis("shift", axis, 0) for axis in move.axes}
        """How far a repeat moves the tile: a span on the chosen axis, and 0 on all others."""
        self.covered = {axis: per_axis("covered", axis, axis.extent) for axis in move.axes}
        """The part of each axis that work-groups tile."""
        self.span = of_chosen("span", {a: spans[a] * tile.inner[a] for a in spans}, move.size)
        self.block = of_chosen("block", {a: a.extent * tile.inner[a] for a in spans}, move.size)
        """The elements of the chosen axis and all faster ones, of which `span` are one span's."""
        self.curved = {
            strand: named(f"{strand.axes[0].name}_is_replayed", flag)
            for strand in strands
            if not strand.is_linear
            and (flag := any_of(*(chosen.get(axis, 0) for axis in strand.axes))) != 0
        }
        """For each strand that is not linear, whether it is the chosen one."""
        flat = (
            select(
                all_of(flag, gt(axis.extent, 1), negate(strand.acts_linear)),
                tile.inner[axis],
                self.block,
            )
            for strand, flag in self.curved.items()
            for axis in strand.axes
        )
        self.fence = named("fence", minimum(self.block, tile.contiguous, *flat), 1)
        """No run may be stretched over a multiple of this."""

    def step(self, address: Int, axes: Sequence[Var]) -> Int:
        """How far a repeat moves an address that is linear in `axes`."""
        return total(self.shift[axis] * (stride(address, axis) or 0) for axis in axes)

    def _span(self, axis: Var, strand: Strand) -> Int:
        """The span for one wave of work-groups, or else for several whole ones."""
        wave, tiles = self._wave, self._all_tiles
        others = product(count for other, count in self._tiles.items() if other != axis)
        others = named(f"{axis.name}_other_tiles", others)
        single = self._span_for(axis, others, wave)
        groups = named(f"{axis.name}_groups", others * ceil_div(single, self._tile.size[axis]))
        fills_one = all_of(le(groups, wave), ge(groups, wave * _FULL_TENTHS // 10))

        most = _BYTE_WAVES if self._room.width == 1 else _WAVES
        fewest = ceil_div(tiles, wave * self._room.most_repeats)
        waves = maximum(minimum(tiles // (wave * _AMPLE_REPEATS), most), fewest)
        span = select(fills_one, single, self._span_for(axis, others, named("waves", waves) * wave))
        if not strand.is_linear:
            is_flat = all_of(*(eq(self._tile.size[a], 1) for a in strand.axes))
            span = select(any_of(is_flat, strand.acts_linear), span, axis.extent)
        return named(f"{axis.name}_span", span, 1)

    def _span_for(self, axis: Var, others: Int, groups: Int) -> Int:
        """A span that keeps pieces and vectors aligned, and sectors too if that leaves repeats."""
        tile, move, room = self._tile, self._move, self._room
        groups = named("wanted_groups", minimum(groups, ceil_div(self._all_tiles, STAGES)))
        most = named(f"{axis.name}_most_span", floor_div(groups, others) * tile.size[axis])
        apart = floor_div(_LEAST_SPAN_BYTES // move.target.width, tile.inner[axis])
        least = maximum(ceil_div(axis.extent, room.most_repeats), tile.size[axis], apart)
        least = named(f"{axis.name}_least_span", least)

        addresses = [load.address for load in move.loads]
        pieces = period(coefficients(addresses, axis), room.piece) * cycle(addresses, axis)
        pieces = named(f"{axis.name}_read_period", pieces, 1)
        sectors = named(f"{axis.name}_write_period", period([tile.strides[axis]], tile.sector), 1)
        vectors = maximum(sectors // (tile.sector // room.lanes), 1)
        is_ample = le(sectors, maximum(most, axis.extent // (_AMPLE_REPEATS * 3 // 4)))
        written = named(f"{axis.name}_period", select(is_ample, sectors, vectors), 1)
        unit = named(f"{axis.name}_unit", ceil_div(pieces, written) * written, 1)
        return named(f"{axis.name}_span", maximum(ceil_div(least, unit), most // unit) * unit, 1)
