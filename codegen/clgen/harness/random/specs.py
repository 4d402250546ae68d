"""Seeded random specs: graphs of all ops, with any wiring, views and symbols."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from clgen.reference import output_shapes
from clgen.spec import DTYPES, parse_spec

from .ops import (
    DRAWERS,
    QUANTISED_DTYPES,
    Drawn,
    Parameters,
    any_axis,
    quantisation,
)

TINY_EXTENTS = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 9]
# Multiples of vector widths and tile sizes, their neighbours, and the narrow axes of images.
LARGE_EXTENTS = [1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 128, 130, 256]
OP_NAMES = [*DRAWERS, "transpose", "transpose", "pad", "dequantize", "concat", "concat", "stack"]
SYMBOLIC_FIELDS = [
    *("shape", "sizes", "block", "block_size", "paddings", "crops", "begin", "end", "size"),
    *("strides", "multiples", "shifts", "groups", "scale", "zero_point", "value"),
]
MAX_RANK = 8


def random_spec(
    rng: Random, views: bool = True, symbolic: bool = False, max_elements: int = 100_000
) -> dict[str, Any]:
    """A valid spec as plain data, in which no tensor has more than `max_elements`.

    With `symbolic`, some of its numbers are symbols, and `meta["values"]` holds one valid value
    for each, those of run-time strides included.
    """
    graph = _Graph(rng, max_elements)
    op_count = rng.choice([1, 1, 2, 2, 3, 4, 6])
    while len(graph.ops) < op_count:
        graph.try_op(rng.choice(OP_NAMES))
    results = graph.choose_outputs()
    outputs: list[Parameters] = [{"name": result.name} for result in results]

    values: dict[str, float] = {}
    shapes = [tensor["shape"] for tensor in graph.inputs] + [result.shape for result in results]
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
        _add_symbols(rng, graph.inputs + graph.ops, values)
        spec["meta"] = {"values": values}
    return spec


class _Graph:
    """A spec's inputs and ops while they are being drawn. Every tensor has a name."""

    def __init__(self, rng: Random, max_elements: int) -> None:
        self.rng, self.max_elements = rng, max_elements
        self.inputs: list[Parameters] = []
        self.ops: list[Parameters] = []
        self.tensors: list[Drawn] = []
        quantised = rng.random() < 0.25
        dtype = rng.choice(QUANTISED_DTYPES if quantised else [*DTYPES, "float32", "float16"])
        self.latest = [self._add_input(self._first_shape(), dtype, quantised)]

    def try_op(self, name: str) -> None:
        """Add an op of this kind, unless it suits no operand or its result is too large."""
        x = self.rng.choice(self.latest if self.rng.random() < 0.85 else self.tensors)
        if name in ("concat", "stack"):
            self._try_join(name, x)
        elif (parameters := DRAWERS[name](self.rng, x)) is not None:
            op = {"op": name, **parameters}
            shapes = _result_shapes(op, [x.shape], x)
            if all(map(self._fits, shapes)):
                self._add_op(op, [x], shapes)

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

    def _try_join(self, name: str, x: Drawn) -> None:
        """Join `x` with tensors of the graph that match it, or with new inputs."""
        rng = self.rng
        if name == "concat" and not x.rank:
            return
        op: Parameters = {"op": name, "axis": any_axis(rng, x.rank + (name == "stack"))}
        if x.quantised and rng.random() < 0.3:
            op |= quantisation(rng, x.dtype)
        shapes = [list(x.shape) for _ in range(rng.choice([1, 2, 2, 2, 3, 4, 9]))]
        for shape in shapes[1:]:
            if name == "concat" and rng.random() < 0.6:
                shape[op["axis"]] = rng.choice([0, 1, 1, 2, 3, 4, 8, 16, 32])
        (result,) = _result_shapes(op, shapes, x)
        if self._fits(result):
            operands = [x, *(self._partner(x, shape) for shape in shapes[1:])]
            rng.shuffle(operands)
            self._add_op(op, operands, [result])

    def _partner(self, x: Drawn, shape: Sequence[int]) -> Drawn:
        wanted = (tuple(shape), x.dtype, x.quantised)
        matches = [t for t in self.tensors if (t.shape, t.dtype, t.quantised) == wanted]
        if matches and self.rng.random() < 0.5:
            return self.rng.choice(matches)
        return self._add_input(*wanted)

    def _add_input(self, shape: Sequence[int], dtype: str, quantised: bool) -> Drawn:
        x = Drawn(f"x{len(self.inputs)}", tuple(shape), dtype, quantised)
        quant = quantisation(self.rng, dtype) if quantised else {}
        self.inputs.append({"name": x.name, "shape": list(shape), "dtype": dtype, **quant})
        self.tensors.append(x)
        return x

    def _add_op(
        self, op: Parameters, operands: Sequence[Drawn], shapes: Sequence[Sequence[int]]
    ) -> None:
        dtype = op.get("dtype", operands[0].dtype)
        quantised = op["op"] == "quantize" if "dtype" in op else operands[0].quantised
        self.latest = [
            Drawn(f"t{len(self.ops)}_{i}", tuple(shape), dtype, quantised)
            for i, shape in enumerate(shapes)
        ]
        self.tensors += self.latest
        wiring = {"in": [x.name for x in operands], "out": [x.name for x in self.latest]}
        self.ops.append(op | wiring)


def _result_shapes(
    op: Parameters, shapes: Sequence[Sequence[int]], like: Drawn
) -> Sequence[Sequence[int]]:
    quant = {"scale": 1.0} if like.quantised else {}
    inputs = [{"shape": shape, "dtype": like.dtype, **quant} for shape in shapes]
    return output_shapes(parse_spec({"inputs": inputs, "ops": [op]}), {})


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


def _add_symbols(rng: Random, parts: Sequence[Parameters], values: dict[str, float]) -> None:
    """Put symbols in place of some numbers. Equal extents of inputs mostly share a symbol."""
    share = rng.choice([0.3, 0.6, 1.0])
    extents: dict[float, str] = {}

    def replace(value: Any, field: str, is_extent: bool) -> Any:
        if isinstance(value, list):
            return [replace(item, field, is_extent) for item in value]
        if isinstance(value, dict):
            return {key: replace(item, field, is_extent) for key, item in value.items()}
        means_the_rest = value == -1 and field in ("shape", "size")
        if isinstance(value, str) or means_the_rest or abs(value) >= 2**63 - 1:
            return value
        if is_extent and value in extents and rng.random() < 0.7:
            return extents[value]
        if values and rng.random() >= (share if is_extent else share / 2):
            return value
        name = f"{'n' if is_extent else field}{len(values)}"
        values[name] = value
        if is_extent:
            extents[value] = name
        return name

    for part in parts:
        for field in SYMBOLIC_FIELDS:
            if field in part:
                part[field] = replace(part[field], field, field == "shape" and "op" not in part)
