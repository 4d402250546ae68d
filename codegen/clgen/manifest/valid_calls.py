"""Finds symbol values that make a valid call, by repairing one false condition at a time."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clgen.spec import Spec, symbol_kinds

from .misses import Miss, misses, total_cost
from .model import Form, Manifest
from .scope import Scope, Values, parts, symbols_in
from .stride_styles import INPUT_STYLES, OUTPUT_STYLES, Placement

_FLOATS = (0.0039, 0.1, 0.25, 1.0, 1.7, 12.5)
_STEPS = 12  # repairs to try, on top of a few for each symbol and each tensor with run-time strides
_STALLS = 4  # repairs in a row that may fail to help
# Sizes of image that every device has, by the number of coordinates.
_SAFE_IMAGES = {1: [65536], 2: [4096, 4096], 3: [4096, 4096, 2048]}
_HOPELESS = 1000  # the number of misses that an overflow counts as


class Point(NamedTuple):
    """Values of the spec's own symbols, and a placement for each tensor with run-time strides."""

    values: Values
    placements: dict[str, Placement]


class Search:
    """The calls that one manifest admits."""

    def __init__(self, manifest: Manifest, spec: Spec, pinned: Values, rng: random.Random) -> None:
        self.rng = rng
        self.pinned = pinned
        self.kinds = symbol_kinds(spec)
        self.definitions = manifest.definitions
        self.requires = [entry.condition for entry in manifest.requires]
        self.tensors = {t.name: t for t in manifest.tensors}
        self.outputs = [tensor.name for tensor in manifest.outputs]

        # Symbols that the manifest has and the spec has not are a tensor's strides and offset.
        placed = set(manifest.symbols) - set(self.kinds)
        self.owners = {
            symbol: name
            for name, tensor in self.tensors.items()
            for symbol in (*tensor.strides, tensor.offset)
            if isinstance(symbol, str) and symbol in placed
        }
        self.strided = list(dict.fromkeys(self.owners.values()))
        # A manifest refuses only outputs that provably overlap; a test must avoid all that may.
        self.requires += [
            _nested(tensor.shape, tensor.strides)
            for tensor, entry in zip(manifest.outputs, spec.outputs, strict=False)
            if isinstance(entry.strides, tuple) and symbols_in(tensor.bytes, self.definitions)
        ]
        # The elements of the largest tensor, with an extent of 0 counted as 1.
        shapes = [tensor.shape for tensor in self.tensors.values()]
        self.size = ["max", *(["*", 1, *(["max", e, 1] for e in shape)] for shape in shapes)]
        self.free = [n for n, kind in self.kinds.items() if kind != "float" and n not in pinned]
        self.extents = self._free_in([self.size])
        self.innermost = self._free_in([extent for shape in shapes for extent in shape[-1:]])
        least = Scope(dict.fromkeys(self.kinds, 1) | pinned, self.definitions)
        self.image_limits = [
            ["<=", side, max(most, least.value(side))]
            for tensor in manifest.tensors
            for side, most in zip(
                tensor.image_size, _SAFE_IMAGES.get(len(tensor.image), ()), strict=True
            )
        ]
        self.requires += self.image_limits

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
        condition = ["and", goal, *self.requires, ["<=", self.size, budget]]
        found = self._misses(point, condition)
        stalls = 0
        for _ in range(_STEPS + 2 * len(self.free) + 3 * len(self.strided)):
            if not found or stalls == _STALLS:
                break
            cost, miss = total_cost(found), self.rng.choice(found)
            for neighbour in self._neighbours(point, miss):
                # Most neighbours do nothing for the chosen miss, and that is quick to see.
                left = total_cost(self._misses(neighbour, miss.form))
                if left >= miss.cost:
                    continue
                others = self._misses(neighbour, condition)
                if total_cost(others) <= total_cost(found):
                    point, found = neighbour, others
                    if not left and total_cost(found) < cost:
                        break
            stalls = 0 if total_cost(found) < cost else stalls + 1
        return None if found else point

    def values(self, point: Point) -> Values:
        """The value of every symbol in the manifest."""
        values = dict(point.values)
        scope = Scope(point.values, self.definitions)
        for name, placement in point.placements.items():
            tensor = self.tensors[name]
            strides, offset = placement.place(tuple(map(scope.value, tensor.shape)))
            values.update(zip(tensor.strides, strides, strict=True))
            values[tensor.offset] = offset
        return values

    def elements(self, values: Values) -> int:
        """The size of the largest tensor."""
        try:
            return Scope(values, self.definitions).value(self.size)
        except OverflowError:
            return 1 << 63

    def not_empty(self) -> Form:
        """The condition that every extent that can change is at least 1."""
        extents = [e for tensor in self.tensors.values() for e in tensor.shape]
        distinct = {str(extent): extent for extent in extents if self._free_in([extent])}
        return ["and", *(["<", 0, extent] for extent in distinct.values())]

    def _misses(self, point: Point, condition: Form) -> list[Miss]:
        try:
            return misses(condition, Scope(self.values(point), self.definitions))
        except OverflowError:
            return [Miss(condition, 1 << 63)] * _HOPELESS

    def _neighbours(self, point: Point, miss: Miss) -> Iterator[Point]:
        """Points that differ in one thing on which the miss depends."""
        symbols = symbols_in(miss.form, self.definitions)
        tensors = list(dict.fromkeys(self.owners[s] for s in symbols if s in self.owners))
        extents = [extent for name in tensors for extent in self.tensors[name].shape]
        names = self._free_in([miss.form, *extents])
        constants = [c for c in parts(miss.form, self.definitions) if isinstance(c, int)]

        for name in tensors:
            current = point.placements[name]
            axes = [axis for axis, s in enumerate(self.tensors[name].strides) if s in symbols]
            options = [current._replace(style=style) for style in OUTPUT_STYLES[:2]]
            options += [option._replace(fastest=axis) for option in options for axis in axes]
            for option in options:
                yield point._replace(placements=point.placements | {name: option})
        for name in self.rng.sample(names, min(len(names), 4)):
            for value in self._candidates(int(point.values[name]), miss.gap, constants):
                if value >= 0 or self.kinds[name] == "int":
                    yield point._replace(values=point.values | {name: value})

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


def _nested(shape: Sequence[Form], strides: Sequence[Form]) -> Form:
    """The condition that each axis steps over all those with strides no larger than its own."""
    steps = [["max", stride, ["-", 0, stride]] for stride in strides]
    spans = [["*", ["-", extent, 1], step] for extent, step in zip(shape, steps, strict=True)]
    conditions = []
    for axis, step in enumerate(steps):
        others = [other for other in range(len(steps)) if other != axis]
        inner = [["?", ["<=", steps[other], step], spans[other], 0] for other in others]
        conditions.append(["or", ["<=", shape[axis], 1], ["<", ["+", *inner], step]])
    return ["and", *conditions]
