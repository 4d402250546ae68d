"""An ONNX model in ONNX Runtime, with no optimisation."""

import ctypes
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from ..model import Value
from ..onnx_file import OnnxFile
from .nibbles import packed, unpacked
from .oracle import CannotRun, Input, Key, Oracle, Run, Step, Tensors

_FATAL_ONLY = 4


class OnnxRuntime(Oracle):
    runtime = "ONNX Runtime"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        graph = OnnxFile(path).model.graph
        self.constants = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
        self.inputs = [_input(info) for info in graph.input if info.name not in self.constants]
        self.outputs = [info.name for info in graph.output]
        for index, node in enumerate(graph.node):
            writes: list[Key] = [name for name in node.output if name]
            self.steps.append(Step(index, node.op_type, node.name, list(_reads(node)), writes))

    def load(self, wanted: Collection[Key]) -> Run:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_ONLY
        # An arena would keep the memory of one run during the next.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # Buffers are reused between tensors whose axes have equal names, which may mislead.
        options.enable_mem_reuse = False
        if any(step.kind == "ScatterND" for step in self.steps):
            options.intra_op_num_threads = 1  # Among threads, any of equal indices may win.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self.path.resolve().parent)
        )
        names = list(map(str, wanted or self.outputs))
        try:
            session = onnxruntime.InferenceSession(
                self._exposing(names), options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # Its exceptions have no base class of their own.
            raise CannotRun(str(error)) from None
        return partial(_run, session, names)

    def _exposing(self, names: list[str]) -> bytes:
        """The model with these outputs, and without its claims about the shapes that it makes."""
        model = OnnxFile(self.path).runnable()
        for info in (*model.graph.value_info, *model.graph.output):
            if info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")
        known = set(self.outputs)
        described = {info.name: info for info in (*model.graph.value_info, *model.graph.input)}
        model.graph.output.extend(
            described.get(name, onnx.ValueInfoProto(name=name))
            for name in dict.fromkeys(names)
            if name not in known
        )
        return bytes(model.SerializeToString())


def _run(session: Any, names: list[str], feeds: Tensors) -> Tensors:
    try:
        values = {name: _to_runtime(array) for name, array in feeds.items()}
        results = session.run_with_ort_values(names, values)
    except Exception as error:
        raise CannotRun(str(error)) from None
    # A result that is also an input points into the feed, and does not keep that alive.
    return {**dict(zip(names, map(_from_runtime, results), strict=True)), **feeds}


def _input(info: onnx.ValueInfoProto) -> Input:
    kind = info.type.tensor_type
    if not kind.elem_type:
        raise CannotRun(f"its input {info.name!r} is not a tensor")
    shape = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in kind.shape.dim
    ]
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
    return Input(info.name, info.name, dtype, shape if kind.HasField("shape") else None)


def _reads(node: onnx.NodeProto) -> Iterator[Key]:
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for body in (attribute.g, *attribute.graphs):
            yield from (info.name for info in body.output)
            yield from (name for inner in body.node for name in _reads(inner))


def _to_runtime(array: Value) -> Any:
    """By its bits, since the runtime does not know numpy's added types, such as bfloat16."""
    bits = np.asarray(array, order="C").view(f"u{array.itemsize}")
    if (stored := packed(array)) is not array:
        bits = np.resize(stored.view(np.uint8), array.shape)  # The shape counts elements.
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, kind)


def _from_runtime(value: Any) -> Value:
    """A view of the runtime's memory, which it keeps alive."""
    dtype, shape = helper.tensor_dtype_to_np_dtype(value.element_type()), value.shape()
    if 0 in shape:
        return np.empty(shape, dtype)
    memory: Any = (ctypes.c_char * value.tensor_size_in_bytes()).from_address(value.data_ptr())
    memory.owner = value
    return unpacked(memory, dtype, shape)
