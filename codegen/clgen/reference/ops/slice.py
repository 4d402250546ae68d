"""The definition of slice."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, margin
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class Slice(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        subscripts = zip(self.selection(shape), shape, strict=True)
        return [len(range(extent)[part]) for part, extent in subscripts if isinstance(part, slice)]

    def result(self, x: Array) -> Array:
        return np.asarray(x[tuple(self.selection(x.shape))])

    def origin(self, at: Points, shape: Shape) -> Points:
        remaining = iter(at)
        found: Points = []
        for part, extent in zip(self.selection(shape), shape, strict=True):
            if isinstance(part, slice):
                start, _, step = part.indices(extent)
                found.append(start + next(remaining) * step)
            else:
                found.append(part)
        return found

    def selection(self, shape: Shape) -> list[slice | int]:
        """The Python subscript of each axis."""
        require(len(self.op.begin) == len(shape), "begin: needs one entry per axis")
        return [_box_side(*axis) for axis in zip(self.op.begin, self.op.size, shape, strict=True)]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        begins = [margin(rng, extent) for extent in x.shape]
        sizes = [
            rng.choice([-1, extent - begin - margin(rng, extent - begin)])
            for extent, begin in zip(x.shape, begins, strict=True)
        ]
        return {"begin": begins, "size": sizes}


def _box_side(begin: int, size: int, extent: int) -> slice:
    end = extent if size == -1 else begin + size
    require(0 <= begin <= end <= extent, f"begin and size: {begin}:{end} is outside 0:{extent}")
    return slice(begin, end)
