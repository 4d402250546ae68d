"""The choice between direct copies and local tiles."""

import math
from collections.abc import Iterator
from dataclasses import replace

from clgen.expr import Expr, Int, Symbol, all_of, eq, ge, named, stride, variables
from clgen.ir import Convert, Move, apparent_stride, bisect, straighten, subvalues, typical
from clgen.spec import Schedule, SpecError

from .direct import direct_parts
from .local_tile import Tiling
from .parts import Option, Part, combine, peel_conversions
from .targets import LINE_BYTES, SECTOR_BYTES, WORD_BYTES, Target
from .tile_form import Subject, TileForm
from .tile_grid import input_order
from .tile_runtime import runtime_tiles
from .tile_shape import Tile, pinned_tile, ranked_forms
from .vectors import MAX_LANES, widen, widest, widest_element

_MAX_PIECES = 16
_MAX_SOURCES = 8
_MAX_HELD_BYTES = 1024
_LONG_RUN_BYTES = 1024

_PINNED = "the schedule asks for it"
_MOVED = "the fastest axes of input and output differ, so a tile lets both be walked in order"
_SHORT = "the runs that input and output share are short or unaligned, and a tile joins them"
_KEPT = "reading in the output's order already uses whole cache lines"


def options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call."""
    if pins.vector_width:
        size = pins.vector_width * widest_element(move)
        if size > 16:
            raise SpecError(
                f"schedule.vector_width: {pins.vector_width} elements are {size} bytes here, but "
                "this family moves at most 16 at a time"
            )
        target = replace(target, vector_bytes=size)
    if move.is_fixed:
        return [Option("fixed", 1, tuple(_fixed_parts(move, target, pins, _MAX_PIECES)))]
    pieces = list(_by_source(move))
    if len(pieces) > 1:
        target = replace(target, large_work_group=0)
        return combine([options(piece, target, pins) for piece in pieces])
    return list(_runtime_options(move, target, pins))


def _by_source(move: Move) -> Iterator[Move]:
    """Cut a move with several sources into boxes that have one each, as far as that goes."""
    halves = bisect(move) if len(move.loads) > 1 else None
    if halves and all(len(half.loads) < len(move.loads) for half in halves):
        for half in halves:
            yield from _by_source(half)
    else:
        yield move


def _reason_to_tile(move: Move, lanes: int, pins: Schedule) -> str | None:
    if not move.loads or move.guard != 1 or pins.family == "direct":
        return None
    if pins.family == "local_tile" or pins.tile:
        return _PINNED
    if len(move.axes) < 2:
        return None
    if len(move.loads) > 1 and _sources_agree(move):
        return _MOVED
    *outer, inner = move.axes
    is_plain = move.is_linear and not move.conditions
    far = SECTOR_BYTES if move.is_fixed else _LONG_RUN_BYTES // 4
    for load in move.loads:
        step, *others = (
            apparent_stride(move, load.address, a) * load.buffer.width for a in (inner, *outer)
        )
        if any(0 < other < step for other in others) and (is_plain or step >= far):
            return _MOVED
        if is_plain and step == lanes * load.buffer.width and input_order(move)[1] != outer[-1]:
            is_short = not move.is_fixed or step * typical(inner.extent) < 2 * LINE_BYTES
            return _SHORT if is_short or step < WORD_BYTES else None
    return None


def _sources_agree(move: Move) -> bool:
    """Whether all sources have long runs along one axis that is not the output's fastest."""
    axis = input_order(move)[0]
    if axis == move.axes[-1] or any(axis in variables(test) for test in move.conditions):
        return False
    return all(
        stride(load.address, axis) == 1 and typical(axis.extent) * load.buffer.width >= LINE_BYTES
        for load in move.loads
    )


def _fixed_parts(move: Move, target: Target, pins: Schedule, pieces: int) -> list[Part]:
    lanes, widened = widest(move, target.vector_bytes)
    reason = _reason_to_tile(widened, lanes, pins)
    halves = None
    if len(move.loads) > 1 and not (reason and _sources_agree(widened)):
        halves = bisect(move)
        is_wide = lanes * widest_element(move) >= target.vector_bytes
        run = min(map(_written_run, halves or ()), default=0)
        helps = run >= SECTOR_BYTES if reason else run >= _LONG_RUN_BYTES and not is_wide
        if halves and not helps and not _diverges(move):
            halves, reason = None, reason if reason == _PINNED else None
    elif reason and pieces > 1 and not move.is_linear:
        halves, pieces = straighten(move), pieces // 2
    if halves:
        target = replace(target, large_work_group=0)
        return [part for half in halves for part in _fixed_parts(half, target, pins, pieces)]
    if reason:
        return [replace(_tile_part(Subject.of(widened, lanes), target, pins), reason=reason)]
    return _direct(widened, lanes, target, pins)


