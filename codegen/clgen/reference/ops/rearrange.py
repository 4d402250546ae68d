"""The definition of rearrange."""

import math
import re
from collections.abc import Sequence
from random import Random
from typing import Any

import einops

from clgen.reference.arrays import Array
from clgen.reference.axes import quotient, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, cut, divisor
from clgen.reference.points import Points, digits, number
from clgen.reference.tensors import BoundOp, Shape, TensorType
from clgen.spec.patterns import Pattern, Side


class Rearrange(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        _, right, extents = pattern_axes(self.op, shape)
        return [math.prod(extents[name] for name in group) for group in right]

    def result(self, x: Array) -> Array:
        # A prefix keeps axis names apart from einops' own arguments and from Python's keywords.
        pattern = re.sub(r"\b(?!1\b)(?=\w)", "axis_", self.op.pattern)
        return einops.rearrange(
            x, pattern, **{f"axis_{name}": n for name, n in self.op.sizes.items()}
        )

    def origin(self, at: Points, shape: Shape) -> Points:
        left, right, extents = pattern_axes(self.op, shape)
        index: dict[str, Any] = {}
        for group, position in zip(right, at, strict=True):
            index.update(zip(group, digits(position, [extents[n] for n in group]), strict=True))
        return [number([index[n] for n in group], [extents[n] for n in group]) for group in left]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank or 0 in x.shape:
            return None
        left, names, sizes = [], [], {}
        for axis, extent in enumerate(x.shape):
            group = [f"a{axis}", f"b{axis}"][: rng.randint(1, 2)]
            if len(group) == 2:
                sizes[rng.choice(group)] = divisor(rng, extent)
            left.append(f"({' '.join(group)})")
            names += group
        if x.rank > 1 and "b0" not in names and rng.random() < 0.3:
            left[0] = names[0] = "..."
        rng.shuffle(names)
        right = []
        for count in cut(rng, len(names), rng.randint(1, 5)):
            right.append(f"({' '.join(names[:count])})")
            del names[:count]
        return {"pattern": f"{' '.join(left)} -> {' '.join(right)}", "sizes": sizes}


def pattern_axes(op: BoundOp, shape: Shape) -> tuple[Side, Side, dict[str, int]]:
    """The two sides of a rearrange, and the extent of each name in them."""
    left, right = Pattern.parse(op.pattern).expand(len(shape))
    extents = dict(op.sizes)
    for group, extent in zip(left, shape, strict=True):
        known = math.prod(extents.get(name, 1) for name in group)
        if missing := [name for name in group if name not in extents]:
            extents[missing[0]] = quotient(extent, known, "sizes")
        else:
            require(known == extent, f"sizes: {known} does not match an axis of {extent}")
    return left, right, extents
