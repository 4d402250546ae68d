"""The definition of gather_elements."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Located, Look
from clgen.reference.draws import Parameters, any_axis, margin
from clgen.reference.indexing import Indexing, clamped, draw_indices
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class GatherElements(Indexing):
    def result_types(self) -> list[TensorType]:
        x, indices = self.operands
        axis = self.axis = from_front(self.op.axis, x.rank)
        self.extent = x.shape[axis]
        self.check_indices(indices)
        require(indices.rank == x.rank, "the indices have another rank")
        fits = (k == axis or n <= x.shape[k] for k, n in enumerate(indices.shape))
        require(all(fits), "the indices are longer than the operand on another axis")
        return self.taken(indices.shape, [axis])

    def index_extents(self) -> dict[int, int]:
        return {1: self.extent}

    def move(self, operands: Sequence[Array]) -> list[Array]:
        x, indices = operands
        box = tuple(slice(None if k == self.axis else n) for k, n in enumerate(indices.shape))
        return [np.take_along_axis(x[box], clamped(indices, self.extent), self.axis)]

    def locate(self, at: Points, result: int, look: Look) -> Located:
        at[self.axis] = clamped(look(1, at), self.extent)
        return 0, at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or not x.shape[axis := any_axis(rng, x.rank)]:
            return None
        shape = [extent - margin(rng, extent) for extent in x.shape]
        shape[axis] = rng.choice([1, 2, 5, 8, x.shape[axis]])
        return {"axis": axis, "operands": [draw_indices(rng, shape)]}
