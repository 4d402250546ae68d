"""Choose a local tile when the shape is fixed."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from clgen.expr import Var
from clgen.schedule.targets import WORD_BYTES, Target
from clgen.schedule.vectors import halvings

from .cost import TileCost
from .form import ORDERS, Subject, TileForm

Tile = dict[Var, int]

_SHORTLIST = 24
_SMALLEST_BYTES = 1024


def ranked_forms(
    subject: Subject, target: Target, runs: tuple[int, int] | None
) -> list[tuple[Subject, TileForm]]:
    """Ways to tile the subject, with the given `runs` if any, the most promising first."""
    flat = subject.flattened()
    scored = [
        (cost, -form.load_bytes - form.store_bytes, seen, form)
        for seen in ([flat] if runs or flat.move.axes == subject.move.axes else [subject, flat])
        for cost, form in _priced_forms(seen, target, runs)
    ]
    return [(seen, form) for *_, seen, form in sorted(scored, key=lambda entry: entry[:2])]


def pinned_cost(subject: Subject, target: Target, runs: tuple[int, int]) -> float:
    """The estimated time of the best form with these `runs`."""
    return min(cost for cost, _ in _priced_forms(subject.flattened(), target, runs))


def _priced_forms(
    subject: Subject, target: Target, runs: tuple[int, int] | None
) -> Iterator[tuple[float, TileForm]]:
    """Every form of the tiles that do best in a usual form."""
    cost, widest = TileCost(subject, target), target.vector_bytes
    sizes = [size for size in halvings(target.large_work_group) if size > target.work_group]
    sizes = sorted([target.work_group, *sizes])
    stores = sorted({widest, min(widest, WORD_BYTES)})
    loads = stores if subject.unit_bytes == WORD_BYTES else [widest]

    def usual_cost(tile: Tile) -> float:
        cut = cost.cut(tile, may_overlap=True)
        size = next((size for size in sizes if cut.held <= 2 * widest * size), sizes[-1])
        return cost.total(cut, cost.memory(cut, "turns"), TileForm(tile, size, widest, widest))

    tiles = [pinned_tile(subject, runs)] if runs else _tiles(subject, target)
    for tile in heapq.nsmallest(_SHORTLIST, tiles, key=usual_cost):
        for overlap in (True, False):
            cut = cost.cut(tile, may_overlap=overlap)
            order = min(ORDERS, key=partial(cost.memory, cut))
            memory = cost.memory(cut, order)
            for size, load, store in product(sizes, loads, stores):
                form = TileForm(tile, size, load, store, overlap, order)
                yield cost.total(cut, memory, form), form
            if not cut.overlap:
                break


def _tiles(subject: Subject, target: Target) -> list[Tile]:
    """Tiles that join a run of the input with a run of the output, and are worth a work-group."""
    most_bytes = min(target.tile_room, target.local_memory * 3 // 4, 128 * target.work_group)
    room = max(most_bytes // subject.unit_bytes, 1)
    extents = subject.likely_extents
    least = min(_SMALLEST_BYTES // subject.unit_bytes, math.prod(extents.values()) // 4, room // 4)
    tiles = {}
    writes = list(_prefixes(subject.writes, extents, room))
    for read in _prefixes(subject.reads, extents, room):
        for write in writes:
            tile = {**read, **{axis: max(size, read.get(axis, 1)) for axis, size in write.items()}}
            if least <= math.prod(tile.values()) <= room:
                tiles[frozenset(tile.items())] = tile
    return list(tiles.values()) or [{}]


def _prefixes(order: Sequence[Var], extents: Tile, room: int) -> Iterator[Tile]:
    """Tiles that take some leading axes whole and a part of the next."""
    whole: Tile = {}
    for axis in order:
        extent = extents[axis]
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
