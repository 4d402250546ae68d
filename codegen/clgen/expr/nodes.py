"""Integer expressions in polynomial normal form.

A constant is a plain `int`. Anything else is an atom or a `Sum` of products of atoms. Every node
knows its range, so it simplifies the same way wherever it stands.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import TypeAlias

# Stands for infinity: far enough out that no chain of divisions brings it near a real size.
UNBOUNDED = 1 << 400
ANY_INDEX = 1 << 62
"""The extent of a coordinate that has none of its own. No real index comes near it."""


class Expr:
    """An immutable integer expression. Equality is structural."""

    __slots__ = ("args", "depth", "digest", "high", "low", "rank", "size", "variables")

    def __init__(self, label: str, args: tuple[Int, ...], low: int, high: int) -> None:
        children = [arg for arg in args if isinstance(arg, Expr)]
        parts = [label, *(arg.digest if isinstance(arg, Expr) else hex(arg) for arg in args)]
        self.digest: str = blake2b(" ".join(parts).encode(), digest_size=12).hexdigest()
        self.args = args
        self.low, self.high = max(low, -UNBOUNDED), min(high, UNBOUNDED)
        self.size: int = 1 + sum(child.size for child in children)
        self.depth: int = 1 + max((child.depth for child in children), default=0)
        self.variables: frozenset[Var] = frozenset().union(*(c.variables for c in children))
        self.rank = (2, self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        from .text import formula

        return formula(self)

    def __add__(self, other: Int) -> Int:
        return total((self, other))

    __radd__ = __add__

    def __sub__(self, other: Int) -> Int:
        return total((self, -other))

    def __rsub__(self, other: Int) -> Int:
        return total((other, -self))

    def __neg__(self) -> Int:
        return _multiply(self, -1)

    def __mul__(self, other: Int) -> Int:
        return _multiply(self, other)

    __rmul__ = __mul__

    def __floordiv__(self, other: Int) -> Int:
        return division.floor_div(self, other)

    def __rfloordiv__(self, other: Int) -> Int:
        return division.floor_div(other, self)

    def __mod__(self, other: Int) -> Int:
        return division.floor_mod(self, other)

    def __rmod__(self, other: Int) -> Int:
        return division.floor_mod(other, self)


Int: TypeAlias = int | Expr
Monomial: TypeAlias = tuple[Expr, ...]


class Symbol(Expr):
    """A value that the host supplies at run time."""

    __slots__ = ("name",)

    def __init__(self, name: str, signed: bool) -> None:
        super().__init__(f"symbol {name}", (), -UNBOUNDED if signed else 0, UNBOUNDED)
        self.name = name
        self.rank = (0, name)


class Var(Expr):
    """A coordinate that runs from 0 up to its extent."""

    __slots__ = ("extent", "name")

    def __init__(self, name: str, extent: Int) -> None:
        key = extent.digest if isinstance(extent, Expr) else extent
        super().__init__(f"var {name} {key}", (), 0, max(high(extent) - 1, 0))
        self.name, self.extent = name, extent
        self.variables = frozenset((self,))
        self.rank = (3, name + self.digest)


class Named(Expr):
    """A host value that is worked out once and then known by its name."""

    __slots__ = ("name",)

    def __init__(self, name: str, value: Int, low: int, high: int) -> None:
        super().__init__(f"named {name}", (value,), low, high)
        self.name = name
        self.size = self.depth = 1
        self.rank = (1, name + self.digest)


class Op(Expr):
    """An operator that is not polynomial. Build one through the function of the same meaning."""

    __slots__ = ("kind",)

    def __init__(self, kind: str, args: tuple[Int, ...], low: int, high: int) -> None:
        super().__init__(kind, args, low, high)
        self.kind = kind


class Fetch(Op):
    """An index that the device reads from memory, from 0 up to its last operand.

    The first operand is the address that it is read from.
    """

    __slots__ = ()

    def __init__(self, source: str, args: tuple[Int, ...]) -> None:
        super().__init__(f"fetch {source}", args, 0, max(high(args[-1]), 0))
        self.kind = "fetch"
        # What has no coordinate is left to the host, which cannot know this value.
        self.variables = self.variables or frozenset((Var("device", ANY_INDEX),))

    def rebuilt(self, *args: Int) -> Int:
        raise NotImplementedError


class Sum(Expr):
    """Products of atoms with their coefficients; the empty product holds the constant."""

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = dict(sorted(terms.items(), key=lambda term: [a.rank for a in term[0]]))
        flat: list[Int] = []
        least = most = 0
        for monomial, coefficient in self.terms.items():
            flat += (coefficient, *monomial)
            small, large = _term_range(monomial, coefficient)
            least, most = least + small, most + large
        super().__init__("sum", tuple(flat), least, most)


def _term_range(monomial: Monomial, coefficient: int) -> tuple[int, int]:
    small = large = coefficient
    for atom in monomial:
        corners = (small * atom.low, small * atom.high, large * atom.low, large * atom.high)
        small, large = min(corners), max(corners)
    return small, large


def symbol(name: str, signed: bool = False) -> Expr:
    """A run-time value, which is never negative unless it is `signed`."""
    return Symbol(name, signed)


def variable(name: str, extent: Int) -> Int:
    """A coordinate below `extent`: the constant 0 if that is its only value."""
    return 0 if extent == 1 else Var(name, extent)


def named(name: str, value: Int, at_least: int = -UNBOUNDED, at_most: int = UNBOUNDED) -> Int:
    """Give a host value a name, and any bounds that the caller can vouch for."""
    if isinstance(value, int):
        return value
    if isinstance(value, Symbol | Named) and at_least <= value.low and value.high <= at_most:
        return value
    return Named(name, value, max(value.low, at_least), min(value.high, at_most))


def low(x: Int) -> int:
    return x.low if isinstance(x, Expr) else x


def high(x: Int) -> int:
    return x.high if isinstance(x, Expr) else x


def variables(x: Int) -> frozenset[Var]:
    return x.variables if isinstance(x, Expr) else frozenset()


def terms(x: Int) -> Mapping[Monomial, int]:
    if isinstance(x, Sum):
        return x.terms
    if isinstance(x, Expr):
        return {(x,): 1}
    return {(): int(x)} if x else {}


def from_terms(items: Iterable[tuple[Monomial, int]]) -> Int:
    """The normal form of a sum of products."""
    merged: dict[Monomial, int] = {}
    for monomial, coefficient in items:
        if len(monomial) == 1 and is_op(monomial[0], "group"):
            for inner, factor in terms(monomial[0].args[0]).items():
                merged[inner] = merged.get(inner, 0) + coefficient * factor
        else:
            merged[monomial] = merged.get(monomial, 0) + coefficient
    merged = {monomial: coefficient for monomial, coefficient in merged.items() if coefficient}
    if len(merged) > 1:
        return Sum(merged)
    monomial, coefficient = next(iter(merged.items()), ((), 0))
    if not monomial:
        return coefficient
    return monomial[0] if len(monomial) == 1 and coefficient == 1 else Sum(merged)


def is_op(x: Int, *kinds: str) -> bool:
    return isinstance(x, Op) and x.kind in kinds


def total(xs: Iterable[Int]) -> Int:
    return from_terms(term for x in xs for term in terms(x).items())


def product(xs: Iterable[Int]) -> Int:
    result: Int = 1
    for x in xs:
        result = result * x
    return result


def dot(xs: Iterable[Int], ys: Iterable[Int]) -> Int:
    return total(x * y for x, y in zip(xs, ys, strict=True))


def known_factor(x: Int) -> int:
    """The largest constant that is known to divide `x`; 0 for the constant 0."""
    return math.gcd(*terms(x).values())


def as_factor(x: Int) -> tuple[Monomial, int]:
    """A host value as one product. A sum stays whole, so that products of sums stay small."""
    items = terms(x)
    if len(items) <= 1:
        return next(iter(items.items()), ((), 0))
    common = known_factor(x) * (1 if list(items.values())[-1] > 0 else -1)
    inner = Sum({monomial: coefficient // common for monomial, coefficient in items.items()})
    return (Op("group", (inner,), inner.low, inner.high),), common


def _multiply(a: Expr, b: Int) -> Int:
    if not isinstance(b, Expr):
        return a if b == 1 else from_terms((m, c * int(b)) for m, c in terms(a).items())
    left, right = (terms(x).items() if x.variables else [as_factor(x)] for x in (a, b))
    return from_terms(
        (tuple(sorted(first + second, key=lambda atom: atom.rank)), c * d)
        for first, c in left
        for second, d in right
    )


# The operators `//` and `%` need the rules in `division`, which need the nodes above.
from . import division  # noqa: E402
