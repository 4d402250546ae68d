"""The primitives that ops lower to, composed as they are added."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from clgen.expr import Expr, Int, named, product, recombine, terms, total
from clgen.spec.errors import SpecError

from .buffers import Buffer
from .lookups import Maxima, Ramp, Table, lookup
from .moves import Move, Program, Requirement
from .nodes import Either, Joined, Node, Padded, coordinates
from .passes import Passes, is_scattered, move_into
from .reindex import regular_steps, reshaped, unflatten
from .values import Conversion, Function, Scalar, fill, stored_bytes

# Past these, a tensor is written to scratch memory, which keeps planning linear in the ops.
_MAX_INDEX_SIZE = 300
_MAX_SUMMED = 16
_MAX_DEPTH = 16
_MAX_NESTED_WEIGHT = 64
_MAX_STEPS = 12
_MAX_WORK = 32
_MAX_FORMULA_DEPTH = 60

_TOO_INVOLVED = "the ops before it are too involved to fold into one index expression"
_CLASH = "two transposes clash across a reshape, so one pass would read single scattered elements"
_INDICES = "indices must lie in memory"
_WINNERS = "it notes the last update of each slice, in case an index comes twice"

IndexFunction = Callable[[Sequence[Int]], Sequence[Int]]


class Update(NamedTuple):
    """Where `guard` holds, `values` go to `place`. Both are in terms of the values' coordinates."""

    values: Node
    place: Sequence[Int]
    guard: Int = 1


