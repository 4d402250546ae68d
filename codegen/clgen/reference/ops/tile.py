"""The definition of tile."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class Tile(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        extents = (1,) * (len(self.op.multiples) - len(shape)) + shape
        multiples = (1,) * (len(shape) - len(self.op.multiples)) + self.op.multiples
        return [extent * multiple for extent, multiple in zip(extents, multiples, strict=True)]

    def result(self, x: Array) -> Array:
        return np.tile(x, self.op.multiples)

    def origin(self, at: Points, shape: Shape) -> Points:
        return [index % n for index, n in zip(at[len(at) - len(shape) :], shape, strict=True)]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        counts = rng.choices([0, 1, 2, 3], weights=[1, 30, 15, 8], k=x.rank)
        return {"multiples": counts}
