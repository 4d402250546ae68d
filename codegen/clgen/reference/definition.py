"""What the reference knows of one op."""

import functools
from collections.abc import Callable, Sequence
from importlib import import_module
from random import Random
from typing import ClassVar, TypeAlias

import numpy as np

from clgen._catalogue import class_name
from clgen.reference.arrays import Array, bits
from clgen.reference.conversions import Conversion
from clgen.reference.draws import Parameters
from clgen.reference.exactness import Bound
from clgen.reference.points import Points
from clgen.reference.tensors import BoundOp, Shape, TensorType, stored
from clgen.spec.numpy_types import numpy_dtype

# The values of an operand, by its position, at some points.
Look: TypeAlias = Callable[[int, Points], Array]
# Which operand each element comes from, and where in it: in any, or in each by its position.
Located: TypeAlias = tuple[Array | int, Points | dict[int, Points]]


class Definition:
    """An op applied to operands of known types. Raises SpecError if it does not suit them.

    An op that moves one operand to one result gives `shape`, `result` and `origin`, each of which
    changes nothing by default. Any other gives `result_types`, `move` and `origins` instead.
    """

    # How often random specs hold the op, against the others.
    weight: ClassVar[int] = 1

    def __init__(self, op: BoundOp, operands: Sequence[TensorType]) -> None:
        self.op, self.operands = op, operands
        self.results = self.result_types()

    @classmethod
    def form(cls, op: BoundOp, operand_count: int) -> "type[Definition]":
        """The class for these parameters, if the op has forms that share little."""
        return cls

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        """Random parameters that are valid for the operand `x`; None if the op does not suit it."""
        raise NotImplementedError

    @staticmethod
    def draw_operands(rng: Random, parameters: Parameters, x: TensorType) -> list[TensorType]:
        """All operands for those parameters. One of them is `x` itself.

        By default, the others are those that `draw` has left under the key `operands`.
        """
        return [x, *parameters.pop("operands", ())]

    def shape(self, shape: Shape) -> Sequence[int]:
        """The result's shape, given the operand's."""
        return shape

    def result(self, x: Array) -> Array:
        """The result, by the numpy or einops call that defines it. It may be a view."""
        return x

    def origin(self, at: Points, shape: Shape) -> Points:
        """Where the result's elements `at` lie in the operand. Outside it means the fill."""
        return at

    def conversion(self, operand: TensorType) -> Conversion | None:
        """What happens to an operand's values before they move; None if every bit is kept."""
        return None

    def fill_value(self) -> float:
        quantization = self.results[0].quantization
        return quantization[1] if quantization else 0

    @property
    def fill(self) -> Array:
        """The element that stands where the operands have none, as an array of one."""
        return stored(self.fill_value(), self.results[0].dtype)

    def result_types(self) -> list[TensorType]:
        x = self.operands[0]
        return [x._replace(shape=tuple(self.shape(x.shape)))]

    def move(self, operands: Sequence[Array]) -> list[Array]:
        """All results. The operands come as unsigned words, and are not all empty."""
        return [np.asarray(self.result(operands[0]))]

    def origins(self, at: Points, result: int) -> tuple[Array | int, Points]:
        """For the elements `at` of a result: which operand each comes from, and where in it."""
        return 0, self.origin(at, self.operands[0].shape)

    def locate(self, at: Points, result: int, look: Look) -> Located:
        """As `origins`, for an op that must look at indices to tell."""
        return self.origins(at, result)

    def index_extents(self) -> dict[int, int]:
        """For each operand that holds indices: how many places they choose from, at least."""
        return {}

    def bound(self, operands: Sequence[Bound]) -> list[Bound]:
        """The range of each result's right values, given those of the converted operands."""
        lows = highs = self.evaluate([x.low for x in operands])
        if any(x.low is not x.high for x in operands):
            highs = self.evaluate([x.high for x in operands])
        return list(map(Bound, lows, highs))

    def evaluate(self, operands: Sequence[Array]) -> list[Array]:
        """All results, of converted operands. An op that looks at values replaces this."""
        dtype = numpy_dtype(self.results[0].dtype)
        if not any(result.size for result in self.results):
            return [np.empty(result.shape, dtype) for result in self.results]
        fill = self.fill
        if not any(x.size for x in operands):
            return [np.full(self.results[0].shape, fill[0], dtype)]
        return [y.view(dtype) for y in self.move([bits(x) for x in operands])]


@functools.cache
def definition_of(op: str) -> type[Definition]:
    found: type[Definition] = getattr(import_module(f"clgen.reference.ops.{op}"), class_name(op))
    return found


def define(op: BoundOp, operands: Sequence[TensorType]) -> Definition:
    return definition_of(op.op).form(op, len(operands))(op, operands)
