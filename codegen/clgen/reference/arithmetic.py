"""The formulas of cast, quantize and dequantize, on flat arrays.

Overflow and NaN are part of their definitions, so callers turn numpy's warnings off.
"""

import numpy as np

from clgen.reference.arrays import Array, bits
from clgen.spec.dtypes import DTYPES
from clgen.spec.numpy_types import numpy_dtype


def cast(x: Array, dtype: str) -> Array:
    if x.dtype == np.bool_:
        x = np.minimum(bits(x), 1)
    if x.dtype.name in ("float16", "bfloat16"):
        x = x.astype(np.float32)
    if dtype == "bool":
        return np.asarray(x != 0)
    if dtype == "bfloat16":
        return _to_float32_odd(x).astype(numpy_dtype(dtype))
    if DTYPES[dtype].is_integer and x.dtype.kind == "f":
        return _saturate(np.trunc(x), dtype)
    return x.astype(dtype)


def quantize(x: Array, dtype: str, scale: float, zero_point: int) -> Array:
    steps = np.rint(cast(x, "float32") / np.float32(scale))
    stored = _saturate(steps + _float32(zero_point), dtype)
    stored[np.isnan(steps)] = zero_point
    return stored


def dequantize(x: Array, scale: float, zero_point: int) -> Array:
    return np.asarray((x.astype(np.float32) - _float32(zero_point)) * np.float32(scale))


def _float32(number: int) -> Array:
    return np.array(number).astype(np.float32)


def _saturate(whole: Array, dtype: str) -> Array:
    """Whole floats as integers. NaN gives 0."""
    least, most = DTYPES[dtype].limits
    # `most` may have no exact float, but the power of two after it has.
    too_high = whole >= float(most + 1)
    too_low = whole < float(least)
    result = np.where(too_high | too_low | np.isnan(whole), 0, whole).astype(dtype)
    result[too_high] = most
    result[too_low] = least
    return result


def _to_float32_odd(x: Array) -> Array:
    """Round to float32 towards an odd last bit, so that rounding again gives the nearest value."""
    if x.dtype == np.float32:
        return x
    wide = x.astype(np.float64)
    if x.dtype.name in ("int64", "uint64"):
        # Past 2^53, fold the low 11 bits into one, which float64 then holds exactly.
        magnitude = bits(np.abs(x))
        folded = (magnitude >> 11 | (magnitude & 0x7FF != 0)) << 11
        wide = np.copysign(np.where(magnitude >> 53, folded, magnitude).astype(np.float64), wide)
    narrow = wide.astype(np.float32)
    pattern = bits(narrow)
    inexact = (narrow != wide) & ~np.isnan(wide)
    pattern -= np.abs(narrow) > np.abs(wide)
    pattern |= inexact
    return narrow
