"""The definition of update_slice."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Located, Look
from clgen.reference.draws import Parameters, shuffled
from clgen.reference.indexing import Indexing, draw_indices
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class UpdateSlice(Indexing):
    def result_types(self) -> list[TensorType]:
        op, (x, update, *positions), batch = self.op, self.operands, self.op.batch_dims
        listed = range(batch, x.rank) if op.axes is None else op.axes
        axes = self.axes = [from_front(axis, x.rank) for axis in listed]
        require(len(set(axes) - set(range(batch))) == len(axes), "an axis is used twice")
        require((update.rank, *update[1:]) == (x.rank, *x[1:]), "the update has another type")
        for axis, (size, extent) in enumerate(zip(update.shape, x.shape, strict=True)):
            require(size <= extent if axis in axes else size == extent, "the update does not fit")
        for each in positions:
            self.check_indices(each, batch)
            lasts = [(len(axes),), *([()] if len(axes) == 1 else [])]
            require(each.shape[batch:] in lasts, "the positions have another shape")
        require(op.begin is None or (len(op.begin), batch) == (len(axes), 0), "begin does not fit")
        return [x]

    def index_extents(self) -> dict[int, int]:
        x, update, *positions = self.operands
        rooms = (x.shape[axis] - update.shape[axis] + 1 for axis in self.axes)
        return {2: min(rooms, default=1)} if positions else {}

    def start(self, position: Array, axis: int) -> Array:
        room = self.operands[0].shape[axis] - self.operands[1].shape[axis]
        return np.asarray(np.clip(np.int64(position), 0, 2**30 if self.op.mode == "wrap" else room))

    def move(self, operands: Sequence[Array]) -> list[Array]:
        x, update, *given = operands
        y, batch = x.copy(), x.shape[: self.op.batch_dims]
        positions = np.reshape(given[0] if given else self.op.begin, (*batch, len(self.axes)))
        for b in np.ndindex(batch):
            places = [np.arange(size) for size in update.shape]
            for axis, position in zip(self.axes, positions[b], strict=True):
                places[axis] = (places[axis] + self.start(position, axis)) % x.shape[axis]
            y[(*b, *np.ix_(*places[len(b) :]))] = update[b]
        return [y]

    def locate(self, at: Points, result: int, look: Look) -> Located:
        (x, update, *given), inner = self.operands, list(at)
        inside = np.array(True)
        for k, axis in enumerate(self.axes):
            place = [*at[: self.op.batch_dims], k]
            position = look(2, place[: given[0].rank]) if given else self.op.begin[k]
            inner[axis] = (at[axis] - self.start(position, axis)) % x.shape[axis]
            inside = inside & (inner[axis] < update.shape[axis])
        return inside * 1, {0: at, 1: inner}

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or x.quantization:
            return None
        batch = rng.choice([0, 0, rng.randrange(x.rank)])
        axes = shuffled(rng, range(batch, x.rank))[: rng.choice([1, 1, 2, x.rank])]
        shape = [rng.randint(min(n, 1), n) if k in axes else n for k, n in enumerate(x.shape)]
        operands = [x._replace(shape=tuple(shape))]
        mode = rng.choice(["clamp", "clamp", "wrap"])
        parameters = {"axes": axes, "batch_dims": batch, "mode": mode, "operands": operands}
        if not batch and rng.random() < 0.3:
            return parameters | {"begin": [rng.randint(-1, x.shape[axis]) for axis in axes]}
        last = [] if len(axes) == 1 and rng.random() < 0.5 else [len(axes)]
        operands.append(draw_indices(rng, [*x.shape[:batch], *last]))
        return parameters
