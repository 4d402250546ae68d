"""A tensor's type, and the values that a type decides."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clgen.reference import arithmetic
from clgen.reference.arrays import Array
from clgen.spec import DTYPES, SpecError

Shape: TypeAlias = tuple[int, ...]
# An op whose symbols have been replaced by numbers, which its own annotations cannot say.
BoundOp: TypeAlias = Any


class TensorType(NamedTuple):
    """Everything about a tensor but its elements. `quantization` is (scale, zero point)."""

    shape: Shape
    dtype: str
    quantization: tuple[float, int] | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def stored(value: float, dtype: str) -> Array:
    """A number as an array of one element of this dtype."""
    if DTYPES[dtype].kind in ("float", "complex"):
        with np.errstate(all="ignore"):
            return arithmetic.cast(np.array([value], np.float64), dtype)
    least, most = (0, 1) if dtype == "bool" else DTYPES[dtype].limits
    if not least <= value <= most or value != int(value):
        raise SpecError(f"value: {dtype} cannot hold {value}")
    return np.array([int(value)], dtype)
