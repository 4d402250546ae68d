"""The innermost loop of a CPU copy, cut where its conditions change so that it moves vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import ClassVar, TypeAlias

from clgen.expr import (
    ANY_INDEX,
    Expr,
    Int,
    Op,
    Substitution,
    Var,
    all_of,
    ceil_div,
    conjuncts,
    ge,
    is_nonnegative,
    is_op,
    le,
    lt,
    maximum,
    minimum,
    negate,
    stride,
    substitute,
    variables,
    walk,
)
from clgen.ir import (
    Load,
    Move,
    Select,
    Value,
    dtype_of,
    rewrite,
    split_epilogue,
    subvalues,
)
from clgen.schedule.cpu.ranges import LINE_BYTES, Range, Scope
from clgen.schedule.parts import Let
from clgen.schedule.vectors import MAX_LANES, halvings
from clgen.spec.dtypes import DTYPES

from .prefetch import loads_ahead

MAX_SHUFFLED = 8
"""The most vectors that one gather reads or one interleaving store writes."""
# Beyond this many sources, loops are left plain: the code would take too long to build.
_MAX_VECTOR_LOADS = 16
_MAX_FOLDS = 3
# A shorter run has too many partial cache lines to gain from going past the cache.
_STREAM_BYTES = 4096


@dataclass(frozen=True)
class Copy:
    """A run of `size` bytes that is contiguous on both sides."""

    kind: ClassVar[str] = "copy"
    address: Int
    load: Load
    size: Int
    streams: Int
    ahead: Load
    fetches: Int
    """Whether the run at `ahead` is prefetched."""


@dataclass(frozen=True)
class Loop:
    """Each step stores `values` at `addresses`. If `fits` holds, it takes `lanes` steps at once."""

    kind: ClassVar[str] = "loop"
    range: Range
    addresses: tuple[Int, ...]
    values: tuple[Value, ...]
    guard: Int = 1
    lanes: int = 1
    fits: Int = 0
    position: Int = 0
    """Where a vector starts: the last one overlaps the one before it."""
    ahead: tuple[Load, ...] = ()
    """What a step prefetches."""

    @property
    def would_scatter(self) -> bool:
        """Whether a compiler could vectorise the loop only with gather and scatter instructions."""
        return len(self.values) > MAX_SHUFFLED


@dataclass(frozen=True)
class Branch:
    kind: ClassVar[str] = "branch"
    condition: Int
    if_true: tuple["Statement", ...]
    if_false: tuple["Statement", ...]


@dataclass(frozen=True)
class Bounds:
    kind: ClassVar[str] = "bounds"
    lets: tuple[Let, ...]


Statement: TypeAlias = Copy | Loop | Branch | Bounds


class Row:
    """Statements that run a move along `axis`, with the later axes written out point by point.

    Short runs prefetch what is read at the `later` position, and so do loops that fill a stage.
    """

    def __init__(
        self,
        move: Move,
        axis: Var,
        most_lanes: int,
        is_large: Int,
        later: Mapping[Expr, Int],
        *,
        is_staged: bool = False,
    ) -> None:
        self.move, self.axis, self.is_large, self._later = move, axis, is_large, later
        self._is_staged = is_staged
        self._most_lanes = most_lanes if len(move.loads) <= _MAX_VECTOR_LOADS else 1
        self._numbers = count(1)

    def statements(self, along: Range) -> tuple[Statement, ...]:
        move = self.move
        points: list[dict[Var, Int]] = [{}]
        for axis in move.axes[move.axes.index(self.axis) + 1 :]:
            assert isinstance(axis.extent, int)
            points = [{**point, axis: k} for point in points for k in range(axis.extent)]
        if len(points) > 1:
            addresses = tuple(substitute(move.address, point) for point in points)
            values = tuple(rewrite(move.value, Substitution(point)) for point in points)
            return (self.loop(along, addresses, values),)
        if self.axis in variables(move.guard):
            return (Loop(along, (move.address,), (move.value,), move.guard),)
        statements = self._cut(move.value, along, _MAX_FOLDS if len(move.loads) == 1 else 0)
        return statements if move.guard == 1 else (Branch(move.guard, statements, ()),)

    def _cut(self, value: Value, along: Range, folds: int) -> tuple[Statement, ...]:
        if le(along.end, along.start) == 1:
            return ()
        choice, epilogue = split_epilogue(value)
        if folds and isinstance(choice, Load) and (unfolded := self._unfolded(choice)):
            choice, folds = unfolded, folds - 1
        if not isinstance(choice, Select) or not (found := self._interval(choice.condition)):
            return (self._leaf(value, along),)
        inside, outside = epilogue.around(choice.if_true), epilogue.around(choice.if_false)

        condition, starts, ends = found
        scope, number, limit = Scope(), next(self._numbers), self.axis.extent + 1
        start, end = along.start, along.end
        if starts:
            start = scope.let(f"begin{number}", minimum(maximum(start, *starts), end), limit)
        if ends:
            end = scope.let(f"end{number}", maximum(minimum(end, *ends), start), limit)
        statements = (
            *([Bounds(tuple(scope.lets))] if scope.lets else []),
            *self._cut(outside, Range(along.start, start), folds),
            *self._cut(inside, Range(start, end), folds),
            *self._cut(outside, Range(end, along.end), folds),
        )
        if condition == 1:
            return statements
        return (Branch(condition, statements, self._cut(outside, along, folds)),)

    def _interval(self, condition: Int) -> tuple[Int, list[Int], list[Int]] | None:
        """A condition as a part that ignores the axis, lower bounds and upper bounds."""
        others, starts, ends = [], [], []
        for test in conjuncts(condition):
            if self.axis not in variables(test):
                others.append(test)
                continue
            if not isinstance(test, Op) or test.kind != "nonnegative":
                return None
            step = stride(test.args[0], self.axis)
            if not isinstance(step, int):
                return None
            rest = test.args[0] - step * self.axis
            if step > 0:
                starts.append(ceil_div(-rest, step))
            else:
                ends.append(rest // -step + 1)
        return all_of(*others), starts, ends

    def _unfolded(self, load: Load) -> Select | None:
        """A load whose address reflects, clamps or wraps along the axis, as a choice of two."""
        axis = self.axis
        for node in walk([load.address]):
            if not is_op(node, "min", "max", "mod") or axis not in node.variables:
                continue
            steps = [stride(operand, axis) for operand in node.args]
            if len(steps) != 2 or not all(isinstance(step, int) for step in steps):
                continue
            first, second = node.args
            if is_op(node, "min", "max"):
                condition = le(first, second) if is_op(node, "min") else ge(first, second)
            elif steps == [1, 0] and is_nonnegative(second - axis.extent):
                unwrapped = (first - axis) % second + axis
                condition, first, second = lt(unwrapped, second), unwrapped, unwrapped - second
            else:
                continue
            sides = (Load(load.buffer, _replaced(load.address, node, x)) for x in (first, second))
            return Select(condition, *sides)
        return None

    def _leaf(self, value: Value, along: Range) -> Statement:
        axis, address = self.axis, self.move.address
        length = along.end - along.start
        is_run = isinstance(value, Load) and stride(value.address, axis) == 1
        if is_run and stride(address, axis) == 1 and self._most_lanes > MAX_LANES and length != 1:
            assert isinstance(value, Load)
            width, start = value.buffer.width, {axis: along.start}
            longest = length if isinstance(length, int) else axis.extent
            is_long = all_of(int(not self._is_staged), ge(longest * width, _STREAM_BYTES))
            source = Load(value.buffer, substitute(value.address, start))
            ahead = Load(source.buffer, substitute(source.address, self._later))
            # Beside a cheap address, even the test would slow the short rows of a small call.
            is_worth = ahead != source and (self.move.is_fixed or not self.move.is_linear)
            fetches = all_of(self.is_large, negate(is_long), int(is_worth))
            streams = all_of(self.is_large, is_long)
            return Copy(substitute(address, start), source, length * width, streams, ahead, fetches)
        return self.loop(along, (address,), (value,))

    def loop(self, along: Range, addresses: tuple[Int, ...], values: tuple[Value, ...]) -> Loop:
        axis, length = self.axis, along.end - along.start
        ahead = loads_ahead(values, axis, self._later) if self._is_staged else ()
        plain = Loop(along, addresses, values, ahead=ahead)
        is_dense = all(address - addresses[0] == k for k, address in enumerate(addresses))
        if not is_dense or stride(addresses[0], axis) != len(values) or len(values) > MAX_SHUFFLED:
            return plain
        parts = [part for value in values for part in subvalues(value)]
        steps = set()
        for part in parts:
            if isinstance(part, Select) and axis in variables(part.condition):
                return plain
            if isinstance(part, Load):
                step = stride(part.address, axis)
                if not isinstance(step, int) or abs(step) > min(MAX_SHUFFLED, 16 // len(values)):
                    return plain
                steps.add(step)
        widest = max(DTYPES[dtype_of(part)].size for part in parts)
        if widest > 4 and (len(values) > 1 or steps - {1}):
            return plain
        longest = length if isinstance(length, int) else axis.extent
        most = min(self._most_lanes, MAX_LANES, LINE_BYTES // widest)
        lanes = next(halvings(min(most, longest) if isinstance(longest, int) else most))
        if lanes == 1:
            return plain
        position: Int = Var("next", ANY_INDEX)
        if not isinstance(length, int) or length % lanes:
            position = minimum(position, along.end - lanes)
        fits = ge(length, lanes)
        return replace(plain, lanes=lanes, fits=fits, position=position)


def _replaced(x: Int, node: Expr, value: Int) -> Int:
    replacements: dict[Expr, Int] = {node: value}
    return substitute(x, replacements)
