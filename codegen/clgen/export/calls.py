"""Chooses the calls on which the C self-test runs a kernel."""

import math
import random
from collections import defaultdict

from clgen.manifest import Manifest, Scope, Values
from clgen.manifest.scope import symbols_in
from clgen.manifest.valid_calls import Point, Search
from clgen.spec import Spec
from clgen.spec.dtypes import DTYPES

_SMALL = 1 << 16  # elements in a tensor
_LARGE = 32 << 20  # bytes in a tensor: enough to time, and little enough for a phone

# Lengths for the inputs' and outputs' innermost axes, and a style for run-time strides. The lengths
# are past a tile's edge, whole vectors, or narrow.
_DRAWS = (
    ((67, 45), "padded rows"),
    ((80, 48), "dense"),
    ((3, 64), "dense"),
    ((64, 3), "dense"),
    ((16, 16), "aligned rows"),
    ((5, 7), "negative"),
)


def selftest_calls(manifest: Manifest, spec: Spec) -> list[Values]:
    """Small calls that reach different variants, then a large one. Empty if none is found."""
    if not manifest.symbols:
        return [{}]
    search = Search(manifest, spec, {}, random.Random(0))
    budget = max(_SMALL, 4 * search.elements(search.draw({}, "dense", largest=1).values))
    conditions = [variant.when for variant in manifest.variants]

    small: dict[int, Point] = {}
    for lengths, style in _DRAWS:
        sizes = dict(zip(search.innermost, lengths, strict=False))
        start = search.draw(sizes, style, largest=3)
        if point := search.repair(start, search.not_empty(), budget):
            scope = Scope(search.values(point), search.definitions)
            chosen = next(index for index, when in enumerate(conditions) if scope.value(when))
            small.setdefault(chosen, point)

    points = [*small.values(), _large(manifest, search)]
    if not any(points):  # A kernel may have nothing but empty calls.
        points = [search.repair(search.draw({}, "dense"), 1, budget)]
    return [search.values(point) for point in points if point]


def _large(manifest: Manifest, search: Search) -> Point | None:
    """Doubles the inputs' axes in turn. Other sizes, such as blocks and paddings, stay small."""
    axes: defaultdict[int, list[str]] = defaultdict(list)
    for tensor in manifest.inputs:
        for depth, extent in enumerate(reversed(tensor.shape)):
            axes[depth] += symbols_in(extent, search.definitions)
    groups = [names for names in axes.values() if names] or [search.extents]

    size = max(DTYPES[tensor.dtype].size for tensor in search.tensors.values())
    wanted = _LARGE // size
    point = search.draw(dict.fromkeys(search.free, 2), "dense", largest=2)
    for turn in range(int(math.log2(wanted)) * len(groups)):
        doubled = {name: 2 * point.values[name] for name in groups[turn % len(groups)]}
        grown = point._replace(values=point.values | doubled)
        if search.elements(grown.values) > wanted * 3 // 2:
            break
        if Scope(grown.values, search.definitions).value(["and", *search.image_limits]):
            point = grown
    return search.repair(point, search.not_empty(), max(2 * wanted, search.elements(point.values)))
