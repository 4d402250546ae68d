"""Test data, and tensors as views of raw bytes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clgen.manifest import Tensor
from clgen.reference import numpy_dtype
from clgen.spec import DTYPES

from .result import WrongResult

Array: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[np.uint8]

# Large tensors are handled in pieces of this many bytes, so that temporaries stay small.
PIECE = 1 << 24

_SEASONED_ELEMENTS = 1 << 20
_SPECIAL_FLOATS = [0.0, -0.0, np.inf, -np.inf, np.nan, 65504.0, 65520.0, 2.0**31, -(2.0**63)]


def view(buffer: Bytes, tensor: Tensor) -> Array:
    """The tensor's elements inside the bytes of its buffer."""
    dtype = numpy_dtype(tensor.dtype)
    if 0 in tensor.shape:
        return np.empty(tensor.shape, dtype)
    strides = [stride * dtype.itemsize for stride in tensor.strides]
    try:
        return np.ndarray(tensor.shape, dtype, buffer, tensor.offset * dtype.itemsize, strides)
    except (TypeError, ValueError, OverflowError) as error:
        raise WrongResult(
            f"the manifest gives {tensor.name} {tensor.bytes} bytes, which cannot hold shape "
            f"{list(tensor.shape)} with strides {list(tensor.strides)} at offset {tensor.offset}"
        ) from error


def random_bytes(rng: np.random.Generator, count: int) -> Bytes:
    """Uniformly random bytes, made with no temporary copy."""
    words = rng.integers(0, 1 << 64, -(-count // 8), dtype=np.uint64)
    return words.view(np.uint8)[:count]


def season(
    rng: np.random.Generator, buffer: Bytes, dtype: str, scales: Sequence[float], *, converted: bool
) -> None:
    """Turn random bytes into good test values of a type, in place.

    Random bits are best for data that only moves. As numbers they are nearly all huge or tiny, so
    where a conversion follows, half are replaced by moderate values, ties and special values. Some
    lie on or within two floats of a tie between two steps of the `scales`.
    """
    info = DTYPES[dtype]
    if info.kind == "bool":
        buffer &= 1
    if not converted or info.kind in ("bool", "complex"):
        return
    count = min(buffer.size // info.size, _SEASONED_ELEMENTS)
    elements = buffer[: count * info.size].view(numpy_dtype(dtype))
    chosen = rng.random(count) < 0.5
    if info.is_integer:
        shifts = rng.integers(0, 8 * info.size, count).astype(elements.dtype)
        elements[chosen] = (elements >> shifts)[chosen]
        return
    numbers = rng.standard_normal(count) * 2.0 ** rng.integers(-4, 10, count)
    kind = rng.random(count)
    numbers = np.where(kind < 0.3, np.rint(numbers * 4) / 4, numbers)
    if scales:
        ties = (np.floor(numbers) + 0.5) * rng.choice(scales, count)
        ties *= 1 + rng.integers(-2, 3, count) * 2.0**-24
        numbers = np.where(kind > 0.5, ties, numbers)
    numbers = np.where(kind > 0.95, rng.choice(_SPECIAL_FLOATS, count), numbers)
    with np.errstate(over="ignore"):
        elements[chosen] = numbers[chosen].astype(elements.dtype)


def season_indices(rng: np.random.Generator, elements: Array, extent: int) -> None:
    """Turn random integers into indices, in place. A few stay, or lie just outside the extent."""
    for start in range(0, elements.size, PIECE):
        some = elements[start : start + PIECE]
        kind = rng.random(some.size, np.float32)
        indices = rng.integers(-extent * (some.dtype.kind == "i"), extent, some.size)
        indices = np.where(kind < 0.4, indices % extent, indices)
        indices = np.where(kind > 0.9, rng.choice([extent, -extent - 1], some.size), indices)
        np.copyto(some, indices, casting="unsafe", where=kind < 0.95)
