"""How far a result may be from the formula, carried through conversions as a range.

A conversion may flush subnormals and change a NaN's payload, and is otherwise exact.
Where the two ends of a range have the same bits, only those bits are right.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from clgen.reference import arithmetic
from clgen.reference.arrays import Array, bits, same_bits
from clgen.spec.dtypes import DTYPES


class Bound(NamedTuple):
    """The least and the greatest right value of each element."""

    low: Array
    high: Array


Formula: TypeAlias = Callable[[Array], Array]


def mismatches(got: Array, expected: Array, bound: tuple[Array, Array] | None) -> Array:
    """Which elements of `got` are wrong. Without a bound, every bit counts."""
    got, expected = np.asarray(got), np.asarray(expected)
    right = same_bits(got, expected)
    if bound is not None:
        low, high = map(np.asarray, bound)
        with np.errstate(invalid="ignore"):
            inside = ((low <= got) & (got <= high)) | np.isnan(got) & (
                np.isnan(low) | np.isnan(expected)
            )
        if got.dtype == np.bool_:
            inside &= bits(got) <= 1
        right = right | (inside & ~same_bits(low, high))
    return np.asarray(~right)


def cast(bound: Bound, dtype: str) -> Bound:
    low, high = bound = _allow_flush(bound)
    if dtype == "bool":
        may_be_zero = (low <= 0) & (high >= 0)
        return Bound(~may_be_zero, (low != 0) | (high != 0))
    result = through(bound, lambda x: arithmetic.cast(x, dtype))
    if low.dtype.kind in "iu" and DTYPES[dtype].is_integer:
        # A range that wraps round is no longer one range, so any value passes there.
        wraps = (_width(result) != _width(bound)) | (result.low > result.high)
        result.low[wraps], result.high[wraps] = DTYPES[dtype].limits
    return result


def through(bound: Bound, formula: Formula) -> Bound:
    """The range after a formula that never decreases."""
    bound = _allow_flush(bound)
    low, high = _allow_flush(Bound(formula(bound.low), formula(bound.high)))
    if DTYPES[low.dtype.name].kind == "float":
        # Two different NaNs stand for any NaN.
        is_nan = np.isnan(low)
        low[is_nan], high[is_nan] = -np.nan, np.nan
    return Bound(low, high)


def at_corners(
    formula: Callable[..., Array], bounds: Sequence[Bound], divisor: int | None = None
) -> Bound:
    """The range after a formula that is monotonic in each argument, but for a `divisor` near 0."""
    bounds = [_allow_flush(bound) for bound in bounds]
    ends = [bound[:1] if same_bits(*bound).all() else bound for bound in bounds]
    corners = [formula(*corner) for corner in product(*ends)]
    low, high = (np.array(reduce(pick, corners)) for pick in (np.minimum, np.maximum))
    if divisor is not None:
        least, most = bounds[divisor]
        low, high = _any_value(Bound(low, high), (least < most) & (least <= 0) & (most >= 0))
    return through(Bound(low, high), np.array)


def anything_if_open(formula: Callable[..., Array], bounds: Sequence[Bound]) -> Bound:
    """The range after any formula: one value if each argument has one, and else all."""
    result = formula(*(bound.low for bound in bounds))
    is_open = reduce(np.logical_or, (~same_bits(*bound) for bound in bounds))
    return _any_value(Bound(result, result.copy()), is_open)


def _any_value(bound: Bound, where: Array) -> Bound:
    info = DTYPES[bound.low.dtype.name]
    bound.low[where], bound.high[where] = info.limits if info.is_integer else (-np.inf, np.inf)
    return bound


def _allow_flush(bound: Bound) -> Bound:
    """Stretch a range to zero where it ends in a subnormal."""
    low, high = bound
    name = low.dtype.name
    if DTYPES[name].kind != "float":
        return bound
    # bfloat16 has the exponents of float32.
    tiny = np.finfo("float32" if name == "bfloat16" else name).smallest_normal
    low, high = low.copy(), high.copy()
    low[(low > 0) & (low < tiny)] = 0.0
    high[(high < 0) & (high > -tiny)] = -0.0
    return Bound(low, high)


def _width(bound: Bound) -> Array:
    return np.asarray(bound.high.astype(np.uint64) - bound.low.astype(np.uint64))
