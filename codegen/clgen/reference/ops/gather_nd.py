"""The definition of gather_nd."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.definition import Located, Look
from clgen.reference.draws import Parameters
from clgen.reference.indexing import Indexing, clamped, draw_counts, draw_indices
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class GatherNd(Indexing):
    def result_types(self) -> list[TensorType]:
        (x, indices), batch = self.operands, self.op.batch_dims
        self.check_indices(indices, batch)
        require(indices.rank > batch, "the indices have no axis for their coordinates")
        end = batch + indices.shape[-1]
        require(end <= x.rank, "the indices have too many coordinates")
        self.extents = x.shape[batch:end]
        return self.taken([*indices.shape[:-1], *x.shape[end:]], range(batch, end))

    def index_extents(self) -> dict[int, int]:
        return {1: min(self.extents, default=1)}

    def move(self, operands: Sequence[Array]) -> list[Array]:
        x, indices = operands
        rows = np.indices(indices.shape[:-1])[: self.op.batch_dims]
        taken = [clamped(indices[..., k], extent) for k, extent in enumerate(self.extents)]
        return [np.broadcast_to(x[(*rows, *taken)], self.results[0].shape).copy()]

    def locate(self, at: Points, result: int, look: Look) -> Located:
        end = self.operands[1].rank - 1
        taken = [clamped(look(1, [*at[:end], k]), n) for k, n in enumerate(self.extents)]
        return 0, [*at[: self.op.batch_dims], *taken, *at[end:]]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or not x.size:
            return None
        batch = rng.choice([0, rng.randrange(x.rank)])
        shape = [*x.shape[:batch], *draw_counts(rng), rng.randint(1, min(x.rank - batch, 3))]
        return {"batch_dims": batch, "operands": [draw_indices(rng, shape)]}
