"""What the random ONNX and TFLite models share.

A model grows by trial: each new piece stays only if the runtime accepts it at all sizes. So the
generators need no shape rules, and may draw parameters that no exporter would.
"""

import copy
import random
from typing import NamedTuple

import numpy as np
from ml_dtypes import iinfo

from clgen.importers.check.oracle import CannotRun, oracle_for

RUNS = 3
MOST_ELEMENTS = 3000
SCALES = (0.5, 0.25, 0.1, 0.0372, 0.03, 0.007, 1.0, 3.0)


class Skip(Exception):
    """The piece does not suit the tensors so far."""


class Known(NamedTuple):
    """A tensor, with its value in each run."""

    key: object
    values: list

    @property
    def dtype(self):
        return self.values[0].dtype.name

    @property
    def rank(self):
        return self.values[0].ndim

    def extents(self, axis):
        return [value.shape[axis] for value in self.values]

    def least(self, axis):
        return min(self.extents(axis))


class RandomGraph:
    """Subclasses keep their graph in `draft`, and list their pieces by weight in `PIECES`.

    A piece is a method that takes a tensor, adds nodes, and gives the keys of its results.
    """

    def __init__(self, seed, folder):
        self.rng, self.folder = random.Random(seed), folder
        self.numbers = np.random.default_rng(seed)
        self.feeds = [{} for _ in range(RUNS)]
        self.tensors = []
        self.is_dynamic = self.chance(0.7)

    def build(self):
        """Gives the model's file. `feeds` are inputs that it accepts."""
        for _ in range(self.rng.choice([1, 1, 2, 3])):
            self.add_data_input()
        pieces = self.rng.randint(2, 9)
        for _ in range(5 * pieces):
            [name] = self.rng.choices(list(self.PIECES), self.PIECES.values())
            pieces -= self._attempt(getattr(self, name))
            if not pieces:
                break
        others = [x for x in self.tensors[:-1] if self.chance(0.15)]
        return self.finish([self.tensors[-1], *others])

    def _attempt(self, piece):
        before = copy.deepcopy(self.draft), [dict(feeds) for feeds in self.feeds]
        try:
            results = self.observe(piece(self.rng.choice(self.tensors[-3:])))
            if any(v.size > MOST_ELEMENTS or v.ndim > 5 for x in results for v in x.values):
                raise Skip
        except (CannotRun, Skip):
            self.draft, self.feeds = before
            return False
        self.tensors += results
        return True

    def observe(self, keys):
        path = self.save(keys)
        runs = list(map(oracle_for(path)(path).load(keys), self.feeds))
        return [Known(key, [np.array(run[key]) for run in runs]) for key in keys]

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def axis(self, x):
        need(x.rank)
        return self.rng.randrange(-x.rank, x.rank)

    def draw_extents(self):
        """An input's shape in each run, and as declared, with None for a dynamic extent."""
        declared = [
            None if self.is_dynamic and self.chance() else self.rng.choice([1, 2, 3, 4, 4, 6])
            for _ in range(self.rng.choice([1, 2, 3, 3, 4, 4]))
        ]
        axes = [[n] * RUNS if n else self.rng.sample(range(1, 8), RUNS) for n in declared]
        return list(zip(*axes, strict=True)), declared

    def draw_values(self, shape, dtype):
        """Floats lie on, beside and away from the ties of the scales."""
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.5)
        if "int" in dtype:
            most = min(iinfo(dtype).max, 40000)
            least = max(iinfo(dtype).min, -most)
            return np.asarray(self.numbers.integers(least, most, shape, endpoint=True), dtype)
        steps = self.numbers.integers(-250, 250, shape) / 2
        noise = self.numbers.choice([0, 0, 1e-7, -1e-7, 0.01], shape)
        return np.asarray(steps * self.numbers.choice(SCALES, shape) * (1 + noise), dtype)

    def draw_broadcast(self, x):
        """For each run, values that broadcast to `x`."""
        axes = range(self.rng.randint(0, x.rank), x.rank)
        kept = [axis for axis in axes if self.chance()]
        shapes = [[v.shape[axis] if axis in kept else 1 for axis in axes] for v in x.values]
        return [self.draw_values(shape, x.dtype) for shape in shapes]

    def draw_quant(self, dtype):
        limits = iinfo(dtype)
        zero_point = self.rng.randint(max(limits.min, -128), min(limits.max, 255))
        return self.rng.choice(SCALES), zero_point

    def feed(self, key, values):
        for feeds, value in zip(self.feeds, values, strict=True):
            feeds[key] = value
        return Known(key, values)

    def partners(self, x, axis=None):
        """The tensors that have the type and shape of `x`, except along `axis`."""

        def outline(tensor):
            shapes = [value.shape for value in tensor.values]
            if axis is not None and tensor.rank == x.rank:
                shapes = [np.delete(shape, axis).tolist() for shape in shapes]
            return tensor.dtype, tensor.rank, shapes

        return [other for other in self.tensors if outline(other) == outline(x)]


def declared_shape(values):
    extents = zip(*(value.shape for value in values), strict=True)
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in extents]


def need(condition):
    if not condition:
        raise Skip
