"""Bounds in terms of run-time symbols, for what numeric ranges cannot prove."""

from .nodes import Expr, Int, Var, from_terms, high, is_op, low, terms, total, variables


def is_nonnegative(x: Int) -> bool:
    """Whether `x >= 0` is proven for every value of the coordinates in it."""
    if low(x) >= 0:
        return True
    if not variables(x) or high(x) < 0:
        return False
    bound = extreme(x, upper=False)
    return bound is not None and low(bound) >= 0


def is_below(x: Int, limit: Int) -> bool:
    """Whether `0 <= x < limit` is proven."""
    return is_nonnegative(x) and (high(x) < low(limit) or is_nonnegative(limit - 1 - x))


def extreme(x: Int, upper: bool) -> Int | None:
    """A bound of `x` over all values of its coordinates, or None if none is known."""
    parts: list[Int] = []
    for monomial, coefficient in terms(x).items():
        moving = [atom for atom in monomial if atom.variables]
        scale = from_terms([(tuple(a for a in monomial if not a.variables), coefficient)])
        if not moving:
            parts.append(scale)
            continue
        if len(moving) > 1 or low(scale) < 0 < high(scale):
            return None
        if (low(scale) >= 0) == upper:
            parts += (scale * _limit(moving[0]), -scale)
        else:
            parts.append(scale * moving[0].low)
    return total(parts)


def _limit(atom: Expr) -> Int:
    """A value that `atom` stays below."""
    if isinstance(atom, Var) and not variables(atom.extent):
        return atom.extent
    if is_op(atom, "fetch"):
        return atom.args[-1] + 1
    if is_op(atom, "mod") and not variables(atom.args[1]) and low(atom.args[1]) >= 0:
        return atom.args[1]
    if is_op(atom, "div") and not variables(atom.args[1]) and low(atom.args[1]) >= 0:
        top = extreme(atom.args[0], upper=True)
        if top is not None:
            whole = (top + 1) % atom.args[1] == 0
            return (top + 1) // atom.args[1] if whole else top // atom.args[1] + 1
    return atom.high + 1
