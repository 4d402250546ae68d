"""Tensors as index functions over buffers, pads and concatenations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from clgen.expr import Int, Substitution, Var, all_of, ge, is_op, lt, recombine, variable, walk

from .buffers import Buffer
from .values import Apply, Fill, Function, Value, choose, load


def coordinates(shape: Sequence[Int]) -> tuple[Int, ...]:
    return tuple(variable(f"c{axis}", extent) for axis, extent in enumerate(shape))


@dataclass(frozen=True, eq=False)
class Padded:
    operand: "Node"
    before: tuple[Int, ...]
    after: tuple[Int, ...]
    fill: Fill

    def inside(self, index: Sequence[Int]) -> Int:
        tests: list[Int] = []
        for at, before, after, extent in zip(
            index, self.before, self.after, self.operand.shape, strict=True
        ):
            tests += (before == 0 or ge(at, before), after == 0 or lt(at, before + extent))
        return all_of(*(1 if test is True else test for test in tests))

    def shift(self, index: Sequence[Int]) -> list[Int]:
        return [at - before for at, before in zip(index, self.before, strict=True)]


@dataclass(frozen=True, eq=False)
class Joined:
    """A concatenation; `starts` says where each part begins along `axis`."""

    parts: tuple["Node", ...]
    starts: tuple[Int, ...]
    axis: int
    depth: int
    weight: int

    def narrow(self, index: Sequence[Int], first: int, end: int) -> tuple[int, int]:
        """Shrink the range of parts that `index` can fall in, by halving."""
        while end - first > 1:
            middle = (first + end) // 2
            test = lt(index[self.axis], self.starts[middle])
            if not isinstance(test, int):
                break
            first, end = (first, middle) if test else (middle, end)
        return first, end

    def shift(self, index: Sequence[Int], part: int) -> list[Int]:
        return [at - self.starts[part] if a == self.axis else at for a, at in enumerate(index)]


@dataclass(frozen=True, eq=False)
class Either:
    """Indexed by a condition, a point of `first` for where it holds, and a point of `second`."""

    first: "Node"
    second: "Node"

    def value_at(self, index: Sequence[Int]) -> Value:
        middle = 1 + len(self.first.shape)
        return choose(
            index[0],
            lambda: self.first.value_at(index[1:middle]),
            lambda: self.second.value_at(index[middle:]),
        )


Base: TypeAlias = Buffer | Padded | Joined | Either


@dataclass(frozen=True, eq=False)
class Node:
    """A tensor whose element at `coordinates(shape)` is `base[index]`, after `steps`.

    Each step is a function with its side operands, which have this tensor's shape.
    """

    shape: tuple[Int, ...]
    dtype: str
    base: Base
    index: tuple[Int, ...]
    steps: tuple[tuple[Function, tuple["Node", ...]], ...] = ()

    @classmethod
    def whole(cls, base: Base, shape: Sequence[Int], dtype: str) -> "Node":
        return cls(tuple(shape), dtype, base, coordinates(shape))

    @cached_property
    def is_bent(self) -> bool:
        """Whether the index is more than a linear function."""
        bends = ("div", "mod", "min", "max", "fetch")
        return any(node.variables and is_op(node, *bends) for node in walk(self.index))

    @cached_property
    def depth(self) -> int:
        """A measure of nesting. A bent index counts more, as it multiplies what lies below."""
        own = 4 * self.is_bent
        if isinstance(self.base, Padded):
            return own + 1 + self.base.operand.depth
        if isinstance(self.base, Either):
            return own + 1 + max(self.base.first.depth, self.base.second.depth)
        return own + (self.base.depth if isinstance(self.base, Joined) else 0)

    @cached_property
    def weight(self) -> int:
        """How many loads an element may come from."""
        if isinstance(self.base, Padded):
            return self.base.operand.weight
        if isinstance(self.base, Either):
            return self.base.first.weight + self.base.second.weight
        return self.base.weight if isinstance(self.base, Joined) else 1

    @cached_property
    def work(self) -> int:
        """How many functions an element's value holds at most, those in side operands included."""
        base, inner = self.base, 0
        if isinstance(base, Padded):
            inner = base.operand.work
        elif not isinstance(base, Buffer):
            parts = base.parts if isinstance(base, Joined) else (base.first, base.second)
            inner = max(part.work for part in parts)
        return inner + sum(1 + sum(side.work for side in sides) for _, sides in self.steps)

    def index_at(self, point: Sequence[Int]) -> tuple[Int, ...]:
        pairs = zip(coordinates(self.shape), point, strict=True)
        change = Substitution({c: at for c, at in pairs if isinstance(c, Var) and c != at})
        return tuple(map(change, self.index))

    def value_at(self, point: Sequence[Int]) -> Value:
        base, index = self.base, self.index_at(point)
        value: Value
        if isinstance(base, Buffer):
            value = load(base, recombine(base.address(index)))
        elif isinstance(base, Joined):
            value = _pick(base, index, 0, len(base.parts))
        elif isinstance(base, Either):
            value = base.value_at(index)
        elif 0 in base.operand.shape:
            value = base.fill
        else:
            value = choose(
                base.inside(index),
                lambda: base.operand.value_at(base.shift(index)),
                lambda: base.fill,
            )
        for fn, sides in self.steps:
            value = Apply(fn, (value, *(side.value_at(point) for side in sides)))
        return value


def _pick(base: Joined, index: Sequence[Int], first: int, end: int) -> Value:
    if end - first == 1:
        return base.parts[first].value_at(base.shift(index, first))
    middle = (first + end) // 2
    return choose(
        lt(index[base.axis], base.starts[middle]),
        lambda: _pick(base, index, first, middle),
        lambda: _pick(base, index, middle, end),
    )
