"""The definition of reshape."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import quotient, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, cut, divisor, shuffled
from clgen.reference.points import Points, digits, number
from clgen.reference.tensors import Shape, TensorType


class Reshape(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        size, known = math.prod(shape), math.prod(n for n in self.op.shape if n != -1)
        require(-1 in self.op.shape or known == size, "shape: the number of elements differs")
        return [quotient(size, known, "shape") if n == -1 else n for n in self.op.shape]

    def result(self, x: Array) -> Array:
        return np.reshape(x, self.op.shape)

    def origin(self, at: Points, shape: Shape) -> Points:
        return digits(number(at, self.results[0].shape), shape)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if 0 in x.shape:
            return {"shape": shuffled(rng, [0, rng.randint(0, 3), rng.randint(1, 3)])}
        factors = []
        for extent in x.shape:
            inner = divisor(rng, extent)
            factors += [extent // inner, inner]
        if rng.random() < 0.4:
            rng.shuffle(factors)
        shape = []
        for count in cut(rng, len(factors), rng.randint(1, 5)):
            shape.append(math.prod(factors[:count]))
            del factors[:count]
        if rng.random() < 0.5:
            shape[rng.randrange(len(shape))] = -1
        return {"shape": shape}
