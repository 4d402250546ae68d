"""The choice between direct copies and local tiles."""

from collections.abc import Iterator

from clgen.expr import all_of, ge, stride, variables
from clgen.ir import Move, apparent_stride, bisect, dtype_of, straighten, typical
from clgen.spec import Schedule, SpecError
from clgen.spec.dtypes import DTYPES

from .direct import direct_parts
from .local_tile import Tiling
from .parts import Option, Part, combine, peel_conversions
from .targets import Target
from .tile_grid import input_order
from .tile_runtime import runtime_tiles
from .tile_shape import pinned_tile, ranked_tiles
from .vectors import MAX_LANES, widen, widest, widest_element

LASTTILE: list[object] = []
_MAX_PIECES = 16
_MAX_CHOICES = 8
_SECTOR_BYTES = 32


def options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call."""
    if move.is_fixed:
        return [Option("fixed", 1, tuple(_fixed_parts(move, target, pins, _MAX_PIECES)))]
    pieces = _pieces(move)
    if len(pieces) > 1:
        return combine([options(piece, target, pins) for piece in pieces])
    return list(_runtime_options(move, target, pins))


def _pieces(move: Move) -> list[Move]:
    """Cut a move with several sources into one for each, if that helps them."""
    if len(move.loads) > 1 and (halves := bisect(move)):
        if all(len(half.loads) < len(move.loads) for half in halves):
            return [piece for half in halves for piece in _pieces(half)]
    return [move]


def _fixed_parts(move: Move, target: Target, pins: Schedule, pieces: int) -> list[Part]:
    lanes, widened = widest(move, target.vector_bytes)
    tiled = pins.family == "local_tile" or (
        pins.family is None and wants_tile(widened, lanes, target)
    )
    if halves := _worth_cutting(move, widened, lanes, tiled, pieces, target):
        if len(move.loads) <= 1:
            pieces //= 2
        return [part for half in halves for part in _fixed_parts(half, target, pins, pieces)]
    if tiled and widened.loads and move.guard == 1:
        return [tile_part(widened, lanes, target, pins)]
    return direct_parts(widened, lanes, target)


def _worth_cutting(
    move: Move, widened: Move, lanes: int, tiled: bool, pieces: int, target: Target
) -> list[Move] | None:
    if target.knob("cut", 0) and pieces > 1 and move.conditions:
        return bisect(move)
    if len(move.loads) > 1:
        if tiled and _sources_agree(widened):
            return None
        full = lanes * widest_element(move) >= target.vector_bytes
        converts = len({type(x) for x in _leaves(move)}) > 1
        halves = bisect(move)
        if halves and (
            tiled
            or converts
            or len(move.loads) > _MAX_CHOICES
            or (not full and all(map(_is_long, halves)))
        ):
            return halves
        return None
    if tiled and pieces > 1 and not move.is_linear:
        return straighten(move)
    return None


def _leaves(move: Move) -> list[object]:
    from clgen.ir import Convert, Select

    def leaves(value):  # type: ignore
        if isinstance(value, Select):
            return leaves(value.if_true) + leaves(value.if_false)
        return [value if isinstance(value, Convert) else 0]

    return leaves(peel_conversions(move.value)[0])  # type: ignore


def _is_long(move: Move) -> bool:
    """Whether the move writes long contiguous runs."""
    length = 1
    for axis in reversed(move.axes):
        if stride(move.address, axis) != length:
            break
        length *= typical(axis.extent)
    return length * move.target.width >= 1024


def _sources_agree(move: Move) -> bool:
    """Whether one axis is the fastest of every source, and no condition depends on it."""
    fastest = input_order(move)[0]
    if any(fastest in variables(condition) for condition in move.conditions):
        return False
    return all(
        0 < apparent_stride(move, load.address, fastest) * load.buffer.width <= 16
        for load in move.loads
    )


def wants_tile(move: Move, lanes: int, target: Target) -> bool:
    """Whether reading in the output's order would waste much of each cache line."""
    if len(move.axes) < 2 or not move.loads:
        return False
    inner, outer = move.axes[-1], move.axes[:-1]
    if len(move.loads) > 1 and input_order(move)[0] != inner and _sources_agree(move):
        return bool(target.knob("tile_multi", 1))
    for load in move.loads:
        width = load.buffer.width
        step = apparent_stride(move, load.address, inner) * width
        others = [s for axis in outer if (s := apparent_stride(move, load.address, axis) * width)]
        if not others or step == 0:
            continue
        is_plain = move.is_linear and not move.conditions
        if min(others) < step and (is_plain or step >= _SECTOR_BYTES):
            return True
        run = step * typical(inner.extent)
        if (
            is_plain
            and step == lanes * width
            and move.is_fixed
            and input_order(move)[1] != outer[-1]
        ):
            if run < target.knob("short", 256) or (
                step < 4 and run < target.knob("short_odd", 1 << 30)
            ):
                return True
    return False


