"""Local tiles for shapes that come at run time: a few tile forms, of which the host picks one."""

import math
from collections.abc import Iterator

from clgen.expr import Int, Var, all_of, ge, le, log2, lt, named, power_of_two, product, stride
from clgen.ir import Load, Move, dtype_of, flatten
from clgen.spec.dtypes import DTYPES

from .local_tile import Tiling
from .parts import Option, peel_conversions
from .targets import Target
from .tile_grid import Extents, input_order
from .vectors import widest_element


def runtime_tiles(move: Move, target: Target) -> Iterator[Option]:
    """Options for a move with one load whose fastest axes differ, or differ after the first."""
    move, kept, across, along, order = _grouped(move)
    width = DTYPES[dtype_of(peel_conversions(move.value)[0])].size
    capacity = min(target.tile_bytes // width, 2 * target.tile_bytes // widest_element(move))
    grain = max(target.vector_bytes // width, 1)

    def option(name: str, when: Int, tile: Extents, aligned: bool = False) -> Iterator[Option]:
        if when != 0:
            tiling = Tiling(move, 1, tile, target, capacity, aligned, order)
            part = tiling.part()
            yield Option(name, all_of(when, tiling.when), (part,))

    def filling(axis: Var, taken: Int) -> Int:
        """As much of `axis` as fits beside `taken` elements, in whole vectors."""
        most = capacity // grain
        return named(f"{axis.name}_vectors", most // taken, 1, most) * grain

    if kept is not None:
        room = named("room", capacity // grain**2 // kept.extent, 1, capacity)
        side = named("side", power_of_two((log2(room + 1) - 1) // 2), 1, capacity)
        tile = {
            kept: kept.extent,
            across: side * grain,
            along: filling(along, kept.extent * side * grain),
        }
        limit = min(capacity // grain**2, 256 // width)
        yield from option("short_rows", all_of(ge(kept.extent, 1), le(kept.extent, limit)), tile)
        return

    read = 1 << math.isqrt(capacity).bit_length() - 1
    written = capacity // read
    is_wide, is_tall = ge(across.extent, read * 5 // 8), ge(along.extent, written * 5 // 8)
    square: Extents = {across: read, along: written}
    yield from option("aligned", all_of(is_wide, is_tall), square, aligned=True)
    yield from option("unaligned", all_of(is_wide, is_tall), square)

    block = across.extent * along.extent
    batch = next((axis for axis in reversed(move.axes) if axis not in square), None)
    if batch is not None:
        tile = {across: across.extent, along: along.extent, batch: filling(batch, block)}
        yield from option("small_blocks", all_of(ge(block, 1), le(block, capacity // grain)), tile)
    tile = {across: across.extent, along: filling(along, across.extent)}
    is_narrow = all_of(ge(across.extent, 1), lt(across.extent, read * 5 // 8))
    yield from option("narrow_input", is_narrow, tile)
    tile = {along: along.extent, across: filling(across, along.extent)}
    is_short = all_of(ge(along.extent, 1), lt(along.extent, written * 5 // 8))
    yield from option("narrow_output", is_short, tile)


def _grouped(move: Move) -> tuple[Move, Var | None, Var, Var, list[Var]]:
    """Flatten the axes that are contiguous in the input into one, and likewise for the output.

    Returns the move, the fastest axis if both sides share it, those two, and the input's order.
    """
    reads, writes = input_order(move), list(reversed(move.axes))
    kept = reads[0] if reads[0] == writes[0] else None
    skip = 0 if kept is None else 1
    across, along = [reads[skip]], [writes[skip]]
    value, _ = peel_conversions(move.value)

    def grow(group: list[Var], order: list[Var], address: Int, rival: list[Var]) -> bool:
        following = order[skip + len(group) :][:1]
        if (
            not following
            or following[0] in rival
            or any(a in move_conditions for a in (*group, *following))
        ):
            return False
        step = stride(address, group[0])
        if step is None or stride(address, following[0]) != step * product(a.extent for a in group):
            return False
        group += following
        return True

    move_conditions = {axis for axis in move.axes for c in move.conditions if stride(c, axis) != 0}
    growing = isinstance(value, Load) and move.is_linear
    while growing:
        next_read, next_written = reads[skip + len(across) :][:1], writes[skip + len(along) :][:1]
        if next_read == next_written:
            break
        grew = grow(along, writes, move.address, across)
        growing = grow(across, reads, move.loads[0].address, along) or grew
    for group in (across, along):
        move = flatten(move, group[::-1])
    by_name = {axis.name: axis for axis in move.axes}
    order = [by_name[axis.name] for axis in reads if axis.name in by_name]
    return move, kept, by_name[across[0].name], by_name[along[0].name], order
