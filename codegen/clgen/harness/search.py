"""Finds symbol values that make a valid call, by repairing one false condition at a time."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clgen.harness.conditions import (
    Form,
    Miss,
    Scope,
    Values,
    leaves,
    misses,
    symbols_in,
    total_cost,
)
from clgen.harness.strides import INPUT_STYLES, OUTPUT_STYLES, Placement, overlap
from clgen.spec import Spec, SpecError, symbol_kinds

_FLOATS = (0.0039, 0.1, 0.25, 1.0, 1.7, 12.5)
_STEPS = 12  # repairs to try, on top of two for each symbol
_STALLS = 4  # repairs in a row that may fail to help


class Point(NamedTuple):
    """Values of the spec's own symbols, and a placement for each tensor with run-time strides."""

    values: Values
    placements: dict[str, Placement]


class Search:
    """The calls that one manifest admits."""

    def __init__(
        self, manifest: Mapping[str, Any], spec: Spec, pinned: Values, rng: random.Random
    ) -> None:
        self.rng = rng
        self.pinned = pinned
        self.kinds = symbol_kinds(spec)
        self.definitions = {d["name"]: d["value"] for d in manifest.get("definitions", [])}
        self.requires = [entry["condition"] for entry in manifest.get("requires", [])]
        self.tensors = {t["name"]: t for t in [*manifest["inputs"], *manifest["outputs"]]}
        self.outputs = [tensor["name"] for tensor in manifest["outputs"]]

        # Symbols that the manifest has and the spec has not are a tensor's strides and offset.
        placed = set(manifest["symbols"]) - set(self.kinds)
        self.owners = {
            symbol: name
            for name, tensor in self.tensors.items()
            for symbol in (*tensor["strides"], tensor["offset"])
            if isinstance(symbol, str) and symbol in placed
        }
        self.strided = list(dict.fromkeys(self.owners.values()))
        self.free = [n for n, kind in self.kinds.items() if kind != "float" and n not in pinned]
        self.extents = self._free_in([e for t in self.tensors.values() for e in t["shape"]])
        self.innermost = self._free_in([e for t in self.tensors.values() for e in t["shape"][-1:]])

    def draw(self, sizes: Mapping[str, int], style: str, largest: int = 6) -> Point:
        """A starting point with the given sizes; other sizes are random, up to `largest`."""
        values: Values = {}
        for name, kind in self.kinds.items():
            if kind == "float":
                values[name] = self.rng.choice(_FLOATS)
            elif kind == "int":
                values[name] = self.rng.randint(-largest, largest)
            else:
                values[name] = sizes.get(name, self.rng.randint(1, largest))
        placements = {name: self._placement(name, style) for name in self.strided}
        return Point(values | self.pinned, placements)

    def repair(self, point: Point, goal: Form, budget: int) -> Point | None:
        """A valid call near `point` for which `goal` holds, with at most `budget` elements."""
        found = self._misses(point, goal, budget)
        stalls = 0
        for _ in range(_STEPS + 2 * len(self.free)):
            if not found or stalls == _STALLS:
                break
            cost = total_cost(found)
            for neighbour in self._neighbours(point, self.rng.choice(found)):
                others = self._misses(neighbour, goal, budget)
                if total_cost(others) <= total_cost(found):
                    point, found = neighbour, others
                    if total_cost(found) <= cost - 0.9:
                        break
            stalls = 0 if total_cost(found) < cost else stalls + 1
        return None if found else point

    def values(self, point: Point) -> Values:
        """The value of every symbol in the manifest."""
        values = dict(point.values)
        scope = Scope(point.values, self.definitions)
        for name, placement in point.placements.items():
            tensor = self.tensors[name]
            strides, offset = placement.place([scope.value(e) for e in tensor["shape"]])
            values.update(zip(tensor["strides"], strides, strict=True))
            values[tensor["offset"]] = offset
        return values

    def elements(self, point: Point) -> int:
        """The size of the largest tensor, counting an extent of 0 as 1."""
        scope = Scope(point.values, self.definitions)
        return max(
            math.prod(max(scope.value(extent), 1) for extent in tensor["shape"])
            for tensor in self.tensors.values()
        )

    def not_empty(self) -> Form:
        """The condition that every extent that can change is at least 1."""
        extents = [e for tensor in self.tensors.values() for e in tensor["shape"]]
        distinct = {str(extent): extent for extent in extents if self._free_in([extent])}
        return ["and", *(["<", 0, extent] for extent in distinct.values())]

    def _misses(self, point: Point, goal: Form, budget: int) -> list[Miss]:
        try:
            scope = Scope(self.values(point), self.definitions)
            found = misses(["and", goal, *self.requires], scope)
            excess = self.elements(point) - budget
            for name in self.outputs:
                found += self._overlaps(self.tensors[name], scope)
        except (SpecError, OverflowError):
            return [Miss(["+", *self.free], 1 << 63)] * 1000
        if excess > 0:
            found.append(Miss(["*", *self.extents], excess))
        return found

    def _overlaps(self, tensor: Mapping[str, Any], scope: Scope) -> list[Miss]:
        """A caller must not ask for an output that overlaps itself, and neither may we."""
        forms = [*tensor["shape"], *tensor["strides"]]
        if all(isinstance(form, int) for form in forms):
            return []
        shape = [scope.value(form) for form in tensor["shape"]]
        gap = overlap(shape, [scope.value(form) for form in tensor["strides"]])
        return [Miss(["+", *forms], gap)] if gap else []

    def _neighbours(self, point: Point, miss: Miss) -> Iterator[Point]:
        """Points that differ in one thing on which the miss depends."""
        symbols = symbols_in(miss.form, self.definitions)
        tensors = list(dict.fromkeys(self.owners[s] for s in symbols if s in self.owners))
        extents = [extent for name in tensors for extent in self.tensors[name]["shape"]]
        names = self._free_in([miss.form, *extents])
        constants = [c for c in leaves(miss.form, self.definitions) if isinstance(c, int)]

        for name in self.rng.sample(names, min(len(names), 4)):
            for value in self._candidates(int(point.values[name]), miss.gap, constants):
                if value >= 0 or self.kinds[name] == "int":
                    yield point._replace(values=point.values | {name: value})
        for name in tensors:
            for style in OUTPUT_STYLES:
                placements = point.placements | {name: self._placement(name, style)}
                yield point._replace(placements=placements)

    def _candidates(self, value: int, gap: int, constants: Sequence[int]) -> list[int]:
        """Values to try for one symbol, the likeliest and nearest first."""
        moduli = [c for c in constants if 1 < c <= 1 << 16][:3]
        near = [value - gap, value + gap, value + 1, value - 1]
        near += [value + -value % modulus for modulus in moduli]
        far = [value * 2, value // 2, *moduli, 1, 2, self.rng.randint(3, 16), 0]
        return [candidate for candidate in dict.fromkeys(near + far) if candidate != value]

    def _placement(self, tensor: str, style: str) -> Placement:
        styles = OUTPUT_STYLES if tensor in self.outputs else INPUT_STYLES
        chosen = style if style in styles else self.rng.choice(styles)
        return Placement(chosen, self.rng.getrandbits(32))

    def _free_in(self, forms: Sequence[Form]) -> list[str]:
        return [name for name in symbols_in(["+", *forms], self.definitions) if name in self.free]
