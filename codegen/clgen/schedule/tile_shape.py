"""Choose the extents of a local tile when the shape is fixed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clgen.expr import Int, Var, terms
from clgen.ir import Move, apparent_stride, typical

from .targets import Target
from .tile_grid import input_order

Tile = dict[Var, int]

_SECTOR_BYTES = 32


@dataclass(frozen=True)
class _Stream:
    """How one side of a move lies in memory, in bytes."""

    order: list[Var]
    strides: dict[Var, int]
    offset: int
    unit: int

    def run(self, tile: Tile) -> tuple[float, int]:
        """The mean length of a tile's runs, and the alignment of their starts."""
        length, alignment, in_run = float(self.unit), math.gcd(self.offset, 256), True
        reach = self.unit
        for axis in self.order:
            extent, size, step = typical(axis.extent), tile.get(axis, 1), self.strides[axis]
            count = -(-extent // size)
            in_run = in_run and 0 < step <= reach + _SECTOR_BYTES
            if in_run:
                length *= extent / count
                reach = step * size
            alignment = math.gcd(
                alignment, 0 if in_run and count == 1 else step * (size if in_run else 1)
            )
            in_run = in_run and count == 1
        return length, alignment


def _stream(move: Move, address: Int, order: list[Var], width: int, lanes: int) -> _Stream:
    strides = {axis: apparent_stride(move, address, axis) * width for axis in order}
    return _Stream(order, strides, terms(address).get((), 0) * width, width * lanes)


def ranked_tiles(move: Move, lanes: int, unit_bytes: int, target: Target) -> list[Tile]:
    """Tiles that fit, the most promising first."""
    load = move.loads[0]
    source = _stream(move, load.address, input_order(move), load.buffer.width, lanes)
    sink = _stream(move, move.address, list(reversed(move.axes)), move.target.width, lanes)
    total = typical(move.size)
    aim = min(target.tile_bytes, max(total * unit_bytes // (2 * target.compute_units), 2048))
    room = min(aim * 3 // 2, target.local_memory * 3 // 4, 96 * target.work_group) // unit_bytes
    room = min(room, 32 * target.work_group * max(4 // unit_bytes, 1))

    def cost(tile: Tile) -> float:
        count = math.prod(-(-typical(axis.extent) // tile.get(axis, 1)) for axis in move.axes)
        mean_bytes, size = total * unit_bytes / count, math.prod(tile.values())
        result = 0.06 * max(aim / mean_bytes - 1, 0) + 0.03 * max(size * unit_bytes / aim - 1, 0)
        result += 0.1 * (size * count / total - 1)
        for stream, weight, misfit in ((source, 6, 12), (sink, 8, 30)):
            length, alignment = stream.run(tile)
            result += (
                weight + misfit * (alignment < _SECTOR_BYTES) + 4 * (alignment < 128)
            ) / length
            result += 0.04 * (alignment < 16)
        return result

    tiles = {}
    writes = list(prefixes(sink.order, room))
    for read in prefixes(source.order, room):
        for write in writes:
            tile = {axis: max(read.get(axis, 1), write.get(axis, 1)) for axis in {**read, **write}}
            if math.prod(tile.values()) <= room:
                tiles[frozenset(tile.items())] = tile
    return sorted(tiles.values(), key=cost)


def prefixes(order: Sequence[Var], room: int) -> Iterator[Tile]:
    """Tiles that take some leading axes whole and a part of the next."""
    whole: Tile = {}
    yield {}
    for axis in order:
        extent = typical(axis.extent)
        for size in _sizes(extent, room):
            yield {**whole, axis: size}
        if extent > room:
            return
        whole[axis], room = extent, room // extent


def _sizes(extent: int, room: int) -> list[int]:
    """Powers of two, and near each the sizes that cut `extent` evenly or nearly so."""
    sizes = {extent}
    for power in (1 << bit for bit in range(1, min(extent, room).bit_length() + 1)):
        even = -(-extent // -(-extent // power))
        divisors = [
            size for size in range(power // 2 + 1, min(power, 512) + 1) if extent % size == 0
        ]
        sizes.update((power, even, power * 3 // 4, *divisors[-2:]))
    return sorted(size for size in sizes if 1 < size <= min(extent, room))


def pinned_tile(move: Move, runs: tuple[int, int]) -> Tile:
    """The smallest tile whose runs, read and written, reach the given numbers of units."""
    tile: Tile = {}
    for order, wanted in zip((input_order(move), reversed(move.axes)), runs, strict=True):
        for axis in order:
            size = min(wanted, axis.extent) if isinstance(axis.extent, int) else wanted
            tile[axis] = max(tile.get(axis, 1), size)
            wanted = -(-wanted // size)
    return {axis: size for axis, size in tile.items() if size > 1}
