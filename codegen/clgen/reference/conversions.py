"""What an op does to the values of an operand, as opposed to their places."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clgen.reference import arithmetic, exactness
from clgen.reference.arrays import Array
from clgen.reference.exactness import Bound
from clgen.spec.numpy_types import numpy_dtype

T = TypeVar("T")

# Converting this many elements at a time keeps the float temporaries small.
_CHUNK = 1 << 16


class Conversion(NamedTuple):
    """Dequantise if `source` is given; then quantise if `target` is, or else cast."""

    dtype: str
    source: tuple[float, int] | None = None
    target: tuple[float, int] | None = None

    def values(self, x: Array) -> Array:
        [result] = self._in_chunks(lambda part: [self._apply(arithmetic, part)], x)
        return result

    def bound(self, bound: Bound) -> Bound:
        return Bound(*self._in_chunks(lambda *ends: self._apply(exactness, Bound(*ends)), *bound))

    def _apply(self, formulas: Any, x: T) -> T:
        """`formulas` is `arithmetic` for values and `exactness` for their bounds."""
        if self.source:
            x = formulas.dequantize(x, *self.source)
        if self.target:
            x = formulas.quantize(x, self.dtype, *self.target)
        else:
            x = formulas.cast(x, self.dtype)
        return x

    def _in_chunks(self, convert: Callable[..., Any], *arrays: Array) -> list[Array]:
        flats = [array.reshape(-1) for array in arrays]
        results = [np.empty(flat.shape, numpy_dtype(self.dtype)) for flat in flats]
        with np.errstate(all="ignore"):
            for start in range(0, arrays[0].size, _CHUNK):
                chunk = slice(start, start + _CHUNK)
                parts = convert(*(flat[chunk] for flat in flats))
                for result, part in zip(results, parts, strict=True):
                    result[chunk] = part
        return [result.reshape(arrays[0].shape) for result in results]
