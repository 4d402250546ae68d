"""The definition of split."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, any_axis, cut, divisor
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class Split(Definition):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        axis = from_front(self.op.axis, x.rank)
        require(sum(self.op.sizes) == x.shape[axis], "sizes: they do not add up to the axis")
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        return [x._replace(shape=(*before, size, *after)) for size in self.op.sizes]

    def move(self, operands: Sequence[Array]) -> list[Array]:
        return np.split(operands[0], np.cumsum(self.op.sizes)[:-1], self.op.axis)

    def origins(self, at: Points, result: int) -> tuple[Array | int, Points]:
        at[self.op.axis] = at[self.op.axis] + sum(self.op.sizes[:result])
        return 0, at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank:
            return None
        axis = any_axis(rng, x.rank)
        count = divisor(rng, x.shape[axis], most=4)
        even = [x.shape[axis] // count] * count
        return {
            "axis": axis,
            "sizes": rng.choice([even, cut(rng, x.shape[axis], rng.randint(1, 3))]),
        }
