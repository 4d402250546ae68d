"""Checks a sample of a result against the reference, at a cost that does not grow with it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clgen import reference
from clgen.manifest import Values
from clgen.spec import Spec

from .compare import Mismatch
from .data import Array

SAMPLE_SIZE = 1 << 15


class Readable(NamedTuple):
    """A tensor that may not be on the host. `read` gives the elements at rows of indices."""

    shape: tuple[int, ...]
    read: Callable[[Array], Array]

    @classmethod
    def of(cls, array: Array) -> "Readable":
        return cls(array.shape, partial(_elements, array))


def against_sample(
    spec: Spec,
    values: Values,
    inputs: Sequence[Array],
    outputs: Sequence[Readable],
    tolerance: float = 0,
) -> Mismatch | None:
    """Check random elements of each output, many of them on its edges.

    With a `tolerance`, floats may be off by that fraction, and integers by 1.
    """

    def read(number: int, coordinates: Array) -> Array:
        return _elements(inputs[number], coordinates)

    for number, output in enumerate(outputs):
        if 0 in output.shape:
            continue
        indices = _positions(output.shape)
        got = output.read(indices)
        expected, bound = reference.sample(spec, values, number, indices, read)
        wrong = np.flatnonzero(reference.mismatches(got, expected, bound))
        if tolerance:
            slack = 1 if got.dtype.kind in "iu" else 0
            wrong = wrong[~np.isclose(np.float64(got[wrong]), expected[wrong], tolerance, slack)]
        if wrong.size:
            first = wrong[0]
            where = tuple(map(int, indices[first]))
            count = len(np.unique(indices[wrong], axis=0))
            return Mismatch(number, where, np.array(got[first]), np.array(expected[first]), count)
    return None


def _elements(array: Array, indices: Array) -> Array:
    return np.broadcast_to(array[tuple(indices.T)], len(indices))


def _positions(shape: Sequence[int]) -> Array:
    """Random indices. Towards the end, ever more of their coordinates are the first or last."""
    rng = np.random.default_rng()
    extents = np.array(shape, np.int64)
    size = SAMPLE_SIZE, len(shape)
    inside = rng.integers(0, extents, size)
    edges = rng.integers(0, 2, size) * (extents - 1)
    chance = np.linspace(-1, 1, SAMPLE_SIZE)[:, None]
    indices = np.where(rng.random(size) < chance, edges, inside)
    indices[0], indices[-1] = 0, extents - 1
    return indices
