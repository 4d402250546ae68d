"""The definition of transpose."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, shuffled
from clgen.reference.points import Points
from clgen.reference.tensors import BoundOp, Shape, TensorType


class Transpose(Definition):
    weight = 3

    def shape(self, shape: Shape) -> Sequence[int]:
        return [shape[axis] for axis in permutation(self.op, len(shape))]

    def result(self, x: Array) -> Array:
        return np.transpose(x, self.op.perm)

    def origin(self, at: Points, shape: Shape) -> Points:
        perm = permutation(self.op, len(shape))
        return [at[perm.index(axis)] for axis in range(len(shape))]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return {} if rng.random() < 0.15 else {"perm": shuffled(rng, range(x.rank))}


def permutation(op: BoundOp, rank: int) -> list[int]:
    if op.perm is None:
        return list(reversed(range(rank)))
    require(len(op.perm) == rank, "perm: needs one entry per axis")
    return [axis % rank for axis in op.perm]
