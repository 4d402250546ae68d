"""Chooses the calls on which a kernel is validated."""

import random
from typing import NamedTuple

from clgen.manifest import Choice, Form, Manifest, Values, resolve
from clgen.manifest.stride_styles import INPUT_STYLES
from clgen.manifest.valid_calls import Point, Search
from clgen.spec import Spec, SpecError

# Extents on and around the edges of vectors and tiles.
_EDGES = (15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 129, 144, 257, 272)
_ATTEMPTS = 6
_GROWTH = 128  # how far past the budget a variant is pursued: beyond a CPU's cache
_FAR_SCALES = (1, 4, 16) * 3


class Trial(NamedTuple):
    """One call to check. With no variant, the manifest chooses, as it does for a user."""

    values: Values
    variant: Choice | None = None


class Spread(NamedTuple):
    trials: list[Trial]
    unreached: list[str]  # the variants for which no call was found


def spread(
    manifest: Manifest,
    spec: Spec,
    *,
    seed: int,
    budget: int,
    pinned: Values,
    example: Values | None = None,
) -> Spread:
    """Calls that cover small, large and empty extents, each style of strides and each variant.

    `budget` is the usual limit on a tensor's elements; `pinned` symbols keep their values.
    `example` is a call that is known to be valid, from which the search can start.
    """
    if not manifest.symbols:
        return Spread([Trial({}), Trial({}, "fallback")], [])

    search = Search(manifest, spec, pinned, random.Random(seed))
    sampler = _Sampler(search, budget, example)
    small, large = sampler.find(large=False), sampler.find(large=True)
    points = [small, large, *sampler.degenerate()]
    if search.strided:
        points += [sampler.find(large=True, style=style) for style in INPUT_STYLES]
    trials = [Trial(search.values(point)) for point in points if point]
    trials += [Trial(example)] if example else []

    unreached = []
    for index, variant in enumerate(manifest.variants):
        reaching = sampler.reaching(variant.serves)
        trials += [Trial(search.values(point), index) for point in reaching]
        if not reaching:
            unreached.append(variant.name)
    if not trials:
        if not search.free:
            resolve(manifest, search.values(search.draw({}, "dense")))  # It names the reason.
        raise SpecError(
            f"found no values of {', '.join(search.kinds)} that make a valid call; "
            "give some to clgen validate with --set NAME=VALUE"
        )

    # The fallback must serve every call, so it gets a sample of them all.
    trials += [Trial(trial.values, "fallback") for trial in trials[:2] + trials[2::4]]
    distinct = {(tuple(trial.values.items()), trial.variant): trial for trial in trials}
    return Spread(list(distinct.values()), unreached)


class _Sampler:
    """Draws valid calls of several sorts from a search."""

    def __init__(self, search: Search, budget: int, example: Values | None) -> None:
        self.search = search
        self.example = {name: example[name] for name in search.kinds} if example else {}
        # Fixed and pinned extents can be far over the budget by themselves.
        smallest = search.elements(search.draw({}, "dense", largest=1).values)
        given = search.elements(self.example) if example else 0
        self.budget = max(budget, 4 * smallest, given)
        self.ceiling = max(budget * _GROWTH, self.budget)

    def find(self, *, large: bool, goal: Form = 1, style: str = "dense") -> Point | None:
        """A call that meets the goal, with no empty tensor if it can be helped."""
        for attempt in range(_ATTEMPTS):
            sizes = self._large_sizes() if large and attempt < _ATTEMPTS - 2 else {}
            start = self.search.draw(sizes, style, largest=6 if attempt < 3 else 3)
            if attempt >= _ATTEMPTS - 2:
                start.values.update(self.example)
            wanted = ["and", goal, self.search.not_empty()] if attempt < _ATTEMPTS - 1 else goal
            if point := self.search.repair(start, wanted, self.budget):
                return point
        return None

    def reaching(self, when: Form) -> list[Point]:
        """Calls for which a variant's condition holds: two large ones and a small one."""
        first = self.find(large=True, goal=when)
        if not first:
            point = self._far(when)
            return [point] if point else []
        others = [self.find(large=large, goal=when, style="any") for large in (True, False)]
        return [first, *filter(None, others)]

    def degenerate(self) -> list[Point | None]:
        """Calls with extents of 1 and of 0."""
        search = self.search
        points = [search.repair(search.draw({}, "dense", largest=1), 1, self.budget)]
        for name in search.rng.sample(search.free, min(len(search.free), 3)):
            start = search.draw({name: 0}, "any")
            points.append(search.repair(start, ["==", name, 0], self.budget))
        return points

    def _far(self, when: Form) -> Point | None:
        """More tries, for a variant that only tensors past the budget can reach."""
        for scale in _FAR_SCALES:
            sizes = {name: size * scale for name, size in self._large_sizes().items()}
            start = self.search.draw(sizes, "dense", largest=3)
            wanted = ["and", when, self.search.not_empty()]
            if point := self.search.repair(start, wanted, self.ceiling):
                return point
        return None

    def _large_sizes(self) -> dict[str, int]:
        """Two long axes, mostly innermost ones, since tiles and vectors lie along those."""
        search = self.search
        names = search.rng.sample(search.extents, len(search.extents))
        if search.rng.random() < 0.75:
            names.sort(key=lambda name: name not in search.innermost)
        return {name: search.rng.choice(_EDGES) for name in names[:2]}
