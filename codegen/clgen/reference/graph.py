"""A spec with its symbols filled in, and the type of every tensor in it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from clgen.reference.definition import Definition, define
from clgen.reference.tensors import Shape, TensorType
from clgen.spec import Op, Spec, SpecError, bind, op_label, parse_spec, run_graph, symbol_kinds
from clgen.spec.errors import located
from clgen.spec.limits import check_shape

SpecLike: TypeAlias = Spec | Mapping[str, Any]
Values: TypeAlias = Mapping[str, Any] | None


class Step(NamedTuple):
    """An op, with the numbers of the tensors that it reads and makes."""

    definition: Definition
    operands: list[int]
    results: list[int]


class Graph:
    """Tensors are numbered in the order in which they appear, so the inputs come first."""

    def __init__(self, spec: SpecLike, values: Values) -> None:
        bound = bind(parse_spec(spec), values or {})
        if missing := symbol_kinds(bound):
            raise SpecError(f"no value is given for {', '.join(missing)}")
        inputs: tuple[Any, ...] = tuple(bound.inputs)
        self.input_count = len(inputs)
        self.types = [TensorType(x.shape, x.dtype, x.quantization) for x in inputs]
        self.steps: list[Step] = []
        self.outputs = [number for _, _, number in run_graph(bound, range(len(inputs)), self._add)]

    def _add(self, index: int, op: Op, operands: list[int]) -> list[int]:
        types = [self.types[number] for number in operands]
        with located(f"{op_label(index, op.op)} on shape {list(types[0].shape)}"):
            definition = define(op, types)
            results = definition.results
            for result in results:
                check_shape(result.shape)
        numbers = list(range(len(self.types), len(self.types) + len(results)))
        self.types += results
        self.steps.append(Step(definition, operands, numbers))
        return numbers


def output_shapes(spec: SpecLike, values: Values = None) -> list[Shape]:
    """The shape of each output. The cost does not depend on the size of the tensors."""
    graph = Graph(spec, values)
    return [graph.types[number].shape for number in graph.outputs]
