"""A whole box as vector loads, and as vector stores that pick their elements from those."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from clgen.expr import (
    Int,
    Op,
    Substitution,
    Var,
    all_of,
    collect,
    conjuncts,
    lt,
    select,
    terms,
    total,
)
from clgen.expr import product as times
from clgen.ir import Buffer, Constants, Epilogue, Fill, Load, Move, Select, element, split_epilogue
from clgen.schedule.vectors import halvings, is_multiple, widest_element

from .register_shape import VECTOR_BYTES, Box


@dataclass(frozen=True)
class Vector:
    """`lanes` elements from an address that is a multiple of `alignment`."""

    buffer: Buffer
    address: Int
    lanes: int
    alignment: int


class Pick(NamedTuple):
    read: int
    lane: int


@dataclass(frozen=True)
class Write:
    vector: Vector
    elements: tuple[Pick | Fill, ...]
    epilogue: Epilogue


@dataclass(frozen=True)
class Vectors:
    reads: tuple[Vector, ...]
    writes: tuple[Write, ...]
    inside: Int
    """Whether no border or guard crosses the box."""


def vectors_of(
    move: Move, box: Box, corner: Mapping[Var, Int], trusted: tuple[int, int]
) -> Vectors | None:
    """None unless each element is a fill or comes from the one source.

    On each side, the terms with symbols are taken to be multiples of its `trusted` lanes.
    """
    source, epilogue = split_epilogue(move.value)
    if len(move.loads) != 1 or isinstance(move.loads[0].buffer, Constants):
        return None
    [load] = move.loads
    points = [dict(zip(box, at, strict=True)) for at in product(*map(range, box.values()))]
    places = [Substitution({a: corner[a] + at.get(a, 0) for a in corner}) for at in points]
    tests: list[Int] = []
    fills = []
    for place in places:
        value = source
        tests.append(place(move.guard))
        while isinstance(value, Select):
            condition = place(value.condition)
            if isinstance(condition, int):
                value = value.if_true if condition else value.if_false
            else:
                tests.append(condition)
                value = value.if_true
        if not isinstance(value, Load | Fill):
            return None
        fills.append(value if isinstance(value, Fill) else None)

    loaded = {k: place for k, place in enumerate(places) if not fills[k]}
    most = VECTOR_BYTES // load.buffer.width
    reads = list(_cover(load.buffer, load.address, loaded, most, trusted[0], gaps=True))
    picks = {
        k: Pick(number, lane)
        for number, (_, lanes) in enumerate(reads)
        for lane, users in enumerate(lanes)
        for k in users
    }
    writes = []
    most = VECTOR_BYTES // widest_element(move)
    for vector, lanes in _cover(
        move.target, move.address, dict(enumerate(places)), most, trusted[1]
    ):
        order = [k for users in lanes for k in users]
        if len(order) > len(lanes):
            return None
        own = {a: corner[a] + _by_lane([points[k].get(a, 0) for k in order]) for a in corner}
        elements = tuple(fills[k] or picks[k] for k in order)
        writes.append(Write(vector, elements, epilogue.at(Substitution(own))))
    return Vectors(tuple(vector for vector, _ in reads), tuple(writes), _strictest(tests))


def symbolic_terms(address: Int) -> Int:
    """The part of an address whose alignment only the host can know."""
    parts = collect(address).items()
    return total(times(atoms) * factor for atoms, factor in parts if not isinstance(factor, int))


def _cover(
    buffer: Buffer,
    address: Int,
    places: Mapping[int, Substitution],
    most: int,
    trusted: int,
    *,
    gaps: bool = False,
) -> Iterator[tuple[Vector, list[list[int]]]]:
    """Vectors that hold the addresses of all the points, each with the points of its lanes."""
    rows: dict[Int, dict[int, list[int]]] = {}
    for k, place in places.items():
        at = place(address)
        offset = terms(at).get((), 0)
        rows.setdefault(at - offset, {}).setdefault(offset, []).append(k)
    unknown = symbolic_terms(address)
    for base, users in rows.items():
        left = sorted(users)
        while left:
            start, rest = base + left[0], places[users[left[0]][0]](unknown)
            lanes = next(n for n in halvings(most) if _fills(left, n, gaps))
            alignment = next(
                n
                for n in halvings(lanes)
                if is_multiple(start - rest if n <= trusted else start, n) == 1
            )
            if alignment * buffer.width >= VECTOR_BYTES // 2:
                lanes = alignment
            offsets = range(left[0], left[0] + lanes)
            yield Vector(buffer, start, lanes, alignment), [users.get(at, []) for at in offsets]
            left = [at for at in left if at not in offsets]


def _fills(offsets: Sequence[int], lanes: int, gaps: bool) -> bool:
    """Whether a vector from the first offset on stays within the last, and is used well enough."""
    end = offsets[0] + lanes
    used = [at for at in offsets if at < end]
    if not gaps:
        return len(used) == lanes
    return end <= offsets[-1] + 1 and 2 * len(used) >= lanes and used[-1] >= end - (lanes + 1) // 2


def _by_lane(values: Sequence[int]) -> Int:
    """The expression that has these values in the lanes of a word."""
    lane = element(len(values))
    result: Int = values[-1]
    for k in reversed(range(len(values) - 1)):
        result = select(lt(lane, k + 1), values[k], result)
    return result


def _strictest(tests: Sequence[Int]) -> Int:
    """All the tests, without the bounds that a tighter one on the same expression implies."""
    kept: dict[object, tuple[int, Int]] = {}
    for test in conjuncts(all_of(*tests)):
        key, slack = (test, False), 0
        if isinstance(test, Op) and test.kind == "nonnegative":
            slack = terms(test.args[0]).get((), 0)
            key = (test.args[0] - slack, True)
        if key not in kept or slack < kept[key][0]:
            kept[key] = slack, test
    return all_of(*(test for _, test in kept.values()))
