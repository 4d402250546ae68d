"""The choice of kernels for CPUs."""

from dataclasses import replace

from clgen.expr import Int, all_of, ge, le, lt, maximum, select
from clgen.ir import Maxima, Move, apparent_stride, bisect, straighten
from clgen.schedule.cpu.copy.direct import direct_part, pace
from clgen.schedule.cpu.copy.rows import MAX_SHUFFLED
from clgen.schedule.cpu.ranges import is_large
from clgen.schedule.cpu.replay.option import replay_option
from clgen.schedule.cpu.transpose.lines import lines_option
from clgen.schedule.cpu.transpose.matrix import Matrix, as_matrix
from clgen.schedule.cpu.transpose.narrow import has_thin_side, is_narrow, narrow_cases
from clgen.schedule.cpu.transpose.shape import MAX_CELL_BYTES, tile_fits
from clgen.schedule.cpu.transpose.tile import block_edge, tile_part
from clgen.schedule.gpu import registers
from clgen.schedule.gpu.direct import one_per_item
from clgen.schedule.parts import Option, Role, combine
from clgen.schedule.targets import Target
from clgen.schedule.vectors import MAX_LANES
from clgen.spec import Schedule

_MAX_PIECES = 8
_LEAST_STAGE_BYTES = 16384

# Working out an element's place in a pattern takes about as long as loops take to begin a row.
# That is if they wait for memory; in the cache they begin rows far more quickly.
_REPEATS_PER_ELEMENT = 2, 16
_LEAST_REPEATS = 16
_REPEATS_TO_BEAT_TILES = 48
_SHORT_CELL_BYTES = 256
_LONG_ROW_BYTES, _PLAIN_ROW_BYTES = 128, 16

_TRANSPOSES = "the input and the output run along different axes"
_REORDERS = "the inner axis stays, but its runs change their order"
_NARROW = "one side is so narrow that shuffling whole vectors beats blocks"
_IN_ORDER = "reading in the output's order uses the cache lines well"
_NO_BLOCKS = "it serves the shapes and addresses that tiles do not fit"


