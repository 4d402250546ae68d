"""Small TFLite models."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


class Builder:
    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []

    def tensor(self, shape=(), dtype="float32", quant=None):
        """An extent of -1 is dynamic. Results of movement operators need no shape.

        `quant` is a scale and a zero point, or lists of them and their axis.
        """
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.graph.tensors)}"
        tensor.shape = [1 if extent == -1 else extent for extent in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if quant:
            tensor.quantization = schema.QuantizationParametersT()
            scales, zero_points = (np.ravel(part).tolist() for part in quant[:2])
            tensor.quantization.scale, tensor.quantization.zeroPoint = scales, zero_points
            tensor.quantization.quantizedDimension = sum(quant[2:])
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

    def random_inputs(self, dynamic):
        """With `dynamic` for each dynamic extent."""
        rng, feeds = np.random.default_rng(0), {}
        for index in self.graph.inputs:
            tensor = self.graph.tensors[index]
            shape = [dynamic if n == -1 else n for n in tensor.shapeSignature or tensor.shape]
            dtype = _DTYPES[tensor.type]
            data = rng.normal(size=shape) if "float" in dtype else rng.integers(0, 100, shape)
            feeds[index] = np.asarray(data, dtype)
        return feeds
