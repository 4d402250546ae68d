"""Comparisons and choices. A condition is an expression that is 0 or 1."""

from collections.abc import Callable

from .bounds import is_nonnegative
from .division import digits
from .nodes import Int, Op, high, is_op, known_factor, low, terms, variables


def nonnegative(x: Int) -> Int:
    """The condition `x >= 0`."""
    if is_nonnegative(x):
        return 1
    if is_nonnegative(-1 - x):
        return 0
    for _, upper, _ in digits(x, 0):
        return nonnegative(upper)
    moving = [
        (monomial, c) for monomial, c in terms(x).items() if any(a.variables for a in monomial)
    ]
    if len(moving) == 1 and len(moving[0][0]) == 1 and abs(moving[0][1]) == 1:
        (atom,), sign = moving[0]
        if is_op(atom, "div") and not variables(atom.args[1]) and low(atom.args[1]) >= 0:
            # A test of a quotient is a test of its numerator.
            numerator, divisor = atom.args
            rest = x - atom * sign
            return (
                ge(numerator, -rest * divisor) if sign > 0 else lt(numerator, (rest + 1) * divisor)
            )
    return Op("nonnegative", (x,), 0, 1)


def ge(a: Int, b: Int) -> Int:
    return nonnegative(a - b)


def gt(a: Int, b: Int) -> Int:
    return nonnegative(a - b - 1)


def le(a: Int, b: Int) -> Int:
    return ge(b, a)


def lt(a: Int, b: Int) -> Int:
    return gt(b, a)


def eq(a: Int, b: Int) -> Int:
    difference = a - b
    if isinstance(difference, int):
        return int(difference == 0)
    constant = terms(difference).get((), 0)
    if difference.low > 0 or difference.high < 0 or constant % known_factor(difference - constant):
        return 0
    if list(terms(difference).values())[-1] < 0:
        difference = -difference
    return Op("zero", (difference,), 0, 1)


def ne(a: Int, b: Int) -> Int:
    return negate(eq(a, b))


def negate(condition: Int) -> Int:
    if not isinstance(condition, Op):
        return eq(condition, 0)
    match condition.kind:
        case "nonnegative":
            return nonnegative(-1 - condition.args[0])
        case "zero":
            return Op("nonzero", condition.args, 0, 1)
        case "nonzero":
            return Op("zero", condition.args, 0, 1)
        case "and":
            return any_of(*map(negate, condition.args))
        case "or":
            return all_of(*map(negate, condition.args))
    return eq(condition, 0)


def conjuncts(condition: Int) -> tuple[Int, ...]:
    """The conditions that must all hold for `condition` to hold."""
    return () if condition == 1 else _flatten("and", (condition,))


def all_of(*conditions: Int) -> Int:
    return _connect("and", conditions, neutral=1)


def any_of(*conditions: Int) -> Int:
    return _connect("or", conditions, neutral=0)


def select(condition: Int, if_true: Int, if_false: Int) -> Int:
    if isinstance(condition, int) or if_true == if_false:
        return if_true if condition else if_false
    least, most = min(low(if_true), low(if_false)), max(high(if_true), high(if_false))
    return Op("select", (condition, if_true, if_false), least, most)


def minimum(*xs: Int) -> Int:
    return _extremum("min", xs, min, lambda a, b: is_nonnegative(b - a))


def maximum(*xs: Int) -> Int:
    return _extremum("max", xs, max, lambda a, b: is_nonnegative(a - b))


def log2(x: Int) -> Int:
    """The binary logarithm of a host value, rounded up; 0 for anything below 2."""
    if isinstance(x, int):
        return max(x - 1, 0).bit_length()
    assert not variables(x)
    return Op("log2", (x,), 0, min(max(x.high - 1, 0).bit_length(), 63))


def power_of_two(exponent: Int) -> Int:
    if isinstance(exponent, int):
        return 1 << exponent
    return Op("exp2", (exponent,), 1, 1 << min(exponent.high, 63))


def _flatten(kind: str, xs: tuple[Int, ...]) -> tuple[Int, ...]:
    nested = (x.args if isinstance(x, Op) and is_op(x, kind) else (x,) for x in xs)
    return tuple(dict.fromkeys(x for group in nested for x in group))


def _connect(kind: str, conditions: tuple[Int, ...], neutral: int) -> Int:
    left = tuple(c for c in _flatten(kind, conditions) if c != neutral)
    if 1 - neutral in left:
        return 1 - neutral
    if len(left) > 1:
        return Op(kind, left, 0, 1)
    return left[0] if left else neutral


def _extremum(
    kind: str,
    xs: tuple[Int, ...],
    pick: Callable[[list[int]], int],
    beats: Callable[[Int, Int], bool],
) -> Int:
    kept: list[Int] = []
    for x in _flatten(kind, xs):
        if not any(beats(other, x) for other in kept):
            kept = [other for other in kept if not beats(x, other)] + [x]
    if len(kept) == 1:
        return kept[0]
    return Op(kind, tuple(kept), pick([low(x) for x in kept]), pick([high(x) for x in kept]))
