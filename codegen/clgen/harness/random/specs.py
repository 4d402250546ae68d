"""Seeded random specs: graphs of all ops, with any wiring, views and symbols."""

import math
from collections.abc import Collection, Sequence
from random import Random
from typing import Any, NamedTuple

from clgen.reference.definition import define, definition_of
from clgen.reference.draws import QUANTISED_DTYPES, Parameters, quantisation
from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES, OP_NAMES, Input, op_class

TINY_EXTENTS = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 9]
# Multiples of vector widths and tile sizes, their neighbours, and the narrow axes of images.
LARGE_EXTENTS = [1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 128, 130, 256]
MAX_RANK = 8


class Drawn(NamedTuple):
    """A tensor of the graph being drawn."""

    name: str
    type: TensorType


def random_spec(
    rng: Random, views: bool = True, symbolic: bool = False, max_elements: int = 100_000
) -> dict[str, Any]:
    """A valid spec as plain data, in which no tensor has more than `max_elements`.

    With `symbolic`, some of its numbers are symbols, and `meta["values"]` holds one valid value
    for each, those of run-time strides included.
    """
    graph = _Graph(rng, max_elements)
    op_count = rng.choice([1, 1, 2, 2, 3, 4, 6])
    weights = [definition_of(name).weight for name in OP_NAMES]
    while len(graph.ops) < op_count:
        graph.try_op(*rng.choices(OP_NAMES, weights))
    results = graph.choose_outputs()
    outputs: list[Parameters] = [{"name": result.name} for result in results]

    values: dict[str, float] = {}
    shapes = [tensor["shape"] for tensor in graph.inputs] + [
        result.type.shape for result in results
    ]
    for i, (tensor, shape) in enumerate(zip(graph.inputs + outputs, shapes, strict=True)):
        if views and rng.random() < 0.4:
            strides, offset = _view(rng, shape, is_input=i < len(graph.inputs))
            if symbolic:
                tensor["strides"] = "runtime"
                values |= {f"{tensor['name']}_stride{axis}": s for axis, s in enumerate(strides)}
                values[f"{tensor['name']}_offset"] = offset
            else:
                tensor |= {"strides": strides, "offset": offset}

    graph.use_default_wiring()
    spec: dict[str, Any] = {"inputs": graph.inputs, "ops": graph.ops, "outputs": outputs}
    if symbolic:
        share = rng.choice([0.3, 0.6, 1.0])
        _add_symbols(rng, graph.inputs + graph.ops, values, share, share / 2, graph.fixed_last)
        spec["meta"] = {"values": values}
    return spec


def symbolic_op(rng: Random, name: str) -> tuple[dict[str, Any], dict[str, float]]:
    """A small spec of one op with a symbol wherever one may stand, and valid values for them."""
    while not (graph := _Graph(rng, max_elements=500)).try_op(name):
        continue
    values: dict[str, float] = {}
    _add_symbols(rng, graph.inputs + graph.ops, values, 1, 1, graph.fixed_last)
    return {"inputs": graph.inputs, "ops": graph.ops}, values


