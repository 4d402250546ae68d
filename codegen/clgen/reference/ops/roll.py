"""The definition of roll."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, any_axis
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class Roll(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        for axis in self.op.axes:
            from_front(axis, len(shape))
        return shape

    def result(self, x: Array) -> Array:
        # One axis at a time: given k axes at once, numpy makes 2^k copies.
        for shift, axis in zip(self.op.shifts, self.op.axes, strict=True):
            x = np.roll(x, shift, axis)
        return x

    def origin(self, at: Points, shape: Shape) -> Points:
        for shift, axis in zip(self.op.shifts, self.op.axes, strict=True):
            at[axis] = (at[axis] - shift % shape[axis]) % shape[axis]
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank:
            return None
        axes = [any_axis(rng, x.rank) for _ in range(rng.randint(1, 2))]
        return {"axes": axes, "shifts": [rng.randint(-9, 9) for _ in axes]}