class Graph:
    """Builds a `Program`. Arguments are taken to be valid: the ops check them."""

    def __init__(self) -> None:
        self._passes = Passes()

    def input(self, buffer: Buffer) -> Node:
        self._passes.inputs.append(buffer)
        return Node.whole(buffer, buffer.shape, buffer.dtype)

    def output(self, x: Node, buffer: Buffer) -> None:
        self._passes.outputs.append((x, buffer))

    def output_in_place(self, x: Node, name: str, update: Update) -> None:
        """An output in the buffer of the input `x`, of which only `update` is written."""
        assert isinstance(x.base, Buffer)
        buffer = replace(x.base, name=name)
        self.output(x, buffer)
        is_empty = 0 in x.shape or 0 in update.values.shape or update.guard == 0
        moves = [] if is_empty else [move_into(update.values, buffer, update.place, update.guard)]
        self._passes.outputs_in_place[name] = x.base.name, moves

    def finish(self, symbols: dict[str, str], requires: list[Requirement]) -> Program:
        return replace(self._passes.program(), symbols=symbols, requires=requires)

    def view(self, x: Node, shape: Sequence[Int], index: IndexFunction) -> Node:
        """The tensor whose element at `point` is `x[index(point)]`."""
        shape = _checked(shape)
        if 0 in shape or 0 in x.shape:
            return _empty(shape, x.dtype)
        point = index(coordinates(shape))
        result = _seen_through(x, shape, point)
        size = sum(at.size for at in result.index if isinstance(at, Expr) and at.variables)
        if x.is_bent and result.is_bent and size > _MAX_INDEX_SIZE:
            return _seen_through(self._passes.store(x, _TOO_INVOLVED), shape, point)
        return result

    def reshape(self, x: Node, shape: Sequence[Int]) -> Node:
        return self.view(x, shape, lambda point: reshaped(point, shape, x.shape))

    def permute(self, x: Node, perm: Sequence[int]) -> Node:
        def permuted(operand: Node) -> Node:
            shape = [x.shape[axis] for axis in perm]
            return self.view(operand, shape, lambda p: [p[perm.index(a)] for a in range(len(p))])

        result = permuted(x)
        if result.is_bent and is_scattered(result) and not is_scattered(x):
            return permuted(self._passes.store(x, _CLASH))
        return result

    def slice(
        self,
        x: Node,
        begins: Sequence[Int],
        sizes: Sequence[Int],
        steps: Sequence[Int] | None = None,
    ) -> Node:
        moves = list(zip(begins, steps or [1] * len(sizes), strict=True))
        return self.view(
            x, sizes, lambda p: [b + at * s for at, (b, s) in zip(p, moves, strict=True)]
        )

    def pad(self, x: Node, paddings: Sequence[Sequence[Int]], value: Scalar) -> Node:
        before, after = (tuple(pair[side] for pair in paddings) for side in (0, 1))
        if all(amount == 0 for amount in before + after):
            return x
        shape = _checked([total(sizes) for sizes in zip(before, x.shape, after, strict=True)])
        return Node.whole(
            Padded(self._nestable(x), before, after, fill(x.dtype, value)), shape, x.dtype
        )

    def concat(self, parts: Sequence[Node], axis: int) -> Node:
        first = parts[0]
        parts = [part for part in parts if part.shape[axis] != 0]
        *offsets, extent = _running_totals([part.shape[axis] for part in parts])
        shape = _checked([*first.shape[:axis], extent, *first.shape[axis + 1 :]])
        if 0 in shape:
            return _empty(shape, first.dtype)
        if len(parts) == 1 and parts[0].shape == shape:
            return parts[0]
        if not isinstance(parts[0].base, Either) and (digits := regular_steps(parts)):
            return _folded(parts[0], shape, axis, digits)
        return Node.whole(self._join(parts, offsets, axis), shape, first.dtype)

    def convert(self, x: Node, conversion: Conversion) -> Node:
        return x if conversion == Conversion(x.dtype, x.dtype) else self.apply(conversion, x)

    def apply(self, fn: Function, x: Node, *sides: Node) -> Node:
        """`fn` of each element of `x` and of the side operands, which have the shape of `x`."""
        if 0 in x.shape:
            return _empty(x.shape, fn.dtype)
        if len(x.steps) >= _MAX_STEPS or (sides and x.work > _MAX_WORK):
            x = self._passes.store(x, _TOO_INVOLVED)
        sides = tuple(
            self._passes.store(side, _TOO_INVOLVED)
            if 2 * side.work > _MAX_WORK or side.weight > _MAX_WORK
            else side
            for side in sides
        )
        return replace(x, dtype=fn.dtype, steps=(*x.steps, (fn, sides)))

    def filled(self, shape: Sequence[Int], dtype: str, value: Scalar) -> Node:
        return _empty(shape, dtype, value)

    def table(self, dtype: str, numbers: Sequence[float]) -> Node:
        table = Table.of(dtype, [stored_bytes(dtype, number) for number in numbers])
        return Node.whole(table, table.shape, dtype)

    def counting(
        self, shape: Sequence[Int], dtype: str, number: Callable[[Sequence[Int]], Int]
    ) -> Node:
        """The tensor whose element at `point` is `number(point)`."""
        return Node(tuple(shape), dtype, Ramp.of(dtype), (number(coordinates(shape)),))

    def index(
        self, indices: Node, point: Sequence[Int], shift: Int, most: Int, *, strict: bool = False
    ) -> Int:
        """`indices[point]` for use as a coordinate, as `Lookup` defines it."""
        if 0 in indices.shape:
            return 0
        if indices.steps or not isinstance(indices.base, Buffer):
            indices = self._passes.store(indices, _INDICES)
        buffer = indices.base
        assert isinstance(buffer, Buffer)
        address = recombine(buffer.address(indices.index_at(point)))
        return lookup(buffer, address, shift, most, strict=strict)

    def either(self, condition: Int, first: Node, at: Sequence[Int], second: Node) -> Node:
        """`second`, but `first[at]` where `condition` holds. Both are in its coordinates."""
        if 0 in first.shape or 0 in second.shape or condition == 0:
            return second
        base = Either(*(self._nestable(x, _MAX_NESTED_WEIGHT) for x in (first, second)))
        return Node(second.shape, second.dtype, base, (condition, *at, *coordinates(second.shape)))

    def winners(self, slots: Int, count: Int, slot: Callable[[Int], Int], *, whole: bool) -> Node:
        """For each slot, 1 more than the last number below `count` that has it, or else 0.

        Unless it is `whole`, the slots that no number has are left undefined.
        """
        place = [slot(coordinates([count])[0])]
        numbers = self.counting([count], "int32", lambda at: at[0] + 1)
        zeros = _empty([slots if whole else count], "int32")

        def write(buffer: Buffer) -> list[Move]:
            clear = move_into(zeros, buffer, None if whole else place)
            return [clear, move_into(numbers, Maxima(**vars(buffer)), place)]

        return self._passes.scratch([slots], "int32", write, _WINNERS)

    def _join(self, operands: Sequence[Node], offsets: Sequence[Int], axis: int) -> Joined:
        parts: list[Node] = []
        starts: list[Int] = []
        depth = weight = 0
        for operand, offset in zip(operands, offsets, strict=True):
            inner = operand.base
            if _is_whole_join(operand, axis) and weight + operand.weight <= 64 * _MAX_NESTED_WEIGHT:
                assert isinstance(inner, Joined)
                parts += inner.parts
                starts += (start + offset for start in inner.starts) if offset else inner.starts
                depth = max(depth, inner.depth)
            else:
                operand = self._nestable(operand, _MAX_NESTED_WEIGHT)
                parts.append(operand)
                starts.append(offset)
                depth = max(depth, operand.depth + 1)
            weight += operand.weight
        return Joined(tuple(parts), tuple(starts), axis, depth, weight)

    def _nestable(self, x: Node, max_weight: int | None = None) -> Node:
        if x.depth > _MAX_DEPTH or (max_weight is not None and x.weight > max_weight):
            return self._passes.store(x, _TOO_INVOLVED)
        return x


