"""Frees a repeating axis from the divisions of a batch that is cut in two different ways."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from clgen.expr import Int, Symbol, Var, collect, high, is_op, product, terms, variables, walk
from clgen.ir import Move, simplify
from clgen.schedule.vectors import assume_multiples

from .room import STAGES


def factored(move: Move) -> tuple[Int, Move]:
    """A host condition, and the move with such axes split by what both cuts have in common.

    After blocks of 9, blocks of 4 cut a batch of `n * 9` at every `n` and every `n * 9 // 4`. So
    nothing changes within a stretch of `n // 4`.
    """
    divisors = set(walk(divisor for _, divisor in _divisions(move)))
    multiples = {}
    for extent in walk(axis.extent for axis in move.axes):
        if is_op(extent, "div") and isinstance(count := extent.args[1], int):
            for atoms, factor in terms(extent.args[0]).items():
                if len(atoms) == 1 and isinstance(atoms[0], Symbol) and atoms[0] in divisors:
                    multiples[atoms[0]] = count // math.gcd(count, factor)
    when, known = assume_multiples(move, multiples)
    for axis in known.axes[:-1]:
        if cuts := list(_cuts(known, axis)):
            common = _common_factor([axis.extent, *cuts])
            if high(common) >= STAGES and common != axis.extent:
                return when, simplify(known.split(axis, common))
    return 1, move


def _divisions(move: Move) -> Iterator[tuple[Int, ...]]:
    nodes = walk(move.expressions)
    return (x.args for x in nodes if is_op(x, "div") and x.variables and not variables(x.args[1]))


def _cuts(move: Move, axis: Var) -> Iterator[Int]:
    """Numbers at whose multiples the divisions that count along `axis` may change."""
    for numerator, divisor in _divisions(move):
        if axis in variables(numerator):
            form = collect(numerator)
            yield divisor if form.pop((axis,), 0) == 1 else 1
            yield from form.values()


def _common_factor(values: Sequence[Int]) -> Int:
    monomials = [term for value in values for term in terms(value).items()]
    shared = Counter(monomials[0][0])
    for atoms, _ in monomials:
        shared &= Counter(atoms)
    return product(shared.elements()) * math.gcd(*(factor for _, factor in monomials))
