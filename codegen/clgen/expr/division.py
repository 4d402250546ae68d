"""Floor division and remainder, simplified with what is known about ranges."""

from __future__ import annotations

import math
from collections.abc import Iterator

from . import bounds
from .nodes import (
    ANY_INDEX,
    UNBOUNDED,
    Int,
    Monomial,
    Op,
    as_factor,
    from_terms,
    high,
    is_op,
    low,
    terms,
    total,
)


def floor_div(x: Int, divisor: Int) -> Int:
    """`x // divisor`, and 0 for a divisor of 0."""
    if x == 0 or low(divisor) == high(divisor) == 0:
        return 0
    if isinstance(divisor, int):
        if isinstance(x, int):
            return x // divisor
        if divisor < 0:
            return floor_div(-x, -divisor)
    if low(divisor) < 0:
        return Op("div", (x, divisor), -UNBOUNDED, UNBOUNDED)
    whole, rest = _split(x, divisor)
    if rest == 0 or bounds.is_below(rest, divisor):
        return whole
    for factor, upper, _ in digits(rest, divisor):
        return whole + floor_div(upper, _quotient(divisor, factor))
    if isinstance(rest, Op) and rest.kind == "div" and low(rest.args[1]) >= 0:
        return whole + floor_div(rest.args[0], rest.args[1] * divisor)
    if isinstance(rest, Op) and rest.kind == "mod" and low(rest.args[1]) >= 0:
        count = exact_div(rest.args[1], divisor)
        if count is not None:
            return whole + floor_mod(floor_div(rest.args[0], divisor), count)
    ends = [
        end // d for end in (low(rest), high(rest)) for d in (max(low(divisor), 1), high(divisor))
    ]
    ends += [0] if low(divisor) == 0 else []
    least = max(min(ends), 0) if bounds.is_nonnegative(rest) else min(ends)
    return whole + Op("div", (rest, divisor), least, max(ends))


def floor_mod(x: Int, divisor: Int) -> Int:
    """`x % divisor`, and 0 for a divisor of 0."""
    if x == 0 or low(divisor) == high(divisor) == 0:
        return 0
    if isinstance(divisor, int):
        if isinstance(x, int):
            return x % divisor
        if divisor < 0:
            return -floor_mod(-x, -divisor)
    if low(divisor) < 0:
        return Op("mod", (x, divisor), -UNBOUNDED, UNBOUNDED)
    if isinstance(x, Op) and x.kind == "mod" and exact_div(x.args[1], divisor) is not None:
        return floor_mod(x.args[0], divisor)
    if (unwrapped := _unwrapped(x, divisor)) is not None:
        return floor_mod(unwrapped, divisor)
    _, rest = _split(x, divisor)
    if rest == 0 or bounds.is_below(rest, divisor):
        return rest
    for factor, upper, lower in digits(rest, divisor):
        return floor_mod(upper, _quotient(divisor, factor)) * factor + lower
    return Op("mod", (rest, divisor), 0, max(high(divisor) - 1, 0))


def ceil_div(x: Int, divisor: Int) -> Int:
    """`x / divisor` rounded up, for a positive divisor."""
    whole = exact_div(x, divisor)
    return floor_div(x + divisor - 1, divisor) if whole is None else whole


def exact_div(x: Int, divisor: Int) -> Int | None:
    """`x / divisor` if the division is known to leave nothing, else None."""
    if divisor == 0:
        return None
    whole, rest = _separate(x, divisor)
    return whole if rest == 0 else None


def digits(x: Int, divisor: Int) -> Iterator[tuple[Int, Int, Int]]:
    """Ways to write `x` as `upper * factor + lower`, where `0 <= lower < factor`.

    The factor divides `divisor` and is not 1. A divisor of 0 allows any constant factor.
    """
    atoms, constant = as_factor(divisor)
    tried: set[Int] = {1, 0}
    common = constant
    by_weight = sorted(terms(x).items(), key=lambda term: (-len(term[0]), -abs(term[1])))
    for monomial, coefficient in by_weight:
        if not monomial:
            continue
        common = math.gcd(common, coefficient)
        shared = tuple(atom for atom in dict.fromkeys(atoms) if atom in monomial)
        for number in (common, math.gcd(constant, coefficient)):
            factor = from_terms([(shared, number)])
            if factor not in tried and low(factor) >= 0:
                tried.add(factor)
                upper, lower = _split(x, factor)
                if lower == 0 or bounds.is_below(lower, factor):
                    yield factor, upper, lower


def recombine(x: Int) -> Int:
    """Undo splits: `x // d * d + x % d` becomes `x`, and likewise for middle digits."""
    for monomial, coefficient in terms(x).items():
        remainder = next((atom for atom in monomial if is_op(atom, "mod")), None)
        if remainder is None or not remainder.variables:
            continue
        value, divisor = remainder.args
        scale = from_terms([(_without(monomial, (remainder,)) or (), coefficient)])
        quotient = floor_div(value, divisor)
        joins = [(quotient, value)]
        for other in (atom for product in terms(x) for atom in product if is_op(atom, "mod")):
            if other != remainder and floor_mod(quotient, other.args[1]) == other:
                joins.append((other, floor_mod(value, divisor * other.args[1])))
        for upper, joined in joins:
            wanted = terms(upper * divisor * scale)
            moving = {m: c for m, c in wanted.items() if m}
            if moving and all(terms(x).get(m) == c for m, c in moving.items()):
                parts = (x, -remainder * scale, -(upper * divisor * scale), joined * scale)
                return recombine(total(parts))
    return x


def _unwrapped(x: Int, divisor: Int) -> Int | None:
    """For `(a + b) % divisor + c` with host values `b` and `c`: `a + (b + c) % divisor`."""
    moving = _moving(x)
    if not isinstance(moving, Op) or (moving.kind, moving.args[-1]) != ("mod", divisor):
        return None
    inner = _moving(moving.args[0])
    if not bounds.is_nonnegative(inner):
        return None
    return inner + floor_mod(x - moving + moving.args[0] - inner, divisor)


def _moving(x: Int) -> Int:
    return from_terms(term for term in terms(x).items() if any(a.variables for a in term[0]))


def _quotient(x: Int, factor: Int) -> Int:
    return _separate(x, factor)[0]


def _separate(x: Int, divisor: Int) -> tuple[Int, Int]:
    """The terms of `x` that `divisor` divides, divided, and the other terms."""
    atoms, constant = as_factor(divisor)
    items = list(terms(x).items())
    if any(is_op(atom, "group") for atom in atoms):
        host = from_terms(term for term in items if not any(a.variables for a in term[0]))
        items = [term for term in items if any(a.variables for a in term[0])] + [as_factor(host)]
    whole, rest = [], []
    for monomial, coefficient in items:
        left = _without(monomial, atoms)
        if left is None or coefficient % constant:
            rest.append((monomial, coefficient))
        else:
            whole.append((left, coefficient // constant))
    return from_terms(whole), from_terms(rest)


def _split(x: Int, divisor: Int) -> tuple[Int, Int]:
    """`x` as `whole * divisor + rest`. Where it can, `rest` starts just at or above 0."""
    whole, rest = _separate(x, divisor)
    if not isinstance(divisor, int):
        return whole, rest
    start = low(rest) if abs(low(rest)) < ANY_INDEX else terms(rest).get((), 0)
    carry = start // divisor
    return whole + carry, rest - carry * divisor


def _without(monomial: Monomial, atoms: Monomial) -> Monomial | None:
    left = list(monomial)
    for atom in atoms:
        if atom not in left:
            return None
        left.remove(atom)
    return tuple(left)
