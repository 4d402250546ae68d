"""Direct copies and local tiles for a move with symbols: fast options behind host conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clgen.expr import Expr, Int, Symbol, all_of, collect, eq, ge, le, named
from clgen.ir import Load, Move
from clgen.schedule.gpu.tile.form import Subject
from clgen.schedule.gpu.tile.packed import packed_option
from clgen.schedule.gpu.tile.reasons import PINNED, has_fixed_steps, reason_to_tile
from clgen.schedule.gpu.tile.symbolic import runtime_tiles, unaligned_rows
from clgen.schedule.parts import Option, Role
from clgen.schedule.targets import GPU_LINE_BYTES, SECTOR_BYTES, WORD_BYTES, Target
from clgen.schedule.vectors import MAX_LANES, widen, widest, widest_element
from clgen.spec import Schedule

from .whole import whole_option

_LEFT_OVER = "it serves the calls that no faster variant takes"


def runtime_options(move: Move, target: Target, pins: Schedule) -> Iterator[Option]:
    """Ways to run the move, fastest first."""
    if len(move.loads) == 1 and has_fixed_steps(move):
        return _by_offsets(move, target, pins)
    return _by_extents(move, target, pins)


def _by_offsets(move: Move, target: Target, pins: Schedule) -> Iterator[Option]:
    """As for a fixed shape, once for offsets on sector boundaries and once for any."""
    load = move.loads[0]
    sectors = {
        offset: max(SECTOR_BYTES // buffer.width, 1)
        for buffer, address in ((load.buffer, load.address), (move.target, move.address))
        if isinstance(offset := buffer.offset, Symbol) and collect(address).get(())
    }
    for name, multiples in [("aligned", sectors)] * bool(sectors) + [("any_offset", {})]:
        when, known = _assume_multiples(move, multiples)
        lanes, widened = widest(known, target.vector_bytes)
        option = whole_option(widened, lanes, reason_to_tile(widened, lanes, pins), target, pins)
        yield Option(name, all_of(when, option.when), option.parts) if sectors else option


def _by_extents(move: Move, target: Target, pins: Schedule) -> Iterator[Option]:
    width = widest_element(move)
    most = max(min(target.vector_bytes // width, MAX_LANES), 1)

    def vectors(lanes: int, least_bytes: int = 0) -> Iterator[Option]:
        when, widened = widen(move, lanes)
        if least_bytes:
            when = all_of(when, ge(move.axes[-1].extent * width, least_bytes))
        if when != 0:
            parts = whole_option(widened, lanes, None, target, pins).parts
            if lanes > 1 or least_bytes:
                yield Option(f"vector{lanes}", when, parts)
            else:
                yield Option("scalar", when, parts, Role.SINGLE_ELEMENTS)

    def words(least_bytes: int = 0) -> Iterator[Option]:
        if 1 < WORD_BYTES // width < most:
            yield from vectors(WORD_BYTES // width, least_bytes)

    def tiles(subject: Subject) -> Iterator[Option]:
        packed = packed_option(subject, target)
        if subject.keeps_inner:
            if reason != PINNED:
                yield from vectors(most, GPU_LINE_BYTES)
            yield from _aligned_short_rows(move, most, target)
        yield from runtime_tiles(subject, target, can_pack=bool(packed))
        if subject.keeps_inner and width < WORD_BYTES and isinstance(move.value, Load):
            yield from words(2 * GPU_LINE_BYTES)
            yield from unaligned_rows(subject, target, can_pack=bool(packed))
        if packed:
            # Long rows of whole words are copied well enough one element at a time.
            kept = move.axes[-1].extent if subject.keeps_inner and width >= WORD_BYTES else 1
            yield replace(packed, when=all_of(packed.when, le(kept * width, 2 * GPU_LINE_BYTES)))

    reason = reason_to_tile(move, 1, pins) if len(move.loads) == 1 and move.axes else None
    if reason is None:
        yield from vectors(most)
        yield from words()
    elif pins.tile or not (subject := Subject.of(move, 1)).can_transpose:
        runs = pins.tile or (target.work_group, target.work_group)
        yield whole_option(move, 1, reason, target, pins.replace(tile=runs))
    else:
        yield from _because(reason, tiles(subject))
    for option in vectors(1):
        parts = (replace(part, reason=_LEFT_OVER) if reason else part for part in option.parts)
        yield replace(option, parts=tuple(parts))


def _because(reason: str, options: Iterable[Option]) -> Iterator[Option]:
    for option in options:
        parts = (replace(part, reason=part.reason or reason) for part in option.parts)
        yield replace(option, parts=tuple(parts))


def _aligned_short_rows(move: Move, lanes: int, target: Target) -> Iterator[Option]:
    """Tiles of short rows that consist of whole vectors."""
    extent = move.axes[-1].extent
    whole, known = _assume_multiples(move, {extent: lanes} if isinstance(extent, Symbol) else {})
    divides, widened = widen(known, lanes)
    if lanes > 1 and divides != 0 and (subject := Subject.of(widened, lanes)).can_transpose:
        for option in runtime_tiles(subject, target):
            when = all_of(whole, divides, option.when)
            yield Option(f"vector_{option.name}", when, option.parts)


def _assume_multiples(move: Move, factors: dict[Symbol, int]) -> tuple[Int, Move]:
    """The condition that some symbols are multiples of their factors, and the move then."""
    facts: dict[Expr, Int] = {
        symbol: named(f"{symbol.name}_by_{factor}", symbol // factor) * factor
        for symbol, factor in factors.items()
    }
    when = all_of(*(eq(symbol % factor, 0) for symbol, factor in factors.items()))
    return when, move.assume(facts) if facts else move
