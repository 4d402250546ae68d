"""What add, subtract, multiply and divide share."""

from random import Random
from typing import ClassVar

import numpy as np

from clgen.reference import arithmetic, exactness
from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.computing import Argument, Computing, Taken, broadcast
from clgen.reference.draws import SINGLE_DTYPES, Parameters, any_axis
from clgen.reference.exactness import Bound
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType, stored

NUMBERS = [0.5, 3.0, -2.0, 255.0, 127.5, 58.395, -0.0, 1 / 255, 1e-30, 1 - 2**-24]


class Binary(Computing):
    function: ClassVar[np.ufunc]

    def result_types(self) -> list[TensorType]:
        x, *rest = self.operands
        require(x.dtype in SINGLE_DTYPES, "the operand is not a float of at most 32 bits")
        require(all(y.dtype == x.dtype for y in rest), "the operands differ in dtype")
        if isinstance(self.op.value, tuple):
            extent = x.shape[from_front(self.op.axis, x.rank)]
            require(len(self.op.value) in (1, extent), "the list does not suit the axis")
        shape = x.shape
        for y in rest:
            pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
            require(all(a == b or 1 in (a, b) for a, b in pairs), "the shapes do not broadcast")
            shape = np.broadcast_shapes(x.shape, y.shape)
        return [TensorType(shape, x.dtype)]

    def origin(self, at: Points, shape: Shape) -> Points:
        return broadcast(at, shape)

    def others(self, at: Points) -> list[Argument]:
        value, dtype = self.op.value, self.operands[0].dtype
        if value is None:
            return [Taken(1, broadcast(at, self.operands[1].shape))]
        if not isinstance(value, tuple):
            return [stored(value, dtype).reshape(())]
        numbers = np.concatenate([stored(number, dtype) for number in value])
        return [np.asarray(numbers[at[self.op.axis] % len(numbers)])]

    def formula(self, *arguments: Array) -> Array:
        x, y = (each.astype(np.float32) for each in arguments[:: -1 if self.op.reverse else 1])
        most = np.finfo(np.float32).max if self.op.saturate else np.inf
        return arithmetic.cast(np.clip(self.function(x, y), -most, most), self.operands[0].dtype)

    def formula_bound(self, *arguments: Bound) -> Bound:
        divisor = int(not self.op.reverse) if self.function is np.divide else None
        return exactness.at_corners(self.formula, arguments, divisor)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if x.dtype not in SINGLE_DTYPES:
            return None
        parameters: Parameters = {"reverse": rng.random() < 0.25, "saturate": rng.random() < 0.2}
        kind = rng.random()
        if kind < 0.35 and x.rank and x.shape[axis := any_axis(rng, x.rank)] <= 256:
            return parameters | {"value": rng.choices(NUMBERS, k=x.shape[axis]), "axis": axis}
        return parameters | ({"value": rng.choice(NUMBERS)} if kind < 0.6 else {})

    @staticmethod
    def draw_operands(rng: Random, parameters: Parameters, x: TensorType) -> list[TensorType]:
        if "value" in parameters:
            return [x]
        extents = [rng.choice([1, 3 if n == 1 else n]) for n in x.shape[rng.randint(0, x.rank) :]]
        return [x, x._replace(shape=tuple(extents))][:: rng.choice([1, 1, -1])]
