"""Where an argument's elements lie in its buffer."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Placement(NamedTuple):
    """A shape, with strides and an offset in elements. Build one with `dense` or `of`."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @classmethod
    def dense(cls, shape: Sequence[int]) -> "Placement":
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return cls(tuple(shape), strides, 0)

    @classmethod
    def of(cls, shape: Sequence[int], strides: Sequence[int], offset: int) -> "Placement":
        """A view whose strides are the dense ones wherever they address nothing.

        So two views of the same elements in the same order are equal.
        """
        if 0 in shape:
            return cls.dense(shape)
        plain = list(strides)
        inner_span = 1
        for axis in reversed(range(len(shape))):
            if shape[axis] == 1:
                plain[axis] = inner_span
            inner_span = shape[axis] * plain[axis]
        return cls(tuple(shape), tuple(plain), offset)

    @property
    def is_dense(self) -> bool:
        return self == Placement.dense(self.shape)
