"""The definition of pack_int4."""

from random import Random

import numpy as np

from clgen.reference import exactness
from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.computing import Argument, Computing, Taken
from clgen.reference.draws import Parameters, any_axis
from clgen.reference.exactness import Bound
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType

LIMITS = {"int8": (-8, 7), "uint8": (0, 15)}


class PackInt4(Computing):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        require(x.dtype in LIMITS, "the operand is neither int8 nor uint8")
        axis, shape = from_front(self.op.axis, x.rank), list(x.shape)
        shape[axis] = (shape[axis] + 1) // 2
        return [x._replace(shape=tuple(shape))]

    def origin(self, at: Points, shape: Shape) -> Points:
        at[self.op.axis] = at[self.op.axis] * 2
        return at

    def others(self, at: Points) -> list[Argument]:
        """The next element, and whether there is one."""
        axis, at = self.op.axis, list(at)
        exists = 2 * at[axis] + 1 < self.operands[0].shape[axis]
        at[axis] = 2 * at[axis] + exists
        return [Taken(0, at), exists]

    def formula(self, *arguments: Array) -> Array:
        low, high, exists = arguments
        low, high = (np.clip(x, *LIMITS[x.dtype.name]) for x in (low, high * exists))
        return np.asarray(low & 15 | high << 4)

    def formula_bound(self, *arguments: Bound) -> Bound:
        return exactness.anything_if_open(self.formula, arguments)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return {"axis": any_axis(rng, x.rank)} if x.dtype in LIMITS and x.rank else None
