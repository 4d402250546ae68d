"""The direct family on a CPU: one work-item loops over a box of the output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clgen.expr import (
    ANY_INDEX,
    Int,
    Var,
    ceil_div,
    high,
    maximum,
    minimum,
    product,
    stride,
    substitute,
)
from clgen.ir import Move, apparent_stride
from clgen.ir.values import loads
from clgen.schedule.cpu.ranges import LINE_BYTES, Range, Scope, is_large
from clgen.schedule.parts import Digits, Let, Part
from clgen.schedule.targets import Target
from clgen.schedule.vectors import widest_element

from .prefetch import next_box
from .row_lines import RowLines, row_in_lines
from .rows import Branch, Copy, Loop, Row, Statement

_BOX_BYTES = 8192
_LEAST_STAGED_BYTES = 1024
_MAX_UNROLLED = 16
_NARROW_BYTES = 32
_MAX_RUNTIME_LOOPS = 3
# With a scattered source, a box touches no more lines than the first-level cache holds.
_SCATTERED_RUN = 128


@dataclass(frozen=True)
class Stage:
    """The inner `loops` fill the stage with the `size` bytes that belong at `address`."""

    loops: tuple[tuple[Var, Range], ...]
    address: Int
    size: Int
    capacity: int
    streams: Int


@dataclass(frozen=True)
class Nest:
    """`loops`, outermost first, around the statements that run along `axis`."""

    origin: Digits
    lets: tuple[Let, ...]
    loops: tuple[tuple[Var, Range], ...]
    axis: Var
    statements: tuple[Statement | RowLines, ...]
    stage: Stage | None


def direct_part(move: Move, target: Target, lanes: int | None, reason: str) -> Part:
    """Schedule any move. `lanes` limits the elements per vector."""
    if not move.axes:
        move = Move((Var("i0", 1),), move.target, move.address, move.value, move.guard)
    axis = _row_axis(move)
    outer = move.axes[: move.axes.index(axis) + 1]
    sizes = _box(move, outer)

    scope, numbers, ranges = Scope(), [], {}
    for each in outer:
        if each == axis or sizes[each] != 1:
            number, ranges[each] = scope.piece(each.name, each.extent, sizes[each])
            numbers.append(number)
        else:
            numbers.append(each)
    origin = Digits.of(Var("group", ANY_INDEX), numbers[::-1])
    lanes, large, later = lanes or LINE_BYTES, is_large(move, target), next_box(sizes)
    row = Row(move, axis, lanes, large, later)
    statements = row.statements(ranges[axis])
    stage = None
    if target.stages_copies and large != 0 and not _streams(statements):
        stage = _stage(move, axis, ranges, large)
    lines = None
    if stage and not stage.loops:
        passes = [each for each in _near_axes(move, axis)[::-1] if sizes[each] == each.extent]
        lines = row_in_lines(row, statements, sizes[axis], passes)
        stage = None if lines else stage
    if stage:
        staged = replace(move, address=move.address - stage.address)
        statements = Row(staged, axis, lanes, large, later, is_staged=True).statements(ranges[axis])
    inside = {axis, *dict(stage.loops if stage else ())}
    loops = tuple(loop for loop in ranges.items() if loop[0] not in inside)
    body = Nest(origin, tuple(scope.lets), loops, axis, (lines,) if lines else statements, stage)
    summary = "loops inside each work-item"
    if len(outer) < len(move.axes):
        summary += ", with the narrow axes unrolled"
    if stage or lines:
        summary += ", staged" if stage else ", writing whole cache lines"
    return Part("direct", "cpu/direct", move, body, origin.count, 1, summary, 0, reason)


def pace(move: Move) -> Int:
    """How many elements the loops move for each address that they work out in full."""
    axis = _row_axis(move)
    statements = Row(move, axis, LINE_BYTES, 0, {}).statements(Range(0, axis.extent))
    is_vectorised = any(
        isinstance(each, Copy) or (each.lanes > 1 and any(map(loads, each.values)))
        for each in _leaves(statements)
    )
    return product(a.extent for a in move.axes[move.axes.index(axis) :]) if is_vectorised else 1


def _leaves(statements: Sequence[Statement]) -> Iterator[Copy | Loop]:
    for each in statements:
        if isinstance(each, Branch):
            yield from _leaves((*each.if_true, *each.if_false))
        elif isinstance(each, Copy | Loop):
            yield each


def _streams(statements: Sequence[Statement]) -> bool:
    """Whether long runs go past the cache as they are."""
    return any(isinstance(each, Copy) and each.streams != 0 for each in _leaves(statements))


def _stage(move: Move, row: Var, ranges: dict[Var, Range], streams: Int) -> Stage | None:
    """Stage the box's longest runs in the output, so that they can be written past the cache."""
    starts: dict[Var, Int] = {}
    size: Int = 1
    for axis in reversed(move.axes):
        is_narrow = move.axes.index(axis) > move.axes.index(row)
        along = Range(0, axis.extent) if is_narrow else ranges.get(axis)
        if along is None or stride(move.address, axis) != product(a.extent for a in starts):
            break
        starts[axis], size = along.start, size * (along.end - along.start)
        # Without near axes, a box takes more of an axis only if it has all of the faster ones.
        is_whole = along == Range(0, axis.extent)
        if not is_whole and (move.is_fixed or _near_axes(move, row)):
            break
    has_long_runs = high(size) * move.target.width >= _LEAST_STAGED_BYTES
    may_have_gaps = not move.is_fixed and not move.target.is_dense
    if move.guard != 1 or row not in starts or not has_long_runs or may_have_gaps:
        return None
    loops = tuple(loop for loop in ranges.items() if loop[0] in starts and loop[0] != row)
    address, width = substitute(move.address, starts), move.target.width
    return Stage(loops, address, size * width, _BOX_BYTES // width, streams)


def _row_axis(move: Move) -> Var:
    """The axis of the innermost loop. Those after it are too narrow to be worth a loop."""
    points = 1
    for axis in reversed(move.axes[1:]):
        if not isinstance(axis.extent, int) or move.guard != 1:
            return axis
        is_run = all(stride(load.address, axis) == 1 for load in move.loads) and len(move.loads) < 2
        if is_run and points == 1 and axis.extent * move.target.width >= _NARROW_BYTES // 2:
            return axis
        points *= axis.extent
        if points >= _MAX_UNROLLED:
            return axis
    return move.axes[0]


def _box(move: Move, axes: tuple[Var, ...]) -> dict[Var, Int]:
    """How many positions of each axis one work-item takes.

    Axes along which the source stays within a cache line come first, so that it is fetched once.
    """
    room: Int = _BOX_BYTES // widest_element(move)
    for narrow in move.axes[len(axes) :]:
        room //= narrow.extent
    sizes: dict[Var, Int] = dict.fromkeys(axes, 1)
    near = _near_axes(move, axes[-1])
    far = [axis for axis in reversed(axes) if axis not in near]
    most: dict[Var, int] = {axis: LINE_BYTES // max(_source_step(move, axis), 4) for axis in near}
    if near and _source_step(move, axes[-1]) >= LINE_BYTES:
        most[axes[-1]] = _SCATTERED_RUN
    for axis in [*near, *far[: len(far) if move.is_fixed else _MAX_RUNTIME_LOOPS]]:
        limit = minimum(room, most[axis]) if axis in most else room
        sizes[axis] = _size(axis.extent, limit)
        room = maximum(room // maximum(sizes[axis], 1), 1)
    for axis in near:
        sizes[axis] = _size(axis.extent, sizes[axis] * room)
        room = 1
    return sizes


def _near_axes(move: Move, row: Var) -> list[Var]:
    slower = move.axes[: move.axes.index(row)]
    return [axis for axis in reversed(slower) if _source_step(move, axis) < LINE_BYTES][:2]


def _size(extent: Int, most: Int) -> Int:
    """Up to `most` positions. A part of a long axis is a whole number of cache lines."""
    if not isinstance(extent, int) or not isinstance(most, int):
        return minimum(extent, most)
    if most >= extent:
        return extent
    unit = LINE_BYTES if most > 4 * LINE_BYTES else 1
    return ceil_div(extent, ceil_div(extent, most // unit * unit) * unit) * unit


def _source_step(move: Move, axis: Var) -> int:
    """How many bytes the sources move per step along `axis`; at least a line if that is unknown."""
    steps = [
        apparent_stride(move, load.address, axis) * load.buffer.width
        if stride(load.address, axis) is None or isinstance(stride(load.address, axis), int)
        else LINE_BYTES
        for load in move.loads
    ]
    return max(steps, default=LINE_BYTES)
