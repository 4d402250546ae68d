"""Reads a TFLite file. It is mapped into memory, so weights that nobody asks for stay on disk."""

import math
import mmap
import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from clgen.expr import product
from clgen.reference import numpy_dtype
from clgen.spec import SpecError

from . import tflite_shapes
from .arithmetic import TFLITE_FORMULAS
from .forms import dtype_of
from .model import (
    AxisQuant,
    Model,
    Node,
    PartialShape,
    Quant,
    Tensor,
    Unsupported,
    Value,
)
from .moves import fixed
from .tflite_ops import COMPUTING, TRANSLATORS

_IDENTIFIER = b"TFL3"
# The fields of the operators' option tables that bear on movement or on shapes.
_OPTIONS = (
    *("Axis", "BatchDims", "BlockSize", "FusedActivationFunction", "Mode"),
    *("BeginMask", "EndMask", "EllipsisMask", "NewAxisMask", "ShrinkAxisMask", "Offset"),
    *("Padding", "StrideH", "StrideW", "DilationHFactor", "DilationWFactor"),
    *("FilterHeight", "FilterWidth", "KeepDims", "KeepNumDims", "AdjX", "AdjY"),
    *("AlignCorners", "HalfPixelCenters"),
)
_LIST_OPTIONS = ("NewShape", "SqueezeDims")
_STATEFUL = (
    *("CUSTOM", "RANDOM", "MULTINOMIAL", "HASHTABLE", "IF", "WHILE", "CALL", "OPERATOR_"),
    *("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "STABLEHLO_WHILE", "STABLEHLO_COMPOSITE"),
)
# Each of these rounds once, so numpy gives the same float32 as LiteRT.
_IN_FLOAT: dict[str, np.ufunc] = {
    **{"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "DIV": np.divide},
    **{"FLOOR": np.floor, "CEIL": np.ceil, "ROUND": np.rint, "SQRT": np.sqrt},
}
_BUILTIN_CODE = 10  # the place of `builtin_code` in an operator code's table


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


_TYPE_NAMES = _names(tflite.TensorType)
_OPERATOR_NAMES = _names(tflite.BuiltinOperator)
_OPTION_TABLES = _names(tflite.BuiltinOptions)


class _File(mmap.mmap):
    """Refuses slices past its end, which flatbuffers would take for shorter strings."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice) and key.stop > len(self):
            raise IndexError("past the end of the file")
        return super().__getitem__(key)


class TfliteModel(Model):
    remedy = "the file gives none, and clgen has no rule for the operator before it"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.translators = TRANSLATORS
        self.formulas = TFLITE_FORMULAS
        self.arithmetic = COMPUTING
        self.shape_readers = {
            "SHAPE": lambda node: node.input(0).dims,
            "RANK": lambda node: len(node.input(0).dims),
        }
        try:
            with path.open("rb") as stream:
                self._read(_File(stream.fileno(), 0, access=mmap.ACCESS_READ))
        except (struct.error, LookupError, TypeError, ValueError, AttributeError, OverflowError):
            # Flatbuffers has no verifier in Python: a bad offset fails wherever it is used.
            raise SpecError(f"{path} is cut off, or is not a TFLite model") from None

    def infer(self, node: Node) -> list[PartialShape | None]:
        return tflite_shapes.infer(node)

    def run(self, node: Node, values: list[Value]) -> list[Value] | None:
        is_plain = node.kind in _IN_FLOAT and not node.attributes.get("FusedActivationFunction")
        if not is_plain or any(value.dtype != np.float32 for value in values):
            return None
        with np.errstate(all="ignore"):
            return [np.asarray(_IN_FLOAT[node.kind](*values))]

    def _read(self, file: _File) -> None:
        if file[4:8] != _IDENTIFIER:
            raise ValueError("no TFLite identifier")
        model = tflite.Model.GetRootAs(file)
        buffers = [_bytes(file, buffer) for buffer in _items(model, "Buffers")]
        kinds = [_kind(code) for code in _items(model, "OperatorCodes")]
        main, *others = _items(model, "Subgraphs")
        _touch_the_rest(model)

        tensors = {i: _tensor(i, t, buffers) for i, t in enumerate(_items(main, "Tensors"))}
        self.inputs = [tensors[index] for index in _items(main, "Inputs")]
        self.outputs = [tensors[index] for index in _items(main, "Outputs")]
        variables = {tensors[i] for i, t in enumerate(_items(main, "Tensors")) if t.IsVariable()}
        last_effect = None
        for index, operator in enumerate(_items(main, "Operators")):
            kind = kinds[operator.OpcodeIndex()]
            inputs = [None if i == -1 else tensors[i] for i in _items(operator, "Inputs")]
            outputs = [tensors[i] for i in _items(operator, "Outputs")]
            node = Node(index, "", kind, inputs, outputs, _options(operator))
            if not outputs or not variables.isdisjoint(node.reads):
                node.defect = "it reads a variable" if outputs else "it has no result"
            if node.defect or kind.startswith(_STATEFUL):
                node.is_pure, node.after, last_effect = False, last_effect, node
            self.nodes.append(node)
        self._connect()

        for number, graph in enumerate(others, start=1):
            for index, operator in enumerate(_items(graph, "Operators")):
                if (kind := kinds[operator.OpcodeIndex()]) in TRANSLATORS:
                    self.nested.append((Node(index, "", kind, [], []), f"subgraph {number}"))

    def _connect(self) -> None:
        """Tell each tensor its producer. One that has none keeps the shape in the file."""
        for tensor in self.inputs:
            tensor.compute = None
        seen = set(self.inputs)
        for node in self.nodes:
            for tensor in set(node.reads) - seen:
                tensor.shape = tuple(n for n in tensor.declared or () if isinstance(n, int))
                if tensor.compute is None and product(tensor.shape) == 0:
                    tensor.compute = partial(_contents, tensor, np.zeros(0, np.uint8))
            seen.update(node.reads)
            for tensor in node.outputs:
                if tensor in seen:
                    raise ValueError("a tensor is written twice, or after it is read")
                tensor.producer, tensor.compute = node, None
                seen.add(tensor)


def _items(table: Any, field: str) -> list[Any]:
    """The elements of a vector field."""
    return [getattr(table, field)(i) for i in range(getattr(table, f"{field}Length")())]


def _touch_the_rest(model: Any) -> None:
    """Read the parts that the import does not need, since any may be at the end of the file."""
    model.Description()
    for entry in _items(model, "Metadata"):
        entry.Name()
    for signature in _items(model, "SignatureDefs"):
        signature.SignatureKey()
    for graph in _items(model, "Subgraphs"):
        graph.Name()


def _bytes(file: _File, buffer: Any) -> Value:
    """A view of a buffer. Large models keep theirs after the flatbuffer, at an offset above 1."""
    if buffer.Offset() > 1:
        return np.frombuffer(file, np.uint8, buffer.Size(), buffer.Offset())
    return np.asarray(buffer.DataAsNumpy() if buffer.DataLength() else [], np.uint8)


def _kind(code: Any) -> str:
    """The larger of the old and the new field counts. A file may fill in only one."""
    place = code._tab.Offset(_BUILTIN_CODE)
    new = struct.unpack_from("<i", code._tab.Bytes, code._tab.Pos + place)[0] if place else 0
    number = max(new, code.DeprecatedBuiltinCode())
    return _OPERATOR_NAMES.get(number, f"OPERATOR_{number}")


def _options(operator: Any) -> dict[str, Any]:
    name, table = _OPTION_TABLES.get(operator.BuiltinOptionsType()), operator.BuiltinOptions()
    if name in (None, "NONE") or table is None:
        return {}
    options = getattr(tflite, str(name))()
    options.Init(table.Bytes, table.Pos)
    values = {field: getattr(options, field)() for field in _OPTIONS if hasattr(options, field)}
    lists = {field: _items(options, field) for field in _LIST_OPTIONS if hasattr(options, field)}
    return values | lists


def _tensor(index: int, table: Any, buffers: list[Value]) -> Tensor:
    name = (table.Name() or b"").decode(errors="backslashreplace")
    tensor = Tensor(name, index, _TYPE_NAMES.get(table.Type(), f"number {table.Type()}").lower())
    extents = _items(table, "ShapeSignature") or _items(table, "Shape")
    tensor.declared = [None if extent < 0 else extent for extent in extents]
    tensor.quant = _quant(table.Quantization(), str(tensor.dtype))
    tensor.axis_quant = _axis_quant(table.Quantization())
    data = buffers[table.Buffer()] if buffers else np.zeros(0, np.uint8)
    if data.size and not table.IsVariable():
        tensor.compute = partial(_contents, tensor, data)
    return tensor


def _quant(table: Any, dtype: str) -> Quant | None:
    """Per-tensor quantisation. Tensors quantised per channel are moved as plain integers."""
    if table is None or table.ScaleLength() != 1:
        return None
    if "int" not in dtype:
        return None
    quant = Quant(table.Scale(0), table.ZeroPoint(0) if table.ZeroPointLength() else 0)
    return quant if 0 < quant.scale < math.inf else None


def _axis_quant(table: Any) -> AxisQuant | None:
    if table is None or not 1 < table.ScaleLength() == table.ZeroPointLength():
        return None
    scales, zero_points = table.ScaleAsNumpy().tolist(), table.ZeroPointAsNumpy().tolist()
    return AxisQuant(scales, zero_points, table.QuantizedDimension())


def _contents(tensor: Tensor, data: Value) -> Value:
    dtype, shape = numpy_dtype(dtype_of(tensor)), fixed(tensor.dims, "shape")
    if data.size != math.prod(shape) * dtype.itemsize:
        raise Unsupported(f"the data of its parameter {tensor.name!r} does not fit its shape")
    return np.array(data).view(dtype).reshape(shape)
