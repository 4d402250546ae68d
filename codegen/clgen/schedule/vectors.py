"""When neighbouring elements can move as one vector."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from clgen.expr import (
    Expr,
    Int,
    Op,
    Substitution,
    Symbol,
    Var,
    all_of,
    collect,
    conjuncts,
    eq,
    high,
    named,
    stride,
    variable,
    variables,
)
from clgen.ir import Move, dtype_of, element, rewrite, subvalues
from clgen.spec.dtypes import DTYPES

MAX_LANES = 16


def widest_element(move: Move) -> int:
    """The size in bytes of the largest element type that the move handles."""
    return max(DTYPES[dtype_of(value)].size for value in subvalues(move.value, sides=True))


def halvings(start: int) -> Iterator[int]:
    """The powers of two from `start`, rounded down, to 1."""
    return (1 << bit for bit in reversed(range(max(start, 1).bit_length())))


def is_multiple(x: Int, factor: int) -> Int:
    """A host condition under which `x` is a multiple of `factor` at every point."""
    return all_of(*(eq(coefficient % factor, 0) for coefficient in collect(x).values()))


def assume_multiples(move: Move, factors: Mapping[Symbol, int]) -> tuple[Int, Move]:
    """The condition that some symbols are multiples of their factors, and the move then."""
    facts: dict[Expr, Int] = {
        symbol: named(f"{symbol.name}_by_{factor}", symbol // factor) * factor
        for symbol, factor in factors.items()
    }
    when = all_of(*(eq(symbol % factor, 0) for symbol, factor in factors.items()))
    return when, move.assume(facts) if facts else move


def lanes_agree(addresses: Iterable[Int], conditions: Iterable[Int], lane: Var) -> Int:
    """A host condition under which all values of `lane` make one aligned vector access.

    Each address must step by 1 from an aligned start, and no condition may change in between.
    """
    lanes = lane.extent
    assert isinstance(lanes, int)
    needs: list[Int] = []
    for address in addresses:
        step = stride(address, lane)
        if step is None:
            return 0
        needs += (eq(step, 1), is_multiple(address - step * lane, lanes))
    for test in (test for condition in conditions for test in conjuncts(condition)):
        if lane not in variables(test):
            continue
        if not isinstance(test, Op) or test.kind != "nonnegative":
            return 0
        step = stride(test.args[0], lane)
        if step not in (1, -1):
            return 0
        needs.append(is_multiple(test.args[0] - step * lane + (step == -1), lanes))
    return all_of(*needs)


def widen(move: Move, lanes: int) -> tuple[Int, Move]:
    """A host condition, and the move whose every point then stands for `lanes` elements."""
    if lanes == 1:
        return 1, move
    if not move.axes or high(move.axes[-1].extent) < lanes:
        return 0, move
    if (divides := eq(move.axes[-1].extent % lanes, 0)) == 0:
        return 0, move
    axis, lane = move.axes[-1], Var("lane", lanes)
    vector = variable(axis.name, axis.extent // lanes)
    split = move.replace_axis(axis, vector * lanes + lane, (vector, lane))
    addresses = [split.address, *(load.address for load in split.loads)]
    when = all_of(divides, lanes_agree(addresses, split.conditions, lane))
    if when == 0:
        return when, move
    value = rewrite(split.value, Substitution({lane: 0}), Substitution({lane: element(lanes)}))
    return when, replace(split, value=value).replace_axis(lane, 0, ())


def widest(move: Move, vector_bytes: int) -> tuple[int, Move]:
    """The most lanes that always work within `vector_bytes`, and the move widened to them."""
    for lanes in halvings(min(vector_bytes // widest_element(move), MAX_LANES)):
        when, widened = widen(move, lanes)
        if when == 1:
            return lanes, widened
    raise AssertionError("one lane always works")