def _diverges(move: Move) -> bool:
    """Whether choosing among the sources element by element would cost too much."""
    choice, _ = peel_conversions(move.value)
    return len(move.loads) > _MAX_SOURCES or any(isinstance(v, Convert) for v in subvalues(choice))


def _written_run(move: Move) -> int:
    """How many contiguous bytes the move writes at a stretch."""
    length = 1
    for axis in reversed(move.axes):
        if stride(move.address, axis) != length:
            break
        length *= typical(axis.extent)
    return length * move.target.width


def _direct(move: Move, lanes: int, target: Target, pins: Schedule) -> list[Part]:
    reason = _PINNED if pins.family == "direct" else _KEPT
    return [replace(part, reason=reason) for part in direct_parts(move, lanes, target)]


def _tile_part(subject: Subject, target: Target, pins: Schedule) -> Part:
    if pins.tile:
        _check_pinned(subject, pinned_tile(subject.flattened(), pins.tile), target)
    for seen, form in ranked_forms(subject, target, pins.tile):
        part = Tiling(seen, form, target).part()
        if part.local_bytes <= target.local_memory:
            return part
    raise _too_large(part.local_bytes, target)


def _check_pinned(subject: Subject, tile: Tile, target: Target) -> None:
    size = subject.unit_bytes * math.prod(tile.values())
    if size > target.local_memory:
        raise _too_large(size, target)
    if size > _MAX_HELD_BYTES * target.work_group:
        raise SpecError(
            f"schedule.tile: a tile of {size:,} bytes is too much for {target.work_group} "
            "work-items; use shorter runs or a larger work_group_size"
        )


def _too_large(size: int, target: Target) -> SpecError:
    return SpecError(
        f"schedule.tile: this tile needs {size:,} bytes of local memory, but the target "
        f"{target.name} has {target.local_memory:,}; use shorter runs"
    )


def _runtime_options(move: Move, target: Target, pins: Schedule) -> Iterator[Option]:
    width = widest_element(move)
    most = max(min(target.vector_bytes // width, MAX_LANES), 1)

    def vectors(lanes: int, least_bytes: int = 0) -> Iterator[Option]:
        when, widened = widen(move, lanes)
        if least_bytes:
            when = all_of(when, ge(move.axes[-1].extent * width, least_bytes))
        if when != 0:
            name = f"vector{lanes}" if lanes > 1 else "scalar"
            yield Option(name, when, tuple(_direct(widened, lanes, target, pins)))

    reason = _reason_to_tile(move, 1, pins) if len(move.loads) == 1 and move.axes else None
    tiles: list[Option] = []
    if reason:
        subject = Subject.of(move, 1)
        if pins.tile or not subject.can_transpose:
            tiles = [_pinned_runtime_tile(subject, target, pins)]
        elif subject.keeps_inner:
            if reason != _PINNED:
                yield from vectors(most, LINE_BYTES)
            tiles = [*_aligned_short_rows(move, most, target), *runtime_tiles(subject, target)]
        else:
            tiles = list(runtime_tiles(subject, target))
    for option in tiles:
        yield replace(
            option, parts=tuple(replace(part, reason=reason or "") for part in option.parts)
        )
    if not reason:
        yield from vectors(most)
    if 1 < WORD_BYTES // width < most:
        yield from vectors(WORD_BYTES // width)
    yield from vectors(1)


def _pinned_runtime_tile(subject: Subject, target: Target, pins: Schedule) -> Option:
    tile = pinned_tile(subject, pins.tile or (target.work_group, target.work_group))
    _check_pinned(subject, tile, target)
    form = TileForm(tile, target.work_group, target.vector_bytes, target.vector_bytes)
    tiling = Tiling(subject, form, target)
    part = tiling.part()
    if part.local_bytes > target.local_memory:
        raise _too_large(part.local_bytes, target)
    return Option("tiles", tiling.when, (part,))


def _aligned_short_rows(move: Move, lanes: int, target: Target) -> Iterator[Option]:
    """Tiles of short rows that consist of whole vectors."""
    extent = move.axes[-1].extent
    facts: dict[Expr, Int] = {}
    if isinstance(extent, Symbol):
        facts[extent] = named("row_vectors", extent // lanes) * lanes
    divides, widened = widen(move.assume(facts), lanes)
    if lanes > 1 and divides != 0 and (subject := Subject.of(widened, lanes)).can_transpose:
        for option in runtime_tiles(subject, target):
            when = all_of(eq(extent % lanes, 0), divides, option.when)
            yield Option(f"vector_{option.name}", when, option.parts)
