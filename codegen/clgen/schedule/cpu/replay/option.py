"""A move as replayed tiles on a CPU, and the calls that this suits."""

from dataclasses import dataclass

from clgen.expr import Int, Var, ceil_div, ge, minimum, product, stride
from clgen.ir import Apply, Epilogue, Fill, Load, Move, Value, lookups, split_epilogue, subvalues
from clgen.schedule.cpu.ranges import LINE_BYTES, count, is_large
from clgen.schedule.limits import fits_32_bits
from clgen.schedule.parts import Option, Part
from clgen.schedule.targets import Target
from clgen.schedule.vectors import widest_element

from .tiling import MOST_RUNS, Tiling

_MOST_SOURCES = 8
_WIDEST_BYTES = 4
_KEY_BITS = 31
# The kernel subtracts one address from another.
_INDEX_LIMIT = 1 << 30
_LEAST_PIECE_BYTES = 16
# More work-items even out the load, but each works out its own patterns.
_MOST_WAVES = 8
_AMPLE_TILES = 512
_REASON = "the move has short or scattered runs, so its shuffles are worked out once and reused"


@dataclass(frozen=True)
class Axis:
    variable: Var
    extent: Int
    size: Int
    count: Int
    rank: Int


@dataclass(frozen=True)
class Replay:
    """A work-item takes `share` of the `tiles`. The `epilogue` finishes `lanes` at a time.

    Blocks transpose cells of `cell` elements.
    """

    axes: tuple[Axis, ...]
    tiles: Int
    share: Int
    tests: tuple[Int, ...]
    value: Value
    loads: tuple[Load, ...]
    cell: int
    has_fill: bool
    epilogue: Epilogue
    lanes: int
    capacity: int
    most_runs: int
    streams: Int


def replay_option(move: Move, target: Target, least_repeats: Int) -> Option | None:
    """None if the move does more than pick elements and convert them all alike.

    It suits the calls in which a pattern serves at least `least_repeats` tiles.
    """
    value, epilogue = split_epilogue(move.value)
    loads = tuple(dict.fromkeys(move.loads))
    if not (move.axes and move.guard == 1 and 0 < len(loads) <= _MOST_SOURCES):
        return None
    if loads[0].buffer.width > _WIDEST_BYTES or lookups(move.expressions):
        return None
    if epilogue.has_sides or any(isinstance(part, Apply) for part in subvalues(value)):
        return None
    tiling = Tiling(move)
    if len(tiling.tests) > _KEY_BITS:
        return None

    tiles, units = count("tiles", product(tiling.counts.values())), target.compute_units
    waves = count("waves", minimum(tiles // (units * _AMPLE_TILES), _MOST_WAVES))
    share = count("share", ceil_div(tiles, waves * units))
    width = loads[0].buffer.width
    body = Replay(
        axes=tuple(
            Axis(a, a.extent, tiling.sizes[a], tiling.counts[a], tiling.ranks[a]) for a in move.axes
        ),
        tiles=tiles,
        share=share,
        tests=tuple(tiling.tests),
        value=value,
        loads=loads,
        cell=_cell(move),
        has_fill=any(isinstance(part, Fill) for part in subvalues(value)),
        epilogue=epilogue,
        lanes=min(_LEAST_PIECE_BYTES // width, LINE_BYTES // widest_element(move)),
        capacity=tiling.capacity,
        most_runs=MOST_RUNS,
        streams=is_large(move, target),
    )
    summary = "held shuffles"
    if isinstance(repeats := minimum(tiling.repeats, share), int):
        summary += f", each for about {repeats} tiles of {product(tiling.sizes.values())} elements"
    part = Part("replay", "cpu/replay", move, body, ceil_div(tiles, share), 1, summary, 0, _REASON)
    suits, in_range = ge(repeats, least_repeats), fits_32_bits([move], _INDEX_LIMIT)
    return Option("replay", ge(move.size, 1), (part,), suits=suits, in_range=in_range)


def _cell(move: Move) -> int:
    """How many elements stay together, if they make a word that a block can transpose."""
    axis = move.axes[-1]
    if not isinstance(axis.extent, int) or any(stride(x.address, axis) != 1 for x in move.loads):
        return 1
    return axis.extent if axis.extent * move.loads[0].buffer.width in (2, 4, 8) else 1
