"""The definition of stack."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.draws import (
    Parameters,
)
from clgen.reference.ops.concat import Join
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType


class Stack(Join):
    def move(self, operands: Sequence[Array]) -> list[Array]:
        return [np.stack(operands, self.op.axis)]

    def origins(self, at: Points, result: int) -> tuple[Array | int, Points]:
        return at.pop(self.op.axis), at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return Join.draw_join(rng, x, x.rank + 1)