class _Graph:
    """A spec's inputs and ops while they are being drawn. Every tensor has a name."""

    def __init__(self, rng: Random, max_elements: int) -> None:
        self.rng, self.max_elements = rng, max_elements
        self.inputs: list[Parameters] = []
        self.ops: list[Parameters] = []
        self.tensors: list[Drawn] = []
        self.fixed_last: set[str] = set()
        """The inputs whose last extent cannot be a symbol."""
        quantised = rng.random() < 0.25
        dtype = rng.choice(QUANTISED_DTYPES if quantised else [*DTYPES, "float32", "float16"])
        self.latest = [self._add_input(self._first_shape(), dtype, quantised)]

    def try_op(self, name: str) -> bool:
        """Add an op of this kind, unless it suits no operand or its result is too large."""
        x = self.rng.choice(self.latest if self.rng.random() < 0.85 else self.tensors)
        definition = definition_of(name)
        if (parameters := definition.draw(self.rng, x.type)) is None:
            return False
        op = {"op": name, **parameters}
        types = definition.draw_operands(self.rng, op, x.type)
        applied = define(op_class(name).from_dict(op), types)
        results = applied.results
        if fits := all(self._fits(each.shape) for each in (*results, *types)):
            indices = applied.index_extents()
            operands = [
                x if wanted is x.type else self._partner(wanted, is_new=k in indices)
                for k, wanted in enumerate(types)
            ]
            if name.endswith("_nd"):
                self.fixed_last.add(operands[1].name)
            self.latest = [Drawn(f"t{len(self.ops)}_{i}", y) for i, y in enumerate(results)]
            self.tensors += self.latest
            wiring = {"in": [x.name for x in operands], "out": [y.name for y in self.latest]}
            self.ops.append(op | wiring)
        return fits

    def choose_outputs(self) -> list[Drawn]:
        """The last op's results, and some earlier ones."""
        earlier = [x for x in self.tensors if x not in self.latest and x.name.startswith("t")]
        return self.latest + [x for x in earlier if self.rng.random() < 0.12]

    def use_default_wiring(self) -> None:
        """Mostly leave out an "in" that says what would happen anyway."""
        previous = [tensor["name"] for tensor in self.inputs]
        for op in self.ops:
            if op["in"] == previous and self.rng.random() < 0.8:
                del op["in"]
            previous = op["out"]

    def _first_shape(self) -> list[int]:
        extents = self.rng.choice([TINY_EXTENTS, LARGE_EXTENTS])
        rank = self.rng.choices(range(7), weights=[1, 3, 7, 8, 12, 3, 1])[0]
        while True:
            shape = self.rng.choices(extents, k=rank)
            if shape and self.rng.random() < 0.03:
                shape[self.rng.randrange(rank)] = 0
            if self._fits([2, *shape]) or math.prod(shape) == 1:
                return shape

    def _fits(self, shape: Sequence[int]) -> bool:
        return len(shape) <= MAX_RANK and math.prod(max(n, 1) for n in shape) <= self.max_elements

    def _partner(self, wanted: TensorType, *, is_new: bool) -> Drawn:
        """A tensor of the graph that matches but for its scale and zero point, or a new input."""

        def kind(x: TensorType) -> tuple[Sequence[int], str, bool]:
            return x.shape, x.dtype, x.quantization is not None

        matches = [x for x in self.tensors if kind(x.type) == kind(wanted)]
        if matches and not is_new and self.rng.random() < 0.5:
            return self.rng.choice(matches)
        return self._add_input(*kind(wanted))

    def _add_input(self, shape: Sequence[int], dtype: str, quantised: bool) -> Drawn:
        quant = quantisation(self.rng, dtype) if quantised else {}
        pair = (quant["scale"], quant["zero_point"]) if quant else None
        x = Drawn(f"x{len(self.inputs)}", TensorType(tuple(shape), dtype, pair))
        self.inputs.append({"name": x.name, "shape": list(shape), "dtype": dtype, **quant})
        self.tensors.append(x)
        return x


def _view(rng: Random, shape: Sequence[int], is_input: bool) -> tuple[list[int], int]:
    """Strides and an offset: padded, permuted or stepped, and for inputs reversed or repeated."""
    order = list(reversed(range(len(shape))))
    if rng.random() < 0.25:
        rng.shuffle(order)
    strides = [0] * len(shape)
    step = rng.choice([1, 1, 1, 1, 2])
    for axis in order:
        strides[axis] = step * (rng.choices([1, -1, 0], weights=[12, 2, 1])[0] if is_input else 1)
        step *= max(shape[axis], 1)
        step += rng.choice([0, 0, 1, 3, 4, 16])
    backwards = sum(-s * max(n - 1, 0) for n, s in zip(shape, strides, strict=True) if s < 0)
    return strides, backwards + rng.choice([0, 1, 2, 3, 4, 16, 37])


def _add_symbols(
    rng: Random,
    parts: Sequence[Parameters],
    values: dict[str, float],
    extent_share: float,
    other_share: float,
    fixed_last: Collection[str],
) -> None:
    """Put symbols in place of these shares of the inputs' extents and of the other numbers.

    Equal extents mostly share a symbol. `values` receives the numbers.
    """
    extents: dict[float, str] = {}

    def replace(value: Any, field: str, kind: str, is_extent: bool) -> Any:
        if isinstance(value, list):
            return [replace(item, field, kind, is_extent) for item in value]
        if isinstance(value, dict):
            return {key: replace(item, field, kind, is_extent) for key, item in value.items()}
        means_the_rest = value == -1 and kind == "size"
        if isinstance(value, str) or means_the_rest or abs(value) >= 2**63 - 1:
            return value
        if is_extent and value in extents and rng.random() < 0.7:
            return extents[value]
        if values and rng.random() >= (extent_share if is_extent else other_share):
            return value
        name = f"{'n' if is_extent else field}{len(values)}"
        values[name] = value
        if is_extent:
            extents[value] = name
        return name

    for part in parts:
        model = op_class(part["op"]) if "op" in part else Input
        for field, kind in model.symbolic_fields().items():
            if field in part:
                is_extent = model is Input and field == "shape"
                if is_extent and part["name"] in fixed_last:
                    part[field][:-1] = replace(part[field][:-1], field, kind, is_extent)
                elif kind != "element" or not isinstance(part[field], list):
                    part[field] = replace(part[field], field, kind, is_extent)
