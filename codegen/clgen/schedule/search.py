"""The schedules that are worth a tuner's time."""

import math
from itertools import product

from clgen.ir import Move, Program, typical
from clgen.spec import Schedule

from . import registers
from .planner import plan
from .targets import WORD_BYTES, Target
from .vectors import halvings, widest_element

_RUN_BYTES = (64, 128, 192, 256, 384, 512, 1024, 2048)
_GROUP_SIZES = (256, 512, 128)


def candidates(program: Program, target: Target) -> list[Schedule]:
    """Schedules for the tuner, the more promising first. The planner may refuse some."""
    moves = [move for moves in program.passes for move in moves]
    if not moves:
        return []
    largest = max(moves, key=lambda move: typical(move.size))
    if target.tiles == "register":
        return registers.candidates(largest, target)

    sizes = [size for size in _GROUP_SIZES if size <= target.max_work_group]
    widths = list(halvings(target.vector_bytes // widest_element(largest)))
    simple = [Schedule(work_group_size=size) for size in sizes]
    simple += (Schedule(vector_width=width) for width in widths[1:])
    direct = [Schedule(family="direct", work_group_size=size) for size in sizes]
    tiles = _tiles(largest, sizes, target)
    default = plan(program, target).variants[0]
    if any(kernel.family == "local_tile" for kernel in default.kernels):
        return simple + direct[:1] + tiles
    return [*simple, Schedule(family="local_tile"), *tiles]


def _tiles(move: Move, sizes: list[int], target: Target) -> list[Schedule]:
    """Tiles that fit, starting with square ones that give each work-item a usual load."""
    width = widest_element(move)
    usual = target.tile_bytes / target.work_group
    ranked = []
    for read, written, size in product(_RUN_BYTES, _RUN_BYTES, sizes):
        held = read * written // width
        if 4 * WORD_BYTES * size <= held <= min(target.local_memory * 3 // 4, 2 * usual * size):
            oddness = abs(math.log2(read / written)) + abs(math.log2(held / size / usual))
            ranked.append((oddness, (read // width, written // width), size))
    ranked.sort(key=lambda entry: entry[0])
    return [Schedule(tile=tile, work_group_size=size) for _, tile, size in ranked]
