"""4-bit tensors: an element in each byte for numpy, and two for runtimes and specs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..forms import PACKED
from ..model import Value


def packed(array: Value) -> Value:
    """A tensor as a spec takes it. All but those of 4 bits stay as they are."""
    if array.dtype.name not in PACKED:
        return array
    halves = np.pad(array.ravel().view(np.uint8) & 15, (0, array.size % 2))
    return np.asarray(halves[::2] | halves[1::2] << 4).view(PACKED[array.dtype.name])


def unpacked(data: Any, dtype: np.dtype[Any], shape: Sequence[int]) -> Value:
    """The tensor that these bytes hold."""
    if dtype.name not in PACKED:
        return np.frombuffer(data, dtype).reshape(shape)
    pairs = np.frombuffer(data, np.uint8)
    halves = np.stack([pairs & 15, pairs >> 4], axis=-1).ravel()
    return halves[: np.prod(shape, dtype=int)].view(dtype).reshape(shape)
