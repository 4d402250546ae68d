"""What an op does to the values of an operand, as opposed to their places."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clgen.reference import arithmetic, exactness
from clgen.reference.arithmetic import Quantization
from clgen.reference.arrays import Array
from clgen.reference.exactness import Bound
from clgen.spec.dtypes import DTYPES
from clgen.spec.numpy_types import numpy_dtype

# Converting this many elements at a time keeps the float temporaries small.
_CHUNK = 1 << 16
_REQUANTISERS = {"rescale": arithmetic.rescale, "fixed_point": arithmetic.fixed_point}


class Conversion(NamedTuple):
    """Dequantise if `source` is given; then quantise if `target` is, or else cast."""

    dtype: str
    source: Quantization | None = None
    target: Quantization | None = None
    rounding: str = "half_even"
    precision: str = "float32"

    def values(self, x: Array) -> Array:
        def convert(part: Array) -> list[Array]:
            for formula in self._formulas():
                part = formula(part)
            return [part if self.target else arithmetic.cast(part, self.dtype)]

        return self._in_chunks(convert, x)[0]

    def bound(self, bound: Bound) -> Bound:
        def convert(*ends: Array) -> Bound:
            part = reduce(exactness.through, self._formulas(), Bound(*ends))
            return part if self.target else exactness.cast(part, self.dtype)

        return Bound(*self._in_chunks(convert, *bound))

    def is_undefined(self, x: Array) -> Array:
        """Where a float that is NaN or out of range becomes an integer, which C leaves open."""
        if DTYPES[x.dtype.name].kind != "float" or not DTYPES[self.dtype].is_integer:
            return np.zeros(x.shape, bool)
        least, most = DTYPES["int32" if self.target else self.dtype].limits
        with np.errstate(all="ignore"):
            whole = np.trunc(x.astype(np.float64) / (self.target[0] if self.target else 1))
        return np.asarray(~((whole >= least) & (whole < most + 1)))

    def _formulas(self) -> Iterator[exactness.Formula]:
        """All steps but a final cast."""
        dtype, source, target, rounding, precision = self
        if source and target and rounding in _REQUANTISERS:
            yield lambda x: _REQUANTISERS[rounding](x, dtype, source, target)
            return
        if source:
            yield lambda x: arithmetic.dequantize(x, *source)
        if target:
            yield lambda x: arithmetic.quantize(x, dtype, *target, rounding, precision)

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
