"""A row of a CPU's direct copy that needs no stage: its vectors make cache lines in registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar

from clgen.expr import ANY_INDEX, Int, Substitution, Var, dot, gt, substitute
from clgen.ir import Load, Value, dense_strides, rewrite
from clgen.schedule.cpu.ranges import LINE_BYTES, Range
from clgen.schedule.parts import Let

from .prefetch import loads_ahead
from .rows import Loop, Row, Statement

_LEAST_PART_BYTES = 16


@dataclass(frozen=True)
class RowLines:
    """Each line is stored whole. It holds a vector of `lanes` for each of the `values`.

    The work-item moves both ends of its `range` up to a line of the row that starts at `address`.
    So only the row's own ends are left for the `edge` loop, which runs from `left` to `right`.
    A `first_side` of 1 skips the row's start.
    """

    kind: ClassVar[str] = "lines"
    range: Range
    address: Int
    values: tuple[Value, ...]
    lanes: int
    first_side: Int
    edge: Loop
    lets: tuple[Let, ...]
    ahead: tuple[Load, ...]
    streams: Int


def row_in_lines(
    row: Row, statements: Sequence[Statement], size: Int, passes: Sequence[Var]
) -> RowLines | None:
    """None unless the row's `statements` are one loop that makes one vector at a time.

    A work-item takes `size` steps. Loops over the `passes` around the row read the same lines.
    """
    move, axis = row.move, row.axis
    loop, *others = statements
    if others or not isinstance(loop, Loop) or len(loop.values) > 1:
        return None
    if loop.lanes == 1 or loop.lanes * move.target.width < _LEAST_PART_BYTES:
        return None
    along, steps = loop.range, LINE_BYTES // move.target.width
    shifts = (Substitution({axis: axis + skipped}) for skipped in range(0, steps, loop.lanes))
    ends = Range(Var("left", axis.extent + 1), Var("right", axis.extent + 1))

    lets, turns = _shares(axis, along, size, passes)
    later = lets[-1].variable if lets else axis + size
    return RowLines(
        range=along,
        address=substitute(move.address, {axis: 0}),
        values=tuple(rewrite(loop.values[0], shift) for shift in shifts),
        lanes=loop.lanes,
        first_side=gt(along.start, 0),
        edge=row.loop(ends, loop.addresses, loop.values),
        lets=lets,
        ahead=loads_ahead(loop.values, axis, {axis: later}, steps, turns),
        streams=row.is_large,
    )


def _shares(
    axis: Var, along: Range, size: Int, passes: Sequence[Var]
) -> tuple[tuple[Let, ...], int]:
    """Each turn of the passes prefetches its share of the next piece, which keeps memory busy."""
    extents = {each: each.extent for each in passes if isinstance(each.extent, int)}
    if not extents:
        return (), 1
    turn = dot(extents, dense_strides(list(extents.values())))
    done, turns = Var("done", ANY_INDEX), prod(extents.values())
    ahead = along.start + size + (turn * size + done) // turns
    return (Let(done, axis - along.start), Let(Var("ahead", ANY_INDEX), ahead)), turns
