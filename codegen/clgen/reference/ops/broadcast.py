"""The definition of broadcast."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class Broadcast(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        aligned = zip(reversed(shape), reversed(self.op.shape), strict=False)
        fits = len(shape) <= len(self.op.shape) and all(
            extent in (1, wanted) for extent, wanted in aligned
        )
        require(fits, "shape: the operand cannot be broadcast to it")
        return list(self.op.shape)

    def result(self, x: Array) -> Array:
        return np.broadcast_to(x, self.op.shape)

    def origin(self, at: Points, shape: Shape) -> Points:
        return [index % n for index, n in zip(at[len(at) - len(shape) :], shape, strict=True)]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        shape = [1] * rng.randint(0, 1) + list(x.shape)
        return {"shape": [rng.randint(1, 5) if extent == 1 else extent for extent in shape]}
