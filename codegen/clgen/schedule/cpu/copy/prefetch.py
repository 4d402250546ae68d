"""What a CPU's direct copy prefetches: the box of the next work-item, which this core runs too."""

import math
from collections.abc import Iterable, Mapping

from clgen.expr import Expr, Int, Var, all_of, gt, named, negate, select, stride, substitute
from clgen.ir import Load, Value
from clgen.ir.values import loads
from clgen.schedule.cpu.ranges import LINE_BYTES


def next_box(sizes: Mapping[Var, Int]) -> dict[Expr, Int]:
    """This position one box further on, along the fastest axis that has more than two boxes."""
    later: dict[Expr, Int] = {}
    is_open: Int = 1
    for axis, size in reversed(list(sizes.items())):
        is_long = gt(axis.extent, 2 * size)
        if (step := select(all_of(is_open, is_long), size, 0)) != 0:
            later[axis] = axis + named(f"{axis.name}_ahead", step)
        is_open = all_of(is_open, negate(is_long))
    return later


def loads_ahead(
    values: Iterable[Value], axis: Var, later: Mapping[Expr, Int], steps: int = 0, turns: int = 1
) -> tuple[Load, ...]:
    """A load for each stream that the values read along `axis`, at the `later` position.

    If several `steps` are taken at once, one of `turns` turns prefetches its share of their lines.
    """
    if not later:
        return ()
    lines: list[Load] = []
    for load in (load for value in values for load in loads(value)):
        step, address = stride(load.address, axis), substitute(load.address, later)
        if not isinstance(step, int) or step == 0 or address == load.address:
            continue
        share = max(math.ceil(abs(step) * steps / turns), 1)
        for skipped in range(0, share, LINE_BYTES // load.buffer.width):
            line = Load(load.buffer, address + (skipped if step > 0 else -skipped))
            if not any(_share_a_line(line, other) for other in lines):
                lines.append(line)
    return tuple(lines)


def _share_a_line(a: Load, b: Load) -> bool:
    gap = a.address - b.address
    return a.buffer == b.buffer and isinstance(gap, int) and abs(gap) * a.buffer.width < LINE_BYTES
