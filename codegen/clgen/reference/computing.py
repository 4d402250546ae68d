"""The ops whose every element is a formula of several others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from clgen.reference import exactness
from clgen.reference.arrays import Array
from clgen.reference.definition import Definition
from clgen.reference.exactness import Bound
from clgen.reference.points import Points
from clgen.spec.numpy_types import numpy_dtype


class Taken(NamedTuple):
    """The elements of an operand at some points."""

    operand: int
    at: Points


Argument: TypeAlias = Taken | Array


class Computing(Definition):
    """The formula takes the first operand's element at `origin`, and then the `others`."""

    def others(self, at: Points) -> list[Argument]:
        """Its further arguments for the result's elements `at`."""
        raise NotImplementedError

    def formula(self, *arguments: Array) -> Array:
        raise NotImplementedError

    def formula_bound(self, *arguments: Bound) -> Bound:
        """The range of right results, given that of each argument."""
        return exactness.at_corners(self.formula, arguments)

    def evaluate(self, operands: Sequence[Array]) -> list[Array]:
        [y] = self.results
        if not y.size:
            return [np.empty(y.shape, numpy_dtype(y.dtype))]
        with np.errstate(all="ignore"):
            return [self.formula(*self._arguments(operands.__getitem__)).reshape(y.shape)]

    def bound(self, operands: Sequence[Bound]) -> list[Bound]:
        [y] = self.results
        if not y.size:
            return super().bound(operands)
        lows = self._arguments(lambda operand: operands[operand].low)
        highs = self._arguments(lambda operand: operands[operand].high)
        with np.errstate(all="ignore"):
            low, high = self.formula_bound(*map(Bound, lows, highs))
        return [Bound(low.reshape(y.shape), high.reshape(y.shape))]

    def _arguments(self, operand: Callable[[int], Array]) -> list[Array]:
        """Each for all elements of the result, flat."""
        shape = self.results[0].shape
        at = list(np.indices(shape, sparse=True))
        wanted = [Taken(0, self.origin(list(at), self.operands[0].shape)), *self.others(at)]
        found = (operand(x.operand)[tuple(x.at)] if isinstance(x, Taken) else x for x in wanted)
        return [np.broadcast_to(x, shape).reshape(-1) for x in found]


def broadcast(at: Points, shape: Sequence[int]) -> Points:
    """Where numpy's broadcasting finds the elements `at` in a tensor of this shape."""
    return [c if n != 1 else 0 for c, n in zip(at[len(at) - len(shape) :], shape, strict=True)]
