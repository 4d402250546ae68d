"""The formulas of cast, quantize and dequantize, on flat arrays.

Overflow and NaN are part of their definitions, so callers turn numpy's warnings off.
"""

import math

import numpy as np

from clgen.reference.arrays import Array, bits
from clgen.spec.dtypes import DTYPES
from clgen.spec.numpy_types import numpy_dtype

Quantization = tuple[float, int]  # a scale and a zero point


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


def quantize(
    x: Array, dtype: str, scale: float, zero_point: int, rounding: str, precision: str
) -> Array:
    operands = (y.astype(np.float32).astype(precision) for y in (x, np.array(scale)))
    return _level(np.divide(*operands).astype(np.float32), dtype, zero_point, rounding)


def dequantize(x: Array, scale: float, zero_point: int) -> Array:
    return np.asarray((x.astype(np.float32) - _float32(zero_point)) * np.float32(scale))


def rescale(x: Array, dtype: str, source: Quantization, target: Quantization) -> Array:
    ratio = np.float32(source[0]) * (1 / np.float32(target[0]))
    steps = x.astype(np.float32) * ratio - _float32(source[1]) * ratio
    return _level(steps, dtype, target[1], "half_away")


def fixed_point(x: Array, dtype: str, source: Quantization, target: Quantization) -> Array:
    fraction, exponent = math.frexp(float(np.float32(source[0])) / float(np.float32(target[0])))
    multiplier = math.floor(fraction * 2**31 + 0.5) if exponent >= -31 else 0
    left, right = min(max(exponent, 0), 31), min(max(-exponent, 0), 31)
    int32 = DTYPES["int32"].limits
    shifted = np.clip(x.astype(np.int64) - source[1], *int32) << left
    high = (shifted * multiplier + 2**30) >> 31
    steps = np.sign(high) * ((abs(high) + 2**right // 2) >> right)
    level = np.where(shifted == np.clip(shifted, *int32), steps + target[1], shifted)
    return np.clip(level, *DTYPES[dtype].limits).astype(dtype)


def levels(steps: Array, dtype: str, zero_points: Array, rounding: str) -> Array:
    """Steps as stored values of at most 16 bits, each with a zero point of its own."""
    stored = _level(steps, "int32", 0, rounding).astype(np.int64) + zero_points
    return np.asarray(np.clip(stored, *DTYPES[dtype].limits), dtype)


def _level(steps: Array, dtype: str, zero_point: int, rounding: str) -> Array:
    whole = np.rint(steps)
    if rounding == "half_away":
        whole = np.where(abs(steps - whole) == 0.5, steps + np.sign(steps) / 2, whole)
    stored = _saturate(whole + _float32(zero_point), dtype)
    stored[np.isnan(steps)] = zero_point
    return stored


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
