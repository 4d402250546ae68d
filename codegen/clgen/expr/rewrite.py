"""Walking expressions, and rebuilding them with some parts replaced."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from . import logic
from .division import floor_div, floor_mod, recombine
from .nodes import (
    Expr,
    Fetch,
    Int,
    Named,
    Op,
    Sum,
    Symbol,
    Var,
    from_terms,
    is_op,
    named,
    product,
    terms,
    total,
)
from .radix import from_digits

_BUILDERS: dict[str, Callable[..., Int]] = {
    "group": lambda x: x,
    "digits": from_digits,
    "div": floor_div,
    "mod": floor_mod,
    "min": logic.minimum,
    "max": logic.maximum,
    "select": logic.select,
    "nonnegative": logic.nonnegative,
    "zero": lambda x: logic.eq(x, 0),
    "nonzero": lambda x: logic.ne(x, 0),
    "and": logic.all_of,
    "or": logic.any_of,
    "log2": logic.log2,
    "exp2": logic.power_of_two,
}


class Substitution:
    """Replaces atoms in any number of expressions, and simplifies the results."""

    def __init__(self, replacements: Mapping[Expr, Int] | Mapping[Var, Int]) -> None:
        self._done: dict[Expr, Int] = dict(replacements.items())
        self._only_variables = all(isinstance(key, Var) for key in replacements)
        self._keys = frozenset(replacements)

    def __call__(self, x: Int) -> Int:
        if not isinstance(x, Expr) or (self._only_variables and self._keys.isdisjoint(x.variables)):
            return x
        if x not in self._done:
            self._done[x] = self._rebuild(x)
        return self._done[x]

    def _rebuild(self, x: Expr) -> Int:
        if isinstance(x, Sum):
            products = (product(map(self, monomial)) * c for monomial, c in x.terms.items())
            return recombine(total(products))
        if isinstance(x, Fetch):
            return x.rebuilt(*map(self, x.args))
        if isinstance(x, Op):
            return _BUILDERS[x.kind](*map(self, x.args))
        if isinstance(x, Named):
            return named(x.name, self(x.args[0]), x.low, x.high)
        return x


def substitute(x: Int, replacements: Mapping[Expr, Int] | Mapping[Var, Int]) -> Int:
    return Substitution(replacements)(x)


def without_remainders(x: Int) -> Int:
    """`x` with each term `a % d` written as `a - a // d * d`, so that divisions can be shared."""
    remainders = {a for monomial in terms(x) for a in monomial if is_op(a, "mod") and a.variables}
    expanded = {r: r.args[0] - r.args[0] // r.args[1] * r.args[1] for r in remainders}
    return total(product(expanded.get(a, a) for a in m) * c for m, c in terms(x).items())


def walk(xs: Iterable[Int]) -> Iterator[Expr]:
    """Every distinct node of the expressions, parents first."""
    seen: set[Expr] = set()
    stack = list(xs)[::-1]
    while stack:
        x = stack.pop()
        if isinstance(x, Expr) and x not in seen:
            seen.add(x)
            yield x
            stack += reversed(x.args)


def symbols_of(x: Int) -> set[str]:
    return {node.name for node in walk([x]) if isinstance(node, Symbol)}


def collect(x: Int) -> dict[tuple[Expr, ...], Int]:
    """Group the terms of `x` by the part that depends on coordinates, with host coefficients."""
    groups: dict[tuple[Expr, ...], list[tuple[tuple[Expr, ...], int]]] = {}
    for monomial, coefficient in terms(x).items():
        moving = tuple(atom for atom in monomial if atom.variables)
        fixed = tuple(atom for atom in monomial if not atom.variables)
        groups.setdefault(moving, []).append((fixed, coefficient))
    return {moving: from_terms(items) for moving, items in groups.items()}


def stride(x: Int, axis: Var) -> Int | None:
    """How much `x` grows per step along `axis`, or None if that varies."""
    step: Int = 0
    for moving, coefficient in collect(x).items():
        if moving == (axis,):
            step = coefficient
        elif any(axis in atom.variables for atom in moving):
            return None
    return step
