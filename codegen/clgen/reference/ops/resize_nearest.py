"""The definition of resize_nearest: ONNX's and TFLite's formulas, in exact fractions."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType

HALF = Fraction(1, 2)
# The position of the result's element x, given the scale and the old and new extents.
POSITIONS: dict[str, Callable[[int, Fraction, int, int], Fraction | int]] = {
    "half_pixel": lambda x, scale, old, new: (x + HALF) / scale - HALF,
    "half_pixel_symmetric": lambda x, scale, old, new: (
        old * HALF * (1 - new / (scale * old)) + (x + HALF) / scale - HALF
    ),
    "pytorch_half_pixel": lambda x, scale, old, new: (x + HALF) / scale - HALF if new > 1 else 0,
    "tf_half_pixel_for_nn": lambda x, scale, old, new: (x + HALF) / scale,
    "asymmetric": lambda x, scale, old, new: x / scale,
    "align_corners": lambda x, scale, old, new: x * Fraction(old - 1, new - 1) if new > 1 else 0,
    "align_corners_half_pixel": lambda x, scale, old, new: (
        (x + HALF) * (Fraction(old - 1, new - 1) if new > 1 else old)
    ),
}
ROUNDINGS: dict[str, Callable[[Fraction | int], int]] = {
    "round_prefer_floor": lambda position: math.ceil(position - HALF),
    "round_prefer_ceil": lambda position: math.floor(position + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


class ResizeNearest(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        op, result = self.op, list(shape)
        named = [from_front(axis, len(shape)) for axis in op.axes]
        require(len(set(named)) == len(named), "axes: one is named twice")
        for i, axis in enumerate(named):
            result[axis] = op.sizes[i] if op.sizes else math.floor(shape[axis] * op.ratio(i))
            require(shape[axis] > 0 or result[axis] == 0, "an empty axis cannot grow")
        return result

    def result(self, x: Array) -> Array:
        for i, axis in enumerate(self.op.axes):
            x = np.take(x, self._nearest(i, np.arange(self.results[0].shape[axis])), axis)
        return x

    def origin(self, at: Points, shape: Shape) -> Points:
        for i, axis in enumerate(self.op.axes):
            at[axis] = self._nearest(i, at[axis])
        return at

    def _nearest(self, entry: int, coordinates: Array) -> Array:
        axis = self.op.axes[entry]
        old, new = self.operands[0].shape[axis], self.results[0].shape[axis]
        scale = self.op.ratio(entry) or Fraction(new, old)
        position, rounded = POSITIONS[self.op.coordinates], ROUNDINGS[self.op.rounding]
        distinct, places = np.unique(coordinates, return_inverse=True)
        found = [rounded(position(x, scale, old, new)) for x in distinct.tolist()]
        return np.asarray(np.clip(found, 0, old - 1)[places])

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank:
            return None
        axes = rng.sample(range(x.rank), rng.randint(1, min(x.rank, 2)))
        extents = [x.shape[axis] for axis in axes]
        sizes = {"sizes": [n and rng.choice([2 * n, 1, rng.randint(0, 2 * n)]) for n in extents]}
        scales = {"scales": [rng.choice([2, 2, 3, 1, 0.5, 1.5, 0.6, 1.7]) for _ in axes]}
        return {
            "axes": [axis - rng.choice([0, x.rank]) for axis in axes],
            **rng.choice([sizes, sizes, scales, sizes | scales]),
            "coordinates": rng.choice(list(POSITIONS)),
            "rounding": rng.choice(list(ROUNDINGS)),
        }
