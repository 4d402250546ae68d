"""The choice of kernels for GPUs that transpose in registers, as Mali does."""

from dataclasses import replace

from clgen.expr import Var, stride
from clgen.ir import Load, Move, apparent_stride, split_epilogue
from clgen.schedule.parts import Option, Role
from clgen.schedule.targets import Target
from clgen.spec import Schedule

from . import choice
from .register_tile import small_tile_part

_TRANSPOSES = "the input and the output run along different axes"
_IN_ORDER = "reading in the output's order uses the cache lines well"
_NO_TILES = "it serves the shapes and addresses that tiles do not fit"


def options(move: Move, target: Target, pins: Schedule) -> list[Option]:
    """Ways to run the move, fastest first. The last serves every call."""
    target, across = replace(target, vector_bytes=16), _input_axis(move)
    is_pinned = pins.family == "register_tile" or pins.tile is not None
    if is_pinned and across is None and len(move.axes) > 1:
        across = move.axes[-2]
    if across and pins.family != "direct" and (is_pinned or _is_wide_transpose(move, across)):
        part = small_tile_part(move, across, target, pins, _TRANSPOSES)
        return [Option("tiles", 1, (part,), Role.ANY_TRANSPOSE)]
    direct = choice.options(move, target, pins.replace(family="direct", tile=None))
    if pins.family == "direct":
        return direct
    reason = _NO_TILES if across else _IN_ORDER
    return [replace(o, parts=tuple(replace(p, reason=reason) for p in o.parts)) for o in direct]


def candidates(move: Move, target: Target) -> list[Schedule]:
    """Schedules for the tuner, the more promising first."""
    sizes = [size for size in (32, 64, 128) if size <= target.max_work_group]
    if _input_axis(move) is None:
        return [Schedule(family="direct", work_group_size=size) for size in sizes]
    return [Schedule(family="direct")] + [
        Schedule(family="register_tile", tile=tile, work_group_size=size)
        for tile in [(4, 4), (8, 4), (4, 8), (8, 8), (2, 2)]
        for size in sizes
    ]


def _input_axis(move: Move) -> Var | None:
    """The axis along which the input is closest, unless that is the output's fastest."""
    if not move.loads:
        return None
    steps = {axis: apparent_stride(move, move.loads[0].address, axis) for axis in move.axes[::-1]}
    closest = min((axis for axis in steps if steps[axis]), key=steps.__getitem__, default=None)
    return None if closest is None or closest == move.axes[-1] else closest


def _is_wide_transpose(move: Move, across: Var) -> bool:
    """Whether the move only reorders one input's axes, and its tiles would be full."""
    load, _ = split_epilogue(move.value)
    if not isinstance(load, Load) or move.guard != 1:
        return False
    steps = [stride(load.address, axis) for axis in move.axes]
    extents = (across.extent, move.axes[-1].extent)
    is_wide = all(not isinstance(extent, int) or extent >= 4 for extent in extents)
    return is_wide and None not in steps and steps[-1] != 0
