"""The choice of kernels for targets that transpose in registers."""

import math
from collections.abc import Iterator
from dataclasses import replace

from clgen.expr import Int, Var, all_of, ge, le, lt
from clgen.ir import Move, apparent_stride, bisect, straighten
from clgen.spec import Schedule, SpecError

from . import gpu
from .cpu_direct import direct_part
from .cpu_matrix import Matrix, as_matrix
from .cpu_ranges import LINE_BYTES, is_large
from .cpu_rows import MAX_SHUFFLED
from .cpu_tile import direct_sizes, staged_sizes, tile_part, writes_whole_lines
from .parts import Option, combine
from .register_tile import small_tile_part
from .targets import Target
from .vectors import MAX_LANES, halvings, widest_element

_MAX_PIECES = 8
# More rows than this at once are more than the hardware prefetcher follows.
_MAX_EDGE = 32
_MAX_STAGED_CELL_BYTES = 512
_MAX_CELL_BYTES = 16384
_SMALL_MATRIX_BYTES = 2048
# Whole lines can be written in any order, so the input's runs get most of the axes.
_INPUT_WEIGHT = 16

_TRANSPOSES = "the input and the output run along different axes"
_REORDERS = "the inner axis stays, but its runs change their order"
_IN_ORDER = "reading in the output's order uses the cache lines well"
_NO_BLOCKS = "it serves the shapes and addresses that square blocks do not fit"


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
    width = move.target.width
    runs = [(2048, 4096), (1024, 4096), (8192, 1024), (512, 512), (4096, 256), (256, 16384)]
    panels = [(read // width, written // width) for read, written in runs]
    return [Schedule(family="register_tile", tile=panel) for panel in panels] + direct + narrower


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
            return [Option("tiles", 1, (small_tile_part(move, across, target, pins, _TRANSPOSES),))]
    return gpu.options(move, target, pins.model_copy(update={"family": "direct", "tile": None}))


def _cpu_options(move: Move, target: Target, pins: Schedule, pieces: int) -> list[Option]:
    is_pinned = pins.family == "register_tile" or pins.tile is not None
    matrix = None if pins.family == "direct" else as_matrix(move)
    may_cut = matrix is None and pins.family != "direct" and pieces > 1 and _is_scattered(move)
    if may_cut and (halves := bisect(move) or straighten(move)):
        return combine([_cpu_options(half, target, pins, pieces // 2) for half in halves])

    found = list(_tile_options(matrix, target, pins, is_pinned)) if matrix else []
    if is_pinned and not found:
        return _spread_options(move, replace(target, work_group=1, vector_bytes=16), pins)
    reason = _NO_BLOCKS if found or _is_scattered(move) else _IN_ORDER
    if pins.family == "direct":
        reason = "the schedule asks for it"
    part = direct_part(move, target, pins.vector_width, reason)
    return [*found, Option("loops", 1, (part,))]


def _is_scattered(move: Move) -> bool:
    """Whether reading in the output's order would use one element of each cache line."""
    if _input_axis(move) is None or not move.is_fixed:
        return False
    load, inner = move.loads[0], move.axes[-1]
    is_wide = not isinstance(inner.extent, int) or inner.extent > MAX_SHUFFLED
    return is_wide and apparent_stride(move, load.address, inner) > MAX_SHUFFLED


def _tile_options(
    matrix: Matrix, target: Target, pins: Schedule, is_pinned: bool
) -> Iterator[Option]:
    move, cell_bytes = matrix.move, matrix.cell_bytes
    if not is_pinned and _is_narrow(matrix):
        return
    panel = _pinned_panel(matrix, pins)
    edge = _edge(matrix, pins, panel)
    if edge == 1 and matrix.conversions:
        return
    reason = _REORDERS if matrix.kept else _TRANSPOSES
    large = is_large(move, target)

    def fits(matrix: Matrix) -> Int:
        tests = ge(matrix.rows, edge), ge(matrix.columns, edge), le(cell_bytes, _MAX_CELL_BYTES)
        return all_of(*tests)

    def unstaged(name: str, matrix: Matrix, when: Int, streams: Int) -> Option:
        sizes = direct_sizes(matrix, edge, streams, target, panel)
        return Option(name, all_of(when, fits(matrix)), (tile_part(matrix, sizes, reason),))

    for_lines = as_matrix(move, _INPUT_WEIGHT)
    assert for_lines is not None
    lines = all_of(large, writes_whole_lines(for_lines, edge))
    if lines != 0:
        yield unstaged("lines", for_lines, lines, 1)

    is_short = le(cell_bytes, _MAX_STAGED_CELL_BYTES)
    is_small = le(matrix.rows * matrix.columns * cell_bytes, _SMALL_MATRIX_BYTES)
    may_stage = large != 0 and is_short != 0 and is_small != 1 and matrix.row_step == matrix.cell
    if may_stage and (sizes := staged_sizes(matrix, edge, target, panel)):
        yield Option("tiles", all_of(is_short, fits(matrix)), (tile_part(matrix, sizes, reason),))
        if is_short == 1:
            return
    yield unstaged("runs" if edge == 1 else "tiles", matrix, 1, 0 if is_short == 1 else large)


def _is_narrow(matrix: Matrix) -> bool:
    """Whether one side is so short that shuffling whole vectors beats square blocks."""
    if matrix.kept:
        return False
    return any(lt(extent, MAX_SHUFFLED + 1) == 1 for extent in (matrix.rows, matrix.columns))


def _pinned_panel(matrix: Matrix, pins: Schedule) -> tuple[int, int] | None:
    if pins.tile is None:
        return None
    cell = matrix.cell if isinstance(matrix.cell, int) else 1
    read, written = (-(-length // cell) for length in pins.tile)
    if read > 8192:
        raise SpecError("schedule.tile: a register tile reads runs of at most 8192 elements")
    return read, written


def _edge(matrix: Matrix, pins: Schedule, panel: tuple[int, int] | None) -> int:
    """The side of the square blocks, in cells; 1 if cells must be copied one by one."""
    cell, size = matrix.cell, matrix.cell_bytes
    if not isinstance(cell, int) or size not in (1, 2, 4, 8):
        return 1
    if matrix.column_step != cell or matrix.row_step != cell:
        return 1
    most = min(LINE_BYTES // (cell * widest_element(matrix.move)), _MAX_EDGE)
    if matrix.conversions:
        most = min(most, MAX_LANES // cell)
    if pins.vector_width:
        most = min(most, pins.vector_width // cell)
    limits = [extent for extent in (matrix.rows, matrix.columns) if isinstance(extent, int)]
    edge = next(halvings(min([most, *limits])))
    edge = math.gcd(edge, *panel or ())
    return edge if edge * cell * matrix.move.target.width >= 4 else 1
