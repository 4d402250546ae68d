"""Ways to lay a tensor out in its buffer, for kernels that take strides at run time."""

import random
from functools import lru_cache
from typing import NamedTuple

OUTPUT_STYLES = ("dense", "aligned rows", "padded rows", "permuted", "stepped", "negative")
INPUT_STYLES = (*OUTPUT_STYLES, "zero")

_ALIGNED = 64  # elements


class Placement(NamedTuple):
    """A style of strides, with a seed for the choices that the style leaves open."""

    style: str
    seed: int
    fastest: int | None = None  # an axis to put innermost

    @lru_cache(maxsize=4096)  # noqa: B019 - a search asks again and again, and tuples are small
    def place(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
        """The strides and the offset of a tensor of this shape."""
        rng = random.Random(self.seed)
        axes = list(reversed(range(len(shape))))
        if self.style == "permuted":
            rng.shuffle(axes)
        axes.sort(key=lambda axis: axis != self.fastest)

        strides = [0] * len(shape)
        step = rng.randint(2, 3) if self.style == "stepped" else 1
        for depth, axis in enumerate(axes):
            strides[axis] = step
            step *= max(shape[axis], 1)
            if self.style == "padded rows" and depth < 2:
                step += rng.randint(1, 3)
            if self.style == "aligned rows" and depth == 0:
                step += 16 - step % 16

        offset = {"dense": 0, "aligned rows": _ALIGNED}.get(self.style, rng.randint(1, 7))
        for axis in rng.sample(axes, (len(axes) + 1) // 2):
            if self.style == "zero":
                strides[axis] = 0
            if self.style == "negative":
                offset += strides[axis] * max(shape[axis] - 1, 0)
                strides[axis] = -strides[axis]
        return tuple(strides), offset
