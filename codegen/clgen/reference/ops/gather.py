"""The definition of gather."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Located, Look
from clgen.reference.draws import Parameters, any_axis
from clgen.reference.indexing import Indexing, clamped, draw_counts, draw_indices
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class Gather(Indexing):
    weight = 2

    def result_types(self) -> list[TensorType]:
        op, x = self.op, self.operands[0]
        axis = self.axis = from_front(op.axis, x.rank)
        self.extent = extent = x.shape[axis]
        if op.indices is None:
            self.check_indices(self.operands[1], op.batch_dims)
            require(op.batch_dims <= axis, "batch_dims is past the axis")
            counts = self.operands[1].shape[op.batch_dims :]
        else:
            require(all(-extent <= i < extent for i in op.indices), "an index is out of range")
            require(not op.batch_dims, "a list has no batch")
            counts = (len(op.indices),)
        self.end = axis + len(counts)
        return self.taken([*x.shape[:axis], *counts, *x.shape[axis + 1 :]], [axis])

    def index_extents(self) -> dict[int, int]:
        return {1: self.extent} if self.op.indices is None else {}

    def move(self, operands: Sequence[Array]) -> list[Array]:
        x, batch = operands[0], self.op.batch_dims
        indices = clamped(operands[1] if operands[1:] else np.array(self.op.indices), self.extent)
        taken = [np.take(x[b], indices[b], self.axis - batch) for b in np.ndindex(x.shape[:batch])]
        return [np.reshape(taken, self.results[0].shape)]

    def locate(self, at: Points, result: int, look: Look) -> Located:
        place = [*at[: self.op.batch_dims], *at[self.axis : self.end]]
        index = look(1, place) if self.op.indices is None else np.take(self.op.indices, place[0])
        return 0, [*at[: self.axis], clamped(index, self.extent), *at[self.end :]]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or not (extent := x.shape[axis := any_axis(rng, x.rank)]):
            return None
        if rng.random() < 0.35:
            listed = rng.choices(range(-extent, extent), k=rng.choice([1, 2, 3, 3, 4, 9, 40]))
            return {"axis": axis, "indices": listed}
        batch = rng.choice([0, rng.randint(0, axis % x.rank)])
        indices = draw_indices(rng, [*x.shape[:batch], *draw_counts(rng)])
        return {"axis": axis, "batch_dims": batch, "operands": [indices]}