def options(move: Move, target: Target, pins: Schedule, *, is_alone: bool) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call.

    A replayed tile holds so much that only a move that `is_alone` in its program gets one.
    """
    if isinstance(move.target, Maxima):
        return [Option("loops", 1, (one_per_item(move, target),))]
    if move.scatters:
        return [_loops("loops", 1, move, target, pins, "indices in memory say where it writes")]
    found = _cpu_options(move, target, pins, _MAX_PIECES)
    if not is_alone or pins.tile or pins.vector_width or pins.family not in (None, "replay"):
        return found
    if pins.family:
        return [*filter(None, [replay_option(move, target, 0)]), found[-1]]
    return _with_replay(move, target, found)


def candidates(move: Move, target: Target, *, is_alone: bool) -> list[Schedule]:
    """Schedules for the tuner, the more promising first."""
    families = [Schedule(family="direct")]
    if is_alone and replay_option(move, target, 0):
        families.append(Schedule(family="replay"))
    narrower = [Schedule(vector_width=lanes) for lanes in (16, 8, 4)]
    if as_matrix(move) is None:
        return families + narrower
    runs = [(512, 128), (256, 256), (1024, 128), (256, 512), (512, 512), (256, 128), (128, 128)]
    tiles = [(read // move.target.width, written // move.target.width) for read, written in runs]
    fitting = [tile for tile in tiles if tile_fits(tile, move.target.width, target)]
    return [Schedule(family="register_tile", tile=tile) for tile in fitting] + families + narrower


def _cpu_options(move: Move, target: Target, pins: Schedule, pieces: int) -> list[Option]:
    if pins.family == "direct":
        return [_loops("loops", 1, move, target, pins, "the schedule asks for it")]
    matrix = as_matrix(move)
    may_cut = matrix is None and pieces > 1 and _is_scattered(move)
    if may_cut and (halves := bisect(move) or straighten(move)):
        return combine([_cpu_options(half, target, pins, pieces // 2) for half in halves])

    is_pinned = pins.family == "register_tile" or pins.tile is not None
    if matrix and not is_pinned and is_narrow(matrix) == 1:
        return [_loops("loops", 1, move, target, pins, _NARROW)]
    tiles = _tile_option(matrix, target, pins) if matrix else None
    if is_pinned and not tiles:
        return registers.options(move, replace(target, work_group=1), pins)
    found = [tiles] if tiles else []
    if matrix and not is_pinned:
        why = _REORDERS if matrix.kept else _TRANSPOSES
        if lines := lines_option(matrix, target, why):
            found.insert(0, lines)
        found[:0] = [_loops(*case, target, pins, _NARROW) for case in narrow_cases(matrix)]
    if tiles and tiles.when == 1:
        return found
    reason = _NO_BLOCKS if tiles or _is_scattered(move) else _IN_ORDER
    return [*found, _loops("loops", 1, move, target, pins, reason)]


def _with_replay(move: Move, target: Target, found: list[Option]) -> list[Option]:
    """Put the replayed tile before those of the options that it can beat."""
    matrix = as_matrix(move)
    if len(move.axes) < 2 or (matrix and is_narrow(matrix) == 1):
        return found
    if matrix and any(option.role is Role.ANY_TRANSPOSE for option in found):
        least: Int = _REPEATS_TO_BEAT_TILES
        gains = all_of(int(has_thin_side(matrix)), le(matrix.cell_bytes, _SHORT_CELL_BYTES))
    elif len(found[0].parts) > 1:
        least, gains = _REPEATS_TO_BEAT_TILES, 1
    else:
        row = pace(move)
        least = maximum(row * select(is_large(move, target), *_REPEATS_PER_ELEMENT), _LEAST_REPEATS)
        gains = lt(row * move.target.width, _long_row_bytes(move, row))
    replay = replay_option(move, target, least) if gains != 0 else None
    if replay is None:
        return found
    replay = replace(replay, suits=all_of(gains, replay.suits))
    if replay.taken == 0:
        return found
    # Shuffles of narrow sides and lines that are copied whole are faster still.
    copies_lines = matrix and block_edge(matrix) == 1
    faster = [
        option
        for option in found[:-1]
        if option.role is Role.SPECIAL and (copies_lines or option.parts[0].family == "direct")
    ]
    rest = (option for option in found[:-1] if option.role is Role.ANY_TRANSPOSE)
    return [*faster, replay, *rest, found[-1]]


def _long_row_bytes(move: Move, row: Int) -> int:
    """From this length on, the loops' work for each row costs less than a replay's shuffles."""
    is_plain = len(move.axes) == 2 or row != move.axes[-1].extent
    return (_PLAIN_ROW_BYTES if is_plain else _LONG_ROW_BYTES) * (1 if move.is_fixed else 2)


def _loops(name: str, when: Int, move: Move, target: Target, pins: Schedule, reason: str) -> Option:
    return Option(name, when, (direct_part(move, target, pins.vector_width, reason),))


def _is_scattered(move: Move) -> bool:
    """Whether reading in the output's order would use one element of each cache line."""
    if not move.loads or not move.axes or not move.is_fixed:
        return False
    load, inner = move.loads[0], move.axes[-1]
    is_wide = not isinstance(inner.extent, int) or inner.extent > MAX_SHUFFLED
    *others, step = (apparent_stride(move, load.address, axis) for axis in move.axes)
    return is_wide and step > MAX_SHUFFLED and any(0 < other < step for other in others)


def _tile_option(matrix: Matrix, target: Target, pins: Schedule) -> Option | None:
    edge = block_edge(matrix)
    lanes = edge * matrix.cell if edge > 1 else 1
    if matrix.row_step != matrix.cell or target.local_memory < _LEAST_STAGE_BYTES:
        return None
    if matrix.epilogue.has_sides:
        return None
    if (edge == 1 and matrix.epilogue) or lt(pins.vector_width or MAX_LANES, lanes) == 1:
        return None
    when = all_of(ge(matrix.cell, 1), le(matrix.cell_bytes, MAX_CELL_BYTES))
    if when == 0:
        return None
    reason = _REORDERS if matrix.kept else _TRANSPOSES
    return Option(
        "tiles", when, (tile_part(matrix, target, pins.tile, reason),), Role.ANY_TRANSPOSE
    )
