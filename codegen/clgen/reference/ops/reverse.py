"""The definition of reverse."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class Reverse(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        named = {from_front(axis, len(shape)) for axis in self.op.axes}
        require(len(named) == len(self.op.axes), "axes: one is named twice")
        return shape

    def result(self, x: Array) -> Array:
        return np.flip(x, self.op.axes)

    def origin(self, at: Points, shape: Shape) -> Points:
        for axis in self.op.axes:
            at[axis] = shape[axis] - 1 - at[axis]
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return {"axes": rng.sample(range(x.rank), rng.randint(1, x.rank))} if x.rank else None
