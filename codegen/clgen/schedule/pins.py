"""A spec's `schedule`: checking it and applying it."""

from collections.abc import Sequence
from dataclasses import replace

from clgen.spec import Schedule, SpecError

from .parts import Option
from .targets import Target
from .vectors import MAX_LANES

NAIVE = Schedule(family="direct", vector_width=1)
"""One element per work-item: the baseline that benchmarks compare with."""

_NO_REPLAY = (
    "since it needs one result, made of up to 8 sources that are converted alike, "
    "in work-groups of 32 or more on a GPU, and with elements of up to 4 bytes on a CPU"
)


def pinned_target(target: Target, pins: Schedule) -> Target:
    """The target with the pinned sizes as its preferences."""
    size, width = pins.work_group_size, pins.vector_width
    if size is not None and size > target.max_work_group:
        raise SpecError(
            f"schedule.work_group_size: {size} is more than the {target.max_work_group} "
            f"that the target {target.name} allows"
        )
    if width is not None and width not in (1, 2, 4, 8, 16):
        raise SpecError(f"schedule.vector_width: {width} is not one of 1, 2, 4, 8 and 16")
    if pins.tile and pins.family in ("direct", "replay"):
        raise SpecError(
            f"schedule.tile: the {pins.family} family has no tile to pin; leave out one of the two"
        )
    return replace(target, work_group=size, large_work_group=0) if size else target


def uses_registers(target: Target, pins: Schedule) -> bool:
    """Whether the families for CPUs and Mali serve, and not those for desktop GPUs."""
    if pins.family == "replay":
        return target.is_cpu
    if pins.family in ("register_tile", "local_tile"):
        return pins.family == "register_tile"
    return target.tiles == "register"


def may_replay(target: Target, pins: Schedule) -> bool:
    if pins.family:
        return pins.family == "replay"
    return target.tiles == "local" and not pins.tile and not pins.vector_width


def check_honoured(pins: Schedule, options: Sequence[Option]) -> None:
    parts = [part for option in options for part in option.parts]
    if parts and pins.family and all(part.family != pins.family for part in parts):
        cause = _NO_REPLAY if pins.family == "replay" else "which has nothing to tile"
        raise SpecError(
            f"schedule.family: {pins.family} cannot run this spec, {cause}; "
            "use direct or leave the family out"
        )
    widths = [MAX_LANES if part.lanes is None else part.lanes for part in parts]
    if pins.vector_width and (widest := max(widths, default=MAX_LANES)) < pins.vector_width:
        raise SpecError(
            f"schedule.vector_width: this spec's shapes, strides and types allow at most {widest} "
            f"at a time, not {pins.vector_width}; use that or leave the width out"
        )
