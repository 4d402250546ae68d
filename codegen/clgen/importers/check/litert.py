"""A TFLite model in LiteRT, with its reference kernels."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ml_dtypes import int4

from ..model import Value
from .oracle import CannotRun, Input, Key, Oracle, Run, Step, Tensors

_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


class LiteRt(Oracle):
    runtime = "LiteRT"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        model = schema.ModelT.InitFromPackedBuf(np.memmap(path, mode="r").data, 0)
        graph = model.subgraphs[0]
        # The interpreter takes and gives these as int8.
        self._int4 = {i for i, x in enumerate(graph.tensors) if x.type == schema.TensorType.INT4}
        for index, tensor in enumerate(graph.tensors):
            self.names[index] = (tensor.name or b"").decode(errors="backslashreplace")
            if model.buffers and model.buffers[tensor.buffer].data is not None:
                self.constants[index] = _numbers(tensor.shape)
        self.outputs = list(_numbers(graph.outputs))
        for index, operator in enumerate(graph.operators or ()):
            code = model.operatorCodes[operator.opcodeIndex]
            kind = _KINDS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "OPERATOR")
            reads: list[Key] = [number for number in _numbers(operator.inputs) if number >= 0]
            self.steps.append(Step(index, kind, "", reads, list(_numbers(operator.outputs))))
        self.inputs = list(map(self._input, self._interpreter().get_input_details()))

    def load(self, wanted: Collection[Key]) -> Run:
        return self._run

    def _run(self, feeds: Tensors) -> Tensors:
        """LiteRT keeps all tensors or none. Each run starts afresh, to reset variables."""
        interpreter = self._interpreter()
        try:
            for index, array in feeds.items():
                interpreter.resize_tensor_input(index, array.shape)
            interpreter.allocate_tensors()
            for index, array in feeds.items():
                interpreter.set_tensor(index, array.astype("i1") if index in self._int4 else array)
            interpreter.invoke()
        except (RuntimeError, ValueError) as error:
            raise CannotRun(str(error)) from None
        return _Results(interpreter, self._int4)

    def _interpreter(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # That keeping tensors takes memory.
                return Interpreter(
                    str(self.path),
                    experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
                    experimental_preserve_all_tensors=True,
                )
        except (RuntimeError, ValueError) as error:
            raise CannotRun(str(error)) from None

    def _input(self, detail: Mapping[str, Any]) -> Input:
        index = int(detail["index"])
        shape = [None if extent < 0 else extent for extent in _numbers(detail["shape_signature"])]
        is_quantised = bool(detail["quantization"][0])
        dtype = np.dtype(int4 if index in self._int4 else detail["dtype"])
        return Input(index, self.names[index], dtype, shape, is_quantised)


class _Results(Tensors):
    """Copies a tensor out of the interpreter only when it is asked for."""

    def __init__(self, interpreter: Any, in_4_bits: Collection[Key]) -> None:
        self._interpreter, self._int4 = interpreter, in_4_bits
        self._details = {detail["index"]: detail for detail in interpreter.get_tensor_details()}

    def __getitem__(self, index: Key) -> Value:
        detail = self._details[index]
        dtype = int4 if index in self._int4 else detail["dtype"]
        if 0 in detail["shape"]:
            return np.empty(detail["shape"], dtype)
        return np.asarray(self._interpreter.get_tensor(index), dtype)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._details)

    def __len__(self) -> int:
        return len(self._details)


def _numbers(vector: Any) -> list[int]:
    return [] if vector is None else list(map(int, vector))
