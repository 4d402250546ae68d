"""Chooses the calls on which the C self-test runs a kernel."""

import math
import random
from collections import defaultdict

from clgen.emit.host_resolve import Entry
from clgen.harness.conditions import Scope, Values, symbols_in
from clgen.harness.search import Point, Search
from clgen.spec import Spec
from clgen.spec.dtypes import DTYPES

_SMALL = 1 << 16  # elements in a tensor
_LARGE = 32 << 20  # bytes in a tensor: enough to time, and little enough for a phone
_MOST_VARIANTS = 8
_ATTEMPTS = 4

# Lengths for the innermost axes: past a tile's edge, whole tiles, and narrow.
_LENGTHS = (67, 80, 3, 33)


def selftest_calls(manifest: Entry, spec: Spec) -> list[Values]:
    """Small calls that reach different variants, then a large one. Empty if none is found."""
    if not manifest.get("symbols"):
        return [{}]
    search = Search(manifest, spec, {}, random.Random(0))
    budget = max(_SMALL, 4 * search.elements(search.draw({}, "dense", largest=1)))
    conditions = [variant["when"] for variant in manifest["variants"]]

    small: dict[int, Point] = {}
    for wanted in reversed(range(len(conditions))[:_MOST_VARIANTS]):
        for attempt in range(_ATTEMPTS):
            if wanted in small or (attempt > 1 and small):
                break
            sizes = dict.fromkeys(search.innermost[:2], _LENGTHS[attempt])
            start = search.draw(sizes, "dense" if attempt else "padded rows", largest=4)
            goal = ["and", conditions[wanted], search.not_empty()]
            if point := search.repair(start, goal, budget):
                scope = Scope(search.values(point), search.definitions)
                chosen = next(i for i, when in enumerate(conditions) if scope.value(when))
                small.setdefault(chosen, point)

    # A kernel may have nothing but empty calls.
    points = [*small.values(), _large(manifest, search)]
    points = points if any(points) else [search.repair(search.draw({}, "dense"), 1, budget)]
    return [search.values(point) for point in points if point]


def _large(manifest: Entry, search: Search) -> Point | None:
    """Doubles the inputs' axes in turn. Other sizes, such as blocks and paddings, stay small."""
    axes: defaultdict[int, list[str]] = defaultdict(list)
    for tensor in manifest["inputs"]:
        for depth, extent in enumerate(reversed(tensor["shape"])):
            axes[depth] += symbols_in(extent, search.definitions)
    groups = [names for names in axes.values() if names] or [search.extents]

    size = max(DTYPES[tensor["dtype"]].size for tensor in search.tensors.values())
    wanted = _LARGE // size
    point = search.draw(dict.fromkeys(search.free, 2), "dense", largest=2)
    for turn in range(int(math.log2(wanted)) * len(groups)):
        doubled = {name: 2 * point.values[name] for name in groups[turn % len(groups)]}
        grown = point._replace(values=point.values | doubled)
        if search.elements(grown) > wanted * 3 // 2:
            break
        point = grown
    return search.repair(point, search.not_empty(), max(2 * wanted, search.elements(point)))
