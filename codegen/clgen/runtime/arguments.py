"""The checks on a call's arrays that are the same on the host and on a device."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from clgen.ops.common.overlap import MAX_WORK, proven_overlap
from clgen.reference import numpy_dtype
from clgen.spec import SpecError

Named: TypeAlias = tuple[str, NDArray[Any]]

_ORIGIN = np.zeros(1, np.uint8)


def check_dtype(name: str, dtype: np.dtype[Any], expected: str) -> None:
    """Refuse another element type. Byte order does not count."""
    if (dtype if dtype.isnative else dtype.newbyteorder()) != numpy_dtype(expected):
        raise SpecError(f"{name} must have dtype {expected}, got {dtype}")


def footprint(shape: Sequence[int], strides: Sequence[int], start: int, size: int) -> NDArray[Any]:
    """A stand-in for a device array, over the same byte offsets. It must never be read."""
    both = as_strided(_ORIGIN, (2, *shape, size), (start, *strides, 1), writeable=False)
    return both[1, ...]


def check_no_overlap(inputs: Sequence[Named], outputs: Sequence[Named]) -> None:
    """Refuse a named output that provably shares a byte with itself or with another tensor."""
    for position, (name, output) in enumerate(outputs):
        if not output.flags.forc and proven_overlap(output.shape, output.strides):
            raise SpecError(f"the output {name} overlaps itself; give each element its own place")
        for other_name, other in chain(inputs, outputs[:position]):
            if _share_memory(output, other):
                raise SpecError(
                    f"the output {name} overlaps {other_name}, so one could overwrite the other; "
                    "give it memory of its own"
                )


def _share_memory(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return np.shares_memory(first, second, max_work=MAX_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return False
