"""The definition of unpack_int4."""

from random import Random

import numpy as np

from clgen.reference import exactness
from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.computing import Argument, Computing
from clgen.reference.draws import Parameters, any_axis
from clgen.reference.exactness import Bound
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType

BYTES = ("int8", "uint8")


class UnpackInt4(Computing):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        dtype, shape = self.op.dtype or x.dtype, list(x.shape)
        require(x.dtype in BYTES and dtype in BYTES, "a type is neither int8 nor uint8")
        shape[from_front(self.op.axis, x.rank)] *= 2
        return [TensorType(tuple(shape), dtype, x.quantization if dtype == x.dtype else None)]

    def origin(self, at: Points, shape: Shape) -> Points:
        at[self.op.axis] = at[self.op.axis] // 2
        return at

    def others(self, at: Points) -> list[Argument]:
        return [at[self.op.axis] % 2]

    def formula(self, *arguments: Array) -> Array:
        byte, is_high = arguments[0].view(np.uint8), arguments[1]
        at_top = np.where(is_high, byte, byte << 4).view(self.results[0].dtype)
        return np.asarray(at_top >> 4)

    def formula_bound(self, *arguments: Bound) -> Bound:
        return exactness.anything_if_open(self.formula, arguments)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if x.dtype not in BYTES or not x.rank:
            return None
        return {"axis": any_axis(rng, x.rank), **rng.choice([{}, {"dtype": rng.choice(BYTES)}])}
