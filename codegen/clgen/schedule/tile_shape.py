"""Choose a local tile when the shape is fixed."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from clgen.expr import Var
from clgen.ir import typical

from .targets import WORD_BYTES, Target
from .tile_cost import TileCost
from .tile_form import Subject, TileForm

Tile = dict[Var, int]

_SHORTLIST = 24
_SMALLEST_BYTES = 1024


def ranked_forms(
    subject: Subject, target: Target, runs: tuple[int, int] | None
) -> list[tuple[Subject, TileForm]]:
    """Ways to tile the subject, with the given `runs` if any, the most promising first."""
    sizes = {target.work_group, max(target.work_group, target.large_work_group)}
    flat = subject.flattened()
    scored: list[tuple[float, int, int, Subject, TileForm]] = []
    for seen in [flat] if runs or flat.move.axes == subject.move.axes else [subject, flat]:
        cost = TileCost(seen, target)
        tiles = [pinned_tile(seen, runs)] if runs else _tiles(seen, target)
        plain = (
            TileForm(t, target.work_group, target.vector_bytes, target.vector_bytes) for t in tiles
        )
        for form in heapq.nsmallest(_SHORTLIST, plain, key=cost):
            widths = {target.vector_bytes, min(target.vector_bytes, WORD_BYTES)}
            loads = widths if seen.unit_bytes == WORD_BYTES else {target.vector_bytes}
            for size, load, store, overlap in product(
                sorted(sizes), sorted(loads), sorted(widths), (True, False)
            ):
                variant = replace(
                    form, work_group=size, load_bytes=load, store_bytes=store, overlap=overlap
                )
                scored.append((cost(variant), -load - store, len(scored), seen, variant))
    return [(seen, form) for *_, seen, form in sorted(scored)]


def _tiles(subject: Subject, target: Target) -> list[Tile]:
    """Tiles that join a run of the input with a run of the output, and are worth a work-group."""
    most_bytes = min(target.tile_bytes * 2, target.local_memory * 3 // 4, 128 * target.work_group)
    room = max(most_bytes // subject.unit_bytes, 1)
    least = min(_SMALLEST_BYTES // subject.unit_bytes, typical(subject.move.size) // 4, room // 4)
    tiles = {}
    writes = list(_prefixes(subject.writes, room))
    for read in _prefixes(subject.reads, room):
        for write in writes:
            tile = {**read, **{axis: max(size, read.get(axis, 1)) for axis, size in write.items()}}
            if least <= math.prod(tile.values()) <= room:
                tiles[frozenset(tile.items())] = tile
    return list(tiles.values()) or [{}]


def _prefixes(order: Sequence[Var], room: int) -> Iterator[Tile]:
    """Tiles that take some leading axes whole and a part of the next."""
    whole: Tile = {}
    for axis in order:
        extent = typical(axis.extent)
        for size in _sizes(extent, room):
            yield {**whole, axis: size}
        if extent > room:
            return
        whole[axis], room = extent, room // extent


def _sizes(extent: int, room: int) -> list[int]:
    """Round sizes, and near each those that cut `extent` evenly or nearly so."""
    sizes = {extent}
    for power in (1 << bit for bit in range(1, min(extent, room).bit_length() + 1)):
        even = -(-extent // -(-extent // power))
        divisor = next(
            (k for k in range(min(power, 512), power // 2, -1) if extent % k == 0), power
        )
        sizes.update((power, power * 3 // 4, even, divisor))
    return sorted(size for size in sizes if 1 < size <= min(extent, room))


def pinned_tile(subject: Subject, runs: tuple[int, int]) -> Tile:
    """The smallest tile whose runs, read and written, reach the given numbers of elements."""
    tile: Tile = {}
    for order, elements in zip((subject.reads, subject.writes), runs, strict=True):
        wanted = -(-elements // subject.lanes)
        for axis in order:
            size = min(wanted, axis.extent) if isinstance(axis.extent, int) else wanted
            tile[axis] = max(tile.get(axis, 1), size)
            wanted = -(-wanted // size)
    return {axis: size for axis, size in tile.items() if size > 1}
