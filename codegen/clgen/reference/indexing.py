"""What the ops that read indices share."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array, bits
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.exactness import Bound
from clgen.reference.tensors import TensorType
from clgen.spec.numpy_types import numpy_dtype

INDEX_DTYPES = ["int32", "int64", "int32", "int64", "int8", "uint8", "int16", "uint16"]


class Indexing(Definition):
    """An op with one result, which `move` gets its indices for as int64."""

    def check_indices(self, indices: TensorType, batch: int = 0) -> None:
        x = self.operands[0]
        require(indices.dtype in INDEX_DTYPES, "the indices have another type")
        is_shared = batch <= min(x.rank, indices.rank) and x.shape[:batch] == indices.shape[:batch]
        require(is_shared, "the indices have another batch")

    def taken(self, shape: Sequence[int], axes: Sequence[int]) -> list[TensorType]:
        """The type of a result that takes its elements from these axes of the first operand."""
        x = self.operands[0]
        require(0 in shape or all(x.shape[axis] for axis in axes), "an indexed axis is empty")
        return [x._replace(shape=tuple(shape))]

    def evaluate(self, operands: Sequence[Array]) -> list[Array]:
        y, dtype = self.results[0], numpy_dtype(self.results[0].dtype)
        if not y.size:
            return [np.empty(y.shape, dtype)]
        indices = self.index_extents()
        given = [x.astype(np.int64) if k in indices else bits(x) for k, x in enumerate(operands)]
        return [np.asarray(self.move(given)[0]).view(dtype)]

    def bound(self, operands: Sequence[Bound]) -> list[Bound]:
        indices = self.index_extents()
        exact = [Bound(x.low, x.low) if k in indices else x for k, x in enumerate(operands)]
        return super().bound(exact)


def from_start(indices: Array, extent: int) -> Array:
    """Negative indices count from the end."""
    indices = indices.astype(np.int64)
    return np.asarray(indices + extent * (indices < 0))


def clamped(indices: Array, extent: int) -> Array:
    return np.asarray(np.clip(from_start(indices, extent), 0, extent - 1))


def draw_indices(rng: Random, shape: Sequence[int]) -> TensorType:
    return TensorType(tuple(shape), rng.choice(INDEX_DTYPES))


def draw_counts(rng: Random) -> list[int]:
    """The axes that only the indices have."""
    return rng.choices([1, 2, 3, 4, 7] * 4 + [16, 33, 70] * 2 + [0], k=rng.randint(0, 2))
