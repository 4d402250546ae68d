"""The choice of kernels for targets that transpose in registers."""

from dataclasses import replace

from clgen.expr import Int, Var, all_of, ge, le, lt
from clgen.ir import Move, apparent_stride, bisect, straighten
from clgen.schedule.cpu.copy.direct import direct_part
from clgen.schedule.cpu.copy.rows import MAX_SHUFFLED
from clgen.schedule.cpu.transpose.lines import lines_option
from clgen.schedule.cpu.transpose.matrix import Matrix, as_matrix
from clgen.schedule.cpu.transpose.narrow import is_narrow, narrow_cases
from clgen.schedule.cpu.transpose.shape import MAX_CELL_BYTES, tile_fits
from clgen.schedule.cpu.transpose.shifted import shifted_option
from clgen.schedule.cpu.transpose.tile import block_edge, tile_part
from clgen.schedule.gpu import choice as gpu
from clgen.schedule.gpu.register_tile import small_tile_part
from clgen.schedule.parts import Option, Role, combine
from clgen.schedule.targets import Target
from clgen.schedule.vectors import MAX_LANES
from clgen.spec import Schedule

_MAX_PIECES = 8
_LEAST_STAGE_BYTES = 16384

_TRANSPOSES = "the input and the output run along different axes"
_REORDERS = "the inner axis stays, but its runs change their order"
_NARROW = "one side is so narrow that shuffling whole vectors beats blocks"
_IN_ORDER = "reading in the output's order uses the cache lines well"
_NO_BLOCKS = "it serves the shapes and addresses that tiles do not fit"


def options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call."""
    if not target.is_cpu or pins.work_group_size not in (None, 1):
        return _spread_options(move, replace(target, vector_bytes=16), pins)
    return _cpu_options(move, target, pins, _MAX_PIECES)


def candidates(move: Move, target: Target) -> list[Schedule]:
    """Schedules for the tuner, the more promising first."""
    direct = [Schedule(family="direct")]
    if not target.is_cpu:
        sizes = [size for size in (32, 64, 128) if size <= target.max_work_group]
        if _input_axis(move) is None:
            return [Schedule(family="direct", work_group_size=size) for size in sizes]
        tiles = [(4, 4), (8, 4), (4, 8), (8, 8), (2, 2)]
        return direct + [
            Schedule(family="register_tile", tile=tile, work_group_size=size)
            for tile in tiles
            for size in sizes
        ]
    narrower = [Schedule(vector_width=lanes) for lanes in (16, 8, 4)]
    if as_matrix(move) is None:
        return narrower
    runs = [(512, 128), (256, 256), (1024, 128), (256, 512), (512, 512), (256, 128), (128, 128)]
    tiles = [(read // move.target.width, written // move.target.width) for read, written in runs]
    fitting = [tile for tile in tiles if tile_fits(tile, move.target.width, target)]
    return [Schedule(family="register_tile", tile=tile) for tile in fitting] + direct + narrower


def _input_axis(move: Move) -> Var | None:
    """The axis along which the input is closest, unless that is the output's fastest."""
    if not move.loads:
        return None
    steps = {axis: apparent_stride(move, move.loads[0].address, axis) for axis in move.axes[::-1]}
    closest = min((axis for axis in steps if steps[axis]), key=steps.__getitem__, default=None)
    return None if closest is None or closest == move.axes[-1] else closest


def _spread_options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Options with real work-groups, in which each work-item moves little."""
    across = _input_axis(move)
    is_pinned = pins.family == "register_tile" or pins.tile is not None
    if is_pinned and across is None and len(move.axes) > 1:
        across = move.axes[-2]
    if across and pins.family != "direct":
        extents = (across.extent, move.axes[-1].extent)
        is_wide = all(not isinstance(extent, int) or extent >= 4 for extent in extents)
        if is_pinned or (is_wide and as_matrix(move)):
            return [
                Option(
                    "tiles",
                    1,
                    (small_tile_part(move, across, target, pins, _TRANSPOSES),),
                    Role.ANY_TRANSPOSE,
                )
            ]
    direct = gpu.options(move, target, pins.replace(family="direct", tile=None))
    if pins.family == "direct":
        return direct
    reason = _NO_BLOCKS if across else _IN_ORDER
    return [replace(o, parts=tuple(replace(p, reason=reason) for p in o.parts)) for o in direct]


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
        return _spread_options(move, replace(target, work_group=1, vector_bytes=16), pins)
    found = [tiles] if tiles else []
    if matrix and not is_pinned:
        why = _REORDERS if matrix.kept else _TRANSPOSES
        found[:0] = filter(None, (f(matrix, target, why) for f in (lines_option, shifted_option)))
        found[:0] = [_loops(*case, target, pins, _NARROW) for case in narrow_cases(matrix)]
    if tiles and tiles.when == 1:
        return found
    reason = _NO_BLOCKS if tiles or _is_scattered(move) else _IN_ORDER
    return [*found, _loops("loops", 1, move, target, pins, reason)]


def _loops(name: str, when: Int, move: Move, target: Target, pins: Schedule, reason: str) -> Option:
    return Option(name, when, (direct_part(move, target, pins.vector_width, reason),))


def _is_scattered(move: Move) -> bool:
    """Whether reading in the output's order would use one element of each cache line."""
    if _input_axis(move) is None or not move.is_fixed:
        return False
    load, inner = move.loads[0], move.axes[-1]
    is_wide = not isinstance(inner.extent, int) or inner.extent > MAX_SHUFFLED
    return is_wide and apparent_stride(move, load.address, inner) > MAX_SHUFFLED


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
