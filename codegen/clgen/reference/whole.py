"""The expected value of every output element."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.computing import Computing
from clgen.reference.conversions import Conversion
from clgen.reference.exactness import Bound
from clgen.reference.graph import Graph, SpecLike, Step, Values
from clgen.spec import DTYPES, SpecError
from clgen.spec.numpy_types import numpy_dtype

T = TypeVar("T")


def evaluate(spec: SpecLike, arrays: Sequence[Array], values: Values = None) -> list[Array]:
    """The spec's outputs, C-contiguous. Arrays are the tensors themselves, so views play no part.

    `values` gives the symbols. An output that moves nothing may share memory with an input.
    """
    graph = Graph(spec, values)

    def apply(step: Step, operands: list[Array]) -> list[Array]:
        converted = [
            conversion.values(x) if conversion else x
            for x, conversion in zip(operands, _conversions(step), strict=True)
        ]
        return step.definition.evaluate(converted)

    return [np.asarray(y, order="C") for y in _run(graph, _checked(graph, arrays), apply)]


def bounds(
    spec: SpecLike, arrays: Sequence[Array], values: Values = None, *, foreign: bool = False
) -> list[Bound | None]:
    """For each output, the range of right values, or None if it must match `evaluate` exactly.

    A `foreign` result, such as another runtime's, may be anything where C leaves it undefined.
    """
    graph = Graph(spec, values)
    converted: set[int] = set()
    for step in graph.steps:
        computes = isinstance(step.definition, Computing) or any(_conversions(step))
        if computes or converted.intersection(step.operands):
            converted.update(step.results)
    if converted.isdisjoint(graph.outputs):
        return [None] * len(graph.outputs)

    def convert(conversion: Conversion, x: Bound) -> Bound:
        y = conversion.bound(x)
        if (
            foreign
            and (free := conversion.is_undefined(x.low) | conversion.is_undefined(x.high)).any()
        ):
            y.low[free], y.high[free] = DTYPES[conversion.dtype].limits
        return y

    def apply(step: Step, operands: list[Bound]) -> list[Bound]:
        operands = [
            convert(conversion, x) if conversion else x
            for x, conversion in zip(operands, _conversions(step), strict=True)
        ]
        return step.definition.bound(operands)

    results = _run(graph, [Bound(x, x) for x in _checked(graph, arrays)], apply)
    return [y if n in converted else None for n, y in zip(graph.outputs, results, strict=True)]


def quantising_scales(spec: SpecLike, values: Values = None) -> list[float]:
    """The scales that the spec rounds to. Good test data lies near the ties between their steps."""
    conversions = [x for step in Graph(spec, values).steps for x in _conversions(step)]
    return [float(np.float32(x.target[0])) for x in conversions if x and x.target]


def index_extents(spec: SpecLike, values: Values = None) -> dict[int, int]:
    """For each input that only serves as indices: how many places they choose from."""
    graph = Graph(spec, values)
    extents: dict[int, int] = {}
    data = set(graph.outputs)
    for step in reversed(graph.steps):
        own = step.definition.index_extents()
        passed = [extents[result] for result in step.results if result in extents]
        for position, operand in enumerate(step.operands):
            if position in own or passed:
                extents[operand] = own[position] if position in own else passed[0]
            if position not in own and data.intersection(step.results):
                data.add(operand)
    inputs = (n for n in range(graph.input_count) if DTYPES[graph.types[n].dtype].is_integer)
    return {n: max(extents[n], 1) for n in inputs if n in extents and n not in data}


def _checked(graph: Graph, arrays: Sequence[Array]) -> list[Array]:
    if len(arrays) != graph.input_count:
        raise SpecError(f"the spec has {graph.input_count} inputs, but {len(arrays)} are given")
    inputs = [np.asarray(array) for array in arrays]
    for index, (x, wanted) in enumerate(zip(inputs, graph.types, strict=False)):
        if (x.shape, x.dtype) != (wanted.shape, numpy_dtype(wanted.dtype)):
            raise SpecError(
                f"inputs[{index}] must be {wanted.dtype}{list(wanted.shape)}, "
                f"not {x.dtype}{list(x.shape)}"
            )
    return inputs


def _run(graph: Graph, inputs: list[T], apply: Callable[[Step, list[T]], list[T]]) -> list[T]:
    """Run the steps that lead to an output, and drop each tensor after its last use."""
    needed = set(graph.outputs)
    plan: list[tuple[Step, set[int]]] = []
    for step in reversed(graph.steps):
        if needed.intersection(step.results):
            plan.append((step, {*step.operands, *step.results} - needed))
            needed.update(step.operands)

    tensors = dict(enumerate(inputs))
    for step, finished in reversed(plan):
        operands = [tensors[number] for number in step.operands]
        tensors.update(zip(step.results, apply(step, operands), strict=True))
        for number in finished:
            del tensors[number]
    return [tensors[number] for number in graph.outputs]


def _conversions(step: Step) -> list[Conversion | None]:
    return [step.definition.conversion(x) for x in step.definition.operands]