def _running_totals(sizes: Sequence[Int]) -> list[Int]:
    """The sums of the first 0, 1, ... sizes.

    Sums of many symbols would make planning quadratic. So each half of a long list, as `Joined`
    halves it, gets a name.
    """
    if len({atoms for size in sizes for atoms in terms(size)}) <= _MAX_SUMMED:
        return list(accumulate(sizes, initial=0))

    def halved(some: Sequence[Int]) -> list[Int]:
        if len(some) <= _MAX_SUMMED // 4:
            *starts, end = accumulate(some, initial=0)
        else:
            *starts, middle = halved(some[: len(some) // 2])
            *later, end = (middle + start for start in halved(some[len(some) // 2 :]))
            starts += later
        return [*starts, named("joined", end)]

    return halved(sizes)


def _empty(shape: Sequence[Int], dtype: str, value: Scalar = 0) -> Node:
    """A tensor that reads nothing: all of it is padding."""
    nothing = Node.whole(Buffer.dense("", dtype, (0,)), (0,), dtype)
    return Node.whole(Padded(nothing, (), (), fill(dtype, value)), shape, dtype)


def _checked(shape: Sequence[Int]) -> tuple[Int, ...]:
    if any(isinstance(extent, Expr) and extent.depth > _MAX_FORMULA_DEPTH for extent in shape):
        raise SpecError(
            f"a run-time extent would be a formula nested more than {_MAX_FORMULA_DEPTH} deep; "
            "fix some of the symbols or split the spec"
        )
    return tuple(shape)


def _is_whole_join(x: Node, axis: int) -> bool:
    base = x.base
    if not isinstance(base, Joined) or base.axis != axis or x.steps:
        return False
    last = base.parts[-1].shape
    full = (*last[:axis], base.starts[-1] + last[axis], *last[axis + 1 :])
    return x.shape == full and x.index == coordinates(full)


def _seen_through(x: Node, shape: tuple[Int, ...], point: Sequence[Int]) -> Node:
    """`x[point]`, without the pads and concatenations that `point` stays inside one part of."""

    def steps_at(node: Node, at: Sequence[Int]) -> tuple[tuple[Function, tuple[Node, ...]], ...]:
        return tuple(
            (fn, tuple(_seen_through(side, shape, at) for side in sides))
            for fn, sides in node.steps
        )

    base, index, steps = x.base, x.index_at(point), steps_at(x, point)
    while isinstance(base, Joined | Padded):
        if isinstance(base, Joined):
            first, end = base.narrow(index, 0, len(base.parts))
            if end - first > 1:
                break
            inner, point = base.parts[first], base.shift(index, first)
        elif 0 not in base.operand.shape and base.inside(index) == 1:
            inner, point = base.operand, base.shift(index)
        else:
            break
        base, index, steps = inner.base, inner.index_at(point), steps_at(inner, point) + steps
    return Node(shape, x.dtype, base, index, steps)


def _folded(
    first: Node, shape: tuple[Int, ...], axis: int, digits: list[tuple[int, list[Int]]]
) -> Node:
    """A concatenation of evenly spaced views, as one view."""
    counts = [count for count, _ in reversed(digits)]
    point = list(coordinates(shape))
    number, point[axis] = unflatten(point[axis], (product(counts), first.shape[axis]))
    index = first.index_at(point)
    for digit, (_, step) in zip(unflatten(number, counts), reversed(digits), strict=True):
        index = tuple(at + digit * by for at, by in zip(index, step, strict=True))
    return replace(first, shape=shape, index=index)
