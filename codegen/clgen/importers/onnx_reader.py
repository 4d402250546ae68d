"""Reads an ONNX model's graph. Weights stay on disk unless a parameter needs them."""

from collections.abc import Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from clgen.expr import product
from clgen.spec import SpecError

from .arithmetic import ONNX_FORMULAS
from .model import Model, Node, PartialShape, Tensor, Unsupported, Value
from .onnx_file import OnnxFile
from .onnx_ops import COMPUTING, TRANSLATORS
from .onnx_sequences import absorb_readers
from .onnx_shapes import ShapeInference, bodies, describe_type, dtype_name

FIRST_OPSET = 9
_PRECISION_OPSET = 23  # Before it, ONNX Runtime quantises in float32 whatever the scale's type.
_STANDARD_DOMAINS = ("", "ai.onnx")
_UNREADABLE = (onnx.checker.ValidationError, DecodeError, OSError, TypeError, ValueError)
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def _shape(node: Node) -> Any:
    return node.input(0).dims[node.attributes.get("start") : node.attributes.get("end")]


class OnnxModel(Model):
    remedy = (
        "give an input's with --input-shape, and record others in the model's value_info, as "
        "`python -m onnxruntime.tools.symbolic_shape_infer` does for com.microsoft ops"
    )

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.translators = TRANSLATORS
        self.formulas = ONNX_FORMULAS
        self.arithmetic = COMPUTING
        self.shape_readers = {"Shape": _shape, "Size": lambda node: product(node.input(0).dims)}
        self._path = path
        self._file = _open(path)
        self._proto = self._file.model
        self._opsets = {entry.domain: entry.version for entry in self._proto.opset_import}
        self._inference = ShapeInference(self._proto)
        self._tensors: dict[str, Tensor] = {}
        self._read_graph(self._proto.graph)
        for function in self._proto.functions:
            self._note_nested(list(function.node), f"the function {function.name!r}")

    def infer(self, node: Node) -> list[PartialShape | None]:
        return self._inference.infer(node, self._proto.graph.node[node.index])

    def run(self, node: Node, values: list[Value]) -> list[Value] | None:
        from onnx.reference import ReferenceEvaluator

        if node.absorbed or not all(tensor.name for tensor in node.outputs):
            return None
        feeds = {tensor.name: value for tensor, value in zip(node.reads, values, strict=True)}
        # Given a bare node, the evaluator would take it to be of the newest opset.
        outputs = [onnx.ValueInfoProto(name=tensor.name) for tensor in node.outputs]
        graph = onnx.GraphProto(node=[self._proto.graph.node[node.index]], output=outputs)
        try:
            evaluator = ReferenceEvaluator(graph, opsets=self._opsets)
            with np.errstate(all="ignore"):
                results: Any = evaluator.run(None, feeds)
        except Exception as error:  # The evaluator lets through whatever numpy raises.
            raise Unsupported(f"its parameters come from {node.label!r}: {error}") from error
        return [np.asarray(result) for result in results]

    def _read_graph(self, graph: onnx.GraphProto) -> None:
        for weights in graph.initializer:
            self._make_constant(self._define(weights.name), weights)
        for sparse in graph.sparse_initializer:
            tensor = self._define(sparse.values.name)
            tensor.dtype, tensor.shape = dtype_name(sparse.values.data_type), tuple(sparse.dims)
            tensor.compute = partial(_refuse_sparse, tensor)
        # An input with an initialiser counts as a constant.
        self.inputs = [self._define(x.name) for x in graph.input if x.name not in self._tensors]
        # An output without a name still has its place, as one part of a Split does.
        results = [[self._define(n) if n else Tensor("") for n in x.output] for x in graph.node]
        for info in (*graph.value_info, *graph.output, *graph.input):
            described = self._tensors.get(info.name)
            if described and not described.is_known:
                described.dtype, described.declared = describe_type(info.type)

        nodes = []
        for index, (proto, outputs) in enumerate(zip(graph.node, results, strict=True)):
            node = self._read_node(index, proto, outputs)
            if node.kind == "Constant" and "value" in node.attributes and outputs:
                self._make_constant(outputs[0], node.attributes["value"])
            elif any(proto.output) or node.reads:
                nodes.append(node)
                for tensor in outputs:
                    tensor.producer = node
        self.outputs = [self._find(output.name) for output in graph.output]
        self.nodes = self._in_execution_order(absorb_readers(nodes, self.outputs))

    def _read_node(self, index: int, proto: onnx.NodeProto, outputs: list[Tensor]) -> Node:
        inputs = [self._find(name) if name else None for name in proto.input]
        attributes = {attribute.name: _attribute(attribute) for attribute in proto.attribute}
        node = Node(index, proto.name, _kind(proto), inputs, outputs, attributes)
        is_early = proto.domain or self._opsets.get("", 0) < _PRECISION_OPSET
        if proto.op_type == "QuantizeLinear" and is_early:
            attributes["precision"] = onnx.TensorProto.FLOAT
        for body in bodies(proto):
            self._note_nested(list(body.node), f"the body of {node.label!r}")
            names = dict.fromkeys(_names_read(body))
            node.captures += [self._tensors[name] for name in names if name in self._tensors]
        is_random = node.kind.startswith(_RANDOM)
        is_foreign = proto.domain and node.kind not in TRANSLATORS
        node.is_pure = not (is_random or bodies(proto) or is_foreign)
        if not proto.domain and (node.kind in TRANSLATORS or node.kind in self.shape_readers):
            node.defect = self._defect(proto) if any(proto.output) else "it has no result"
        return node

    def _defect(self, proto: onnx.NodeProto) -> str | None:
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = onnx.IR_VERSION, self._opsets
        try:
            onnx.checker.check_node(proto, context)
        except onnx.checker.ValidationError as error:
            return f"it is not valid ONNX: {str(error).splitlines()[0]}"
        return None

    def _note_nested(self, protos: list[onnx.NodeProto], place: str) -> None:
        for index, proto in enumerate(protos):
            if _kind(proto) in TRANSLATORS:
                self.nested.append((Node(index, proto.name, _kind(proto), [], []), place))
            for body in bodies(proto):
                self._note_nested(list(body.node), place)

    def _define(self, name: str) -> Tensor:
        if name in self._tensors:
            raise SpecError(f"{self._path}: the tensor {name!r} is defined twice")
        self._tensors[name] = Tensor(name)
        return self._tensors[name]

    def _find(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise SpecError(f"{self._path}: the tensor {name!r} is read but never defined")
        return self._tensors[name]

    def _make_constant(self, tensor: Tensor, proto: onnx.TensorProto) -> None:
        def load() -> Value:
            try:
                return self._file.contents(proto)
            except _UNREADABLE as error:
                raise Unsupported(f"its parameter {tensor.name!r} is unreadable: {error}") from None

        tensor.dtype, tensor.shape = dtype_name(proto.data_type), tuple(proto.dims)
        tensor.compute = load

    def _in_execution_order(self, nodes: list[Node]) -> list[Node]:
        """The file's own order, if that is valid. Graph editors often leave it unsorted."""
        sorter = TopologicalSorter({n: [x.producer for x in n.reads if x.producer] for n in nodes})
        try:
            sorter.prepare()
        except CycleError as error:
            label = error.args[1][0].label
            raise SpecError(f"{self._path}: the graph has a cycle through {label!r}") from None
        ready: list[tuple[int, Node]] = []
        ordered = []
        while sorter.is_active():
            for node in sorter.get_ready():
                heappush(ready, (node.index, node))
            ordered.append(heappop(ready)[1])
            sorter.done(ordered[-1])
        return ordered


def _open(path: Path) -> OnnxFile:
    problem = f"{path} is cut off, or is not an ONNX model"
    try:
        file = OnnxFile(path)
    except DecodeError:
        raise SpecError(problem) from None
    proto = file.model
    if not proto.HasField("graph") or not proto.opset_import:
        raise SpecError(f"{problem}: it lacks a graph or an opset")
    # Protobuf hands over text that is not UTF-8 as bytes.
    if any(isinstance(name, bytes) for name in _names(proto)):
        raise SpecError(f"{path} is damaged: it has a name that is not UTF-8")
    for node in proto.graph.node:
        node.domain = _domain(node.domain)
    for entry in proto.opset_import:
        entry.domain = _domain(entry.domain)
        if not entry.domain and entry.version < FIRST_OPSET:
            raise SpecError(
                f"{path} uses opset {entry.version}, and clgen reads opset {FIRST_OPSET} and up. "
                "Upgrade it with onnx.version_converter."
            )
    return file


def _names(model: onnx.ModelProto) -> Iterator[str]:
    yield from (entry.domain for entry in model.opset_import)
    yield from (weights.name for weights in model.graph.initializer)
    for info in (*model.graph.input, *model.graph.value_info, *model.graph.output):
        yield info.name
        yield from (dim.dim_param for dim in info.type.tensor_type.shape.dim)
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    for node in nodes:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output)
        yield from (attribute.name for attribute in node.attribute)
        nodes += [inner for body in bodies(node) for inner in body.node]


def _refuse_sparse(tensor: Tensor) -> Value:
    raise Unsupported(f"its parameter {tensor.name!r} is stored sparsely")


def _domain(name: str) -> str:
    return "" if name in _STANDARD_DOMAINS else name


def _kind(proto: onnx.NodeProto) -> str:
    return f"{proto.domain}.{proto.op_type}" if _domain(proto.domain) else proto.op_type


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _names_read(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (output.name for output in graph.output)
    for proto in graph.node:
        yield from proto.input
        for body in bodies(proto):
            yield from _names_read(body)
