"""Arrays compared bit for bit."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]


def bits(array: Array) -> Array:
    """The elements as unsigned integers, which no copy can alter. complex128 stays as it is."""
    return array if array.itemsize == 16 else array.view(f"u{array.itemsize}")


def same_bits(a: Array, b: Array) -> Array:
    """Which elements are identical, signs of zero and NaN payloads included."""
    if a.itemsize == 16:
        return np.asarray(same_bits(a.real, b.real) & same_bits(a.imag, b.imag))
    return np.asarray(bits(a) == bits(b))