def tile_part(move: Move, lanes: int, target: Target, pins: Schedule) -> Part:
    unit_bytes = lanes * DTYPES[dtype_of(peel_conversions(move.value)[0])].size
    if target.knob("pick", 0):
        import random

        tiles = ranked_tiles(move, lanes, unit_bytes, target)
        r = random.Random(target.knob("pick", 0))
        tiles = tiles[int(r.random() ** 3 * len(tiles) / 3) :]
    elif pins.tile:
        tiles = [pinned_tile(move, (-(-pins.tile[0] // lanes), -(-pins.tile[1] // lanes)))]
    else:
        tiles = ranked_tiles(move, lanes, unit_bytes, target)[target.knob("rank", 0) :]
    for tile in tiles:
        part = Tiling(move, lanes, tile, target).part()
        if part.local_bytes <= target.local_memory:
            LASTTILE[:] = [{a.name: n for a, n in tile.items()}]
            return part
    raise SpecError(
        f"schedule.tile: this tile needs {part.local_bytes:,} bytes of local memory, but the "
        f"target {target.name} has {target.local_memory:,}; use shorter runs"
    )


def _runtime_options(move: Move, target: Target, pins: Schedule) -> Iterator[Option]:
    width = widest_element(move)
    most = max(min(target.vector_bytes // width, MAX_LANES), 1)
    can_tile = len(move.axes) > 1 and len(move.loads) == 1 and move.guard == 1
    can_tile = can_tile and pins.family != "direct"
    order = input_order(move) if can_tile else []
    moves_inner = can_tile and order[0] != move.axes[-1]
    keeps_inner = can_tile and not moves_inner and len(order) > 2 and order[1] != move.axes[-2]
    keeps_inner = keeps_inner and move.is_linear and not move.conditions

    def vectors(lanes: int, least_bytes: int = 0) -> Iterator[Option]:
        when, widened = widen(move, lanes)
        if least_bytes:
            when = all_of(when, ge(move.axes[-1].extent * width, least_bytes))
        if when != 0:
            name = f"vector{lanes}" if lanes > 1 else "scalar"
            yield Option(name, when, tuple(direct_parts(widened, lanes, target)))

    if pins.tile and can_tile:
        tiling = Tiling(move, 1, pinned_tile(move, pins.tile), target)
        part = tiling.part()
        yield Option("pinned", tiling.when, (part,))
    elif moves_inner and (
        pins.family == "local_tile"
        or (move.is_linear and not move.conditions)
        or wants_tile(move, 1, target)
    ):
        yield from runtime_tiles(move, target)
    elif keeps_inner:
        yield from vectors(most, 64)
        yield from runtime_tiles(move, target)
    else:
        yield from vectors(most)
    if 1 < 4 // width < most:
        yield from vectors(4 // width)
    yield from vectors(1)
