"""The schedules that are worth a tuner's time."""

import math
from itertools import product

from clgen.ir import Move, Program, typical
from clgen.schedule.gpu.tile.form import Subject
from clgen.schedule.gpu.tile.shape import pinned_cost, pinned_tile
from clgen.spec import Schedule

from .cpu import choice as cpu
from .gpu import registers
from .images.lanes import has_images
from .pins import pinned_target
from .planner import plan
from .targets import WORD_BYTES, Target
from .vectors import halvings, widest, widest_element

_RUN_BYTES = (64, 128, 192, 256, 384, 512, 1024, 2048, 4096)
_GROUP_SIZES = (256, 512, 1024, 128)


def candidates(program: Program, target: Target) -> list[Schedule]:
    """Schedules for the tuner, the more promising first. The planner may refuse some."""
    moves = [move for moves in program.passes for move in moves]
    if not moves:
        return []
    largest = max(moves, key=lambda move: typical(move.size))
    if any(map(has_images, moves)):
        sizes = [size for size in (256, 128, 64, 512, 32) if size <= target.max_work_group]
        return [Schedule(work_group_size=size) for size in sizes]
    if target.is_cpu:
        return cpu.candidates(largest, target, is_alone=len(moves) == 1)
    if target.tiles == "register":
        return registers.candidates(largest, target)

    sizes = [size for size in _GROUP_SIZES if size <= target.max_work_group]
    widths = list(halvings(target.vector_bytes // widest_element(largest)))
    simple = [Schedule(work_group_size=size) for size in sizes]
    simple += (Schedule(vector_width=width) for width in widths[1:])
    direct = [Schedule(family="direct", work_group_size=size) for size in sizes]
    simple.append(Schedule(family="replay"))
    tiles = _tiles(largest, sizes, target)
    default = plan(program, target).variants[0]
    if any(kernel.family == "local_tile" for kernel in default.kernels):
        return simple + direct[:1] + tiles
    return [*simple, Schedule(family="local_tile"), *tiles]


def _tiles(move: Move, sizes: list[int], target: Target) -> list[Schedule]:
    """Tiles that fit, starting with those that are estimated to be fastest."""
    if not move.loads or not move.axes:
        return []
    lanes, widened = widest(move, target.vector_bytes)
    subject, width = Subject.of(widened, lanes), widest_element(move)
    flat = subject.flattened()
    lengths = [size // width for size in _RUN_BYTES]
    distinct = {
        frozenset(pinned_tile(flat, runs).items()): runs for runs in product(lengths, lengths)
    }
    most_per_item = 2 * target.tile_bytes / target.work_group
    costs = {}
    for (tile, runs), size in product(distinct.items(), sizes):
        held = flat.unit_bytes * math.prod(extent for _, extent in tile)
        if 4 * WORD_BYTES * size <= held <= min(target.local_memory * 3 // 4, most_per_item * size):
            pins = Schedule(tile=runs, work_group_size=size)
            costs[pins] = pinned_cost(subject, pinned_target(target, pins), runs)
    return sorted(costs, key=costs.__getitem__)
