"""The register tile family on a GPU: each work-item turns small boxes in its registers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from clgen.expr import (
    Int,
    Var,
    all_of,
    ceil_div,
    exact_div,
    le,
    log2,
    lt,
    minimum,
    named,
    power_of_two,
    variable,
)
from clgen.ir import Move, Value
from clgen.schedule.parts import Digits, Let, Part
from clgen.schedule.targets import Target

from .register_shape import Box, choose_patch
from .register_vectors import Vectors, vectors_of


@dataclass(frozen=True)
class SmallTile:
    """A box that `is_whole` moves as `vectors`, and any other by elements, over `ranges`."""

    item: Let
    in_range: Int
    digits: Digits
    turns: tuple[Var, ...]
    has_box: Int
    numbers: tuple[Let, ...]
    is_whole: Int
    vectors: Vectors | None
    ranges: tuple[tuple[Var, Int, Int], ...]
    """Loops with no fixed start, which Mesa would unroll at the cost of most of the registers."""
    guard: Int
    address: Int
    value: Value


@dataclass(frozen=True)
class _Grid:
    """How work-items and their turns find their boxes. Neighbours share cache lines."""

    digits: list[Int]
    turns: tuple[Var, ...]
    lets: tuple[Let, ...]
    has_box: Int
    numbers: dict[Var, Int]


def small_tile_part(
    move: Move,
    box: Box,
    target: Target,
    reason: str,
    trusted: tuple[int, int] = (1, 1),
    *,
    keeps_rows: bool = False,
) -> Part:
    """See `vectors_of` for `trusted`. With `keeps_rows`, the box also has all of the inner axis."""
    if keeps_rows:
        turns = dict.fromkeys(box, 2 if move.target.width == 1 else 1)
        grid = _grid(move.axes[:-1], box, dict.fromkeys(box, 4), turns)
    else:
        grid = _grid(move.axes, box, *choose_patch(move, box, target.core.line_bytes))
    corner = {axis: grid.numbers.get(axis, 0) * box.get(axis, 1) for axis in move.axes}
    ranges = [
        (axis, corner[axis], minimum(corner[axis] + box[axis], axis.extent))
        for axis in move.axes
        if axis in box
    ]
    ranges += [(move.axes[-1], 0, move.axes[-1].extent)] * keeps_rows
    ragged = [axis for axis in box if exact_div(axis.extent, box[axis]) is None]
    vectors = None if keeps_rows else vectors_of(move, box, corner, trusted)
    fits = (le(corner[axis] + box[axis], axis.extent) for axis in ragged)

    size, count = target.work_group, Digits.of(0, grid.digits).count
    groups = ceil_div(count, size)
    item = Var("item", groups * size)
    body = SmallTile(
        item=Let(item, Var("group", groups) * size + Var("lid", size)),
        in_range=1 if exact_div(count, size) is not None else lt(item, count),
        digits=Digits.of(item, grid.digits),
        turns=grid.turns,
        has_box=grid.has_box,
        numbers=grid.lets,
        is_whole=all_of(*fits, vectors.inside) if vectors else 0,
        vectors=vectors,
        ranges=tuple(ranges),
        guard=move.guard,
        address=move.address,
        value=move.value,
    )
    summary = (
        f"a {'x'.join(str(box.get(axis, 'row')) for axis, _, _ in ranges) or 1} tile per work-item"
    )
    if grid.turns:
        summary += f", in {math.prod(int(str(turn.extent)) for turn in grid.turns)} turns"
    used = [*vectors.reads, *(write.vector for write in vectors.writes)] if vectors else []
    return Part(
        "register_tile",
        "gpu/register_tile",
        move,
        body,
        groups,
        size,
        summary,
        reason=reason,
        lanes=max((vector.lanes for vector in used), default=1),
    )


def _grid(axes: Sequence[Var], box: Box, items: Box, turns: Box) -> _Grid:
    near: list[Int] = []
    far: list[Int] = []
    loops, lets, tests = [], [], []
    numbers: dict[Var, Int] = {}
    for axis in reversed(axes):
        count = ceil_div(axis.extent, box.get(axis, 1))
        numbers[axis] = number = variable(axis.name + "_tile" * (axis in box), count)
        if axis not in items or not isinstance(number, Var):
            far.append(number)
            continue
        most, span = items[axis], items[axis] * turns[axis]
        # Along an axis that turns out short, fewer work-items stand side by side.
        width = named(f"{axis.name}_items", power_of_two(log2(minimum(count, most))), 1, most)
        lane, turn = (
            variable(f"{axis.name}_item", width),
            variable(f"{axis.name}_turn", turns[axis]),
        )
        patch = variable(f"{axis.name}_patch", ceil_div(count, span))
        near.append(lane)
        far.append(patch)
        loops += [turn] if isinstance(turn, Var) else []
        lets.append(Let(number, patch * span + turn * most + lane))
        if exact_div(count, span) is None:
            tests.append(lt(lets[-1].value, count))
    return _Grid([*near, *far], tuple(loops), tuple(lets), all_of(*tests), numbers)
