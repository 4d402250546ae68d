"""The definition of scatter_nd."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.definition import Located, Look
from clgen.reference.draws import Parameters
from clgen.reference.indexing import Indexing, draw_counts, draw_indices, from_start
from clgen.reference.points import Points, digits, number
from clgen.reference.tensors import TensorType


class ScatterNd(Indexing):
    def result_types(self) -> list[TensorType]:
        x, indices, updates = self.operands
        self.check_indices(indices)
        require(indices.rank > 0 and 0 < indices.shape[-1] <= x.rank, "the coordinates do not fit")
        *self.rows, self.depth = indices.shape
        wanted = x._replace(shape=(*self.rows, *x.shape[self.depth :]))
        require(updates == wanted, "the updates have another shape or type")
        self.extents = x.shape[: self.depth]
        return [x]

    def index_extents(self) -> dict[int, int]:
        return {1: min(self.extents)}

    def move(self, operands: Sequence[Array]) -> list[Array]:
        x, indices, updates = operands
        y = x.copy()
        for row in np.ndindex(*self.rows):
            place = indices[row].tolist()
            if all(-n <= i < n for i, n in zip(place, self.extents, strict=True)):
                y[tuple(place)] = updates[row]
        return [y]

    def locate(self, at: Points, result: int, look: Look) -> Located:
        if not (count := int(np.prod(self.rows))):
            return 0, at
        rows = digits(np.arange(count), self.rows)
        places = [from_start(look(1, [*rows, k]), n) for k, n in enumerate(self.extents)]
        inside = [(p >= 0) & (p < n) for p, n in zip(places, self.extents, strict=True)]
        slots = np.where(np.all(inside, axis=0), number(places, self.extents), -1)
        order, wanted = np.argsort(slots, kind="stable"), number(at[: self.depth], self.extents)
        last = order[np.searchsorted(slots[order], wanted, side="right") - 1]
        is_updated = slots[last] == wanted
        return 2 * is_updated, {0: at, 2: [*digits(last, self.rows), *at[self.depth :]]}

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or x.quantization:
            return None
        rows, depth = draw_counts(rng), rng.randint(1, min(x.rank, 3))
        updates = x._replace(shape=(*rows, *x.shape[depth:]))
        return {"operands": [draw_indices(rng, [*rows, depth]), updates]}
