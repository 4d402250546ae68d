"""A tensor's type, and the values that a type decides."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clgen.reference import arithmetic
from clgen.reference.arrays import Array
from clgen.spec import DTYPES, Op, Pad, SpecError

Shape: TypeAlias = tuple[int, ...]
# An op whose symbols have been replaced by numbers, which its own annotations cannot say.
BoundOp: TypeAlias = Any


class TensorType(NamedTuple):
    """Everything about a tensor but its elements. `quantization` is (scale, zero point)."""

    shape: Shape
    dtype: str
    quantization: tuple[float, int] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def fill_value(op: Op, x: TensorType) -> Array:
    """The element that an op puts where it has no operand element, as an array of one."""
    value: Any = x.quantization[1] if x.quantization else 0
    if isinstance(op, Pad) and op.mode == "constant" and op.value is not None:
        value = op.value
    if DTYPES[x.dtype].kind in ("float", "complex"):
        with np.errstate(all="ignore"):
            return arithmetic.cast(np.array([value], np.float64), x.dtype)
    least, most = (0, 1) if x.dtype == "bool" else DTYPES[x.dtype].limits
    if not least <= value <= most or value != int(value):
        raise SpecError(f"value: {x.dtype} cannot hold {value}")
    return np.array([int(value)], x.dtype)
