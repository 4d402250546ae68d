"""Small TFLite models, and every tensor of a model from LiteRT."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


class Builder:
    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []

    def tensor(self, shape=(), dtype="float32", quant=None):
        """An extent of -1 is dynamic. Results of movement operators need no shape."""
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.graph.tensors)}"
        tensor.shape = [1 if extent == -1 else extent for extent in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if quant:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [quant[0]], [quant[1]]
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *args, **kwargs):
        self.graph.inputs.append(self.tensor(*args, **kwargs))
        return self.graph.inputs[-1]

    def constant(self, values, dtype="int32", quant=None):
        array = np.array(values, dtype)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        index = self.tensor(array.shape, dtype, quant)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return index

    def op(self, kind, inputs, outputs, table=None, **fields):
        """Add an operator, whose outputs become those of the model. Gives the first."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if kind == "BROADCAST_TO" else 1
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs, operator.outputs = inputs, outputs
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")()
            for name, value in fields.items():
                assert hasattr(operator.builtinOptions, name)
                setattr(operator.builtinOptions, name, value)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        self.graph.outputs = outputs
        return outputs[0]

    def save(self, folder):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        (folder / "m.tflite").write_bytes(builder.Output())
        return folder / "m.tflite"


def all_tensors(path, dynamic=1):
    """The tensors by name, for random inputs whose dynamic extents are all `dynamic`."""
    interpreter = Interpreter(
        model_content=path.read_bytes(),
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    for detail in interpreter.get_input_details():
        shape = [dynamic if extent == -1 else extent for extent in detail["shape_signature"]]
        interpreter.resize_tensor_input(detail["index"], shape)
    interpreter.allocate_tensors()
    rng = np.random.default_rng(0)
    for detail in interpreter.get_input_details():
        shape, dtype = detail["shape"], np.dtype(detail["dtype"])
        data = rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 100, shape)
        interpreter.set_tensor(detail["index"], data.astype(dtype))
    interpreter.invoke()
    return _Tensors(interpreter)


class _Tensors:
    def __init__(self, interpreter):
        self._interpreter = interpreter
        self._details = {}
        for detail in interpreter.get_tensor_details():
            self._details.setdefault(detail["name"], detail)

    def __getitem__(self, name):
        detail = self._details[name]
        if 0 in detail["shape"]:
            return np.zeros(detail["shape"], detail["dtype"])
        return np.asarray(self._interpreter.get_tensor(detail["index"]))
