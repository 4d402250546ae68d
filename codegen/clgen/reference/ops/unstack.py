"""The definition of unstack."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType
from clgen.spec.limits import check_tensor_count


class Unstack(Definition):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        axis = from_front(self.op.axis, x.rank)
        check_tensor_count(x.shape[axis])
        return [x._replace(shape=x.shape[:axis] + x.shape[axis + 1 :])] * x.shape[axis]

    def move(self, operands: Sequence[Array]) -> list[Array]:
        return [np.asarray(part) for part in np.moveaxis(operands[0], self.op.axis, 0)]

    def origins(self, at: Points, result: int) -> tuple[Array | int, Points]:
        at.insert(self.op.axis % self.operands[0].rank, result)
        return 0, at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        axes = [axis for axis in range(-x.rank, x.rank) if 0 < x.shape[axis] <= 6]
        return {"axis": rng.choice(axes)} if axes else None
