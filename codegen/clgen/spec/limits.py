"""How large a spec may be."""

import math
from collections.abc import Sequence

from clgen.spec.errors import SpecError, show

FORMAT = 1
MAX_RANK = 32
MAX_OPS = 1000
MAX_TENSORS = 4096
MAX_CONSTANTS = 4096
# OpenCL 1.2 guarantees 64 KiB of constant memory, of which a compiler needs some.
MAX_CONSTANT_BYTES = 48 << 10
MAX_ELEMENTS = 2**48
MAX_FILE_BYTES = 64 * 2**20
MAX_NAME_LENGTH = 200
MAX_FORMULA_LENGTH = 1000
MAX_FORMULA_TERMS = 256
MAX_NESTING = 64


def check_int64(value: int) -> int:
    """Refuse a whole number that no host could hold."""
    if not -(2**63) <= value < 2**63:
        raise SpecError(
            f"{show(value)} does not fit in 64 bits (the limit for a tensor is 2^48 elements)"
        )
    return value


def check_shape(shape: Sequence[object]) -> None:
    """Refuse a shape past the limits. Extents that are 0 or not plain integers count as 1."""
    if len(shape) > MAX_RANK:
        raise SpecError(f"rank {len(shape)} is past the limit of {MAX_RANK}")
    if math.prod(extent for extent in shape if isinstance(extent, int) and extent) > MAX_ELEMENTS:
        raise SpecError(f"shape {show(list(shape))} is past the limit of 2^48 elements in a tensor")


def check_tensor_count(count: int) -> None:
    """Refuse too many tensors. Call it before making them."""
    if count > MAX_TENSORS:
        raise SpecError(f"{count:,} tensors are past the limit of {MAX_TENSORS:,} in a spec")
