"""ONNX Runtime's CPU provider as a peer."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from clgen.spec import Spec
from peerlib.base import Function, Peer
from peerlib.graph import Shape, express


def _element_type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class OnnxLibrary:
    """The primitives as ONNX nodes. A value is a tensor's name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def node(self, kind: str, *operands: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, operands, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: str = "int64") -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def reshape(self, x: str, shape: Shape) -> str:
        return self.node("Reshape", x, self.constant(shape))

    def permute(self, x: str, perm: Shape) -> str:
        return self.node("Transpose", x, perm=perm)

    def expand(self, x: str, shape: Shape) -> str:
        return self.node("Expand", x, self.constant(shape))

    def slice(self, x: str, slices: tuple[slice, ...]) -> str:
        rows = [(part.start, part.stop, axis, part.step) for axis, part in enumerate(slices)]
        return self.node("Slice", x, *map(self.constant, zip(*rows, strict=True)))

    def flip(self, x: str, axes: Shape) -> str:
        rows = [(-1, np.iinfo("int64").min, axis, -1) for axis in axes]
        return self.node("Slice", x, *map(self.constant, zip(*rows, strict=True)))

    def concat(self, parts: list[str], axis: int) -> str:
        return self.node("Concat", *parts, axis=axis)

    def roll(self, x: str, shifts: Shape, axes: Shape, shape: Shape) -> str:
        for shift, axis in zip(shifts, axes, strict=True):
            cut = -shift % shape[axis]
            halves = [
                self.node("Slice", x, *(self.constant([n]) for n in (start, stop, axis)))
                for start, stop in [(cut, shape[axis]), (0, cut)]
            ]
            x = self.concat(halves, axis)
        return x

    def pad(self, x: str, paddings: list[Shape], mode: str, fill: float, dtype: str) -> str:
        amounts = self.constant(np.transpose(paddings).ravel())
        return self.node("Pad", x, amounts, self.constant(fill, dtype), mode=mode)

    def dequantize(self, x: str, scale: float, zero_point: int, source: str, dtype: str) -> str:
        parameters = self.constant(scale, "float32"), self.constant(zero_point, source)
        real = self.node("DequantizeLinear", x, *parameters)
        return real if dtype == "float32" else self.node("Cast", real, to=_element_type(dtype))

    def quantize(self, x: str, scale: float, zero_point: int, dtype: str) -> str:
        parameters = self.constant(scale, "float32"), self.constant(zero_point, dtype)
        return self.node("QuantizeLinear", x, *parameters)

    def pixel_shuffle(self, x: str, size: int) -> str:
        return self.node("DepthToSpace", x, blocksize=size, mode="CRD")


class OnnxRuntime(Peer):
    def build(self, spec: Spec) -> Function:
        library = OnnxLibrary()
        names = [f"x{i}" for i in range(len(spec.inputs))]
        results = express(spec, library, names)
        inputs = [
            helper.make_tensor_value_info(name, _element_type(given.dtype), given.shape)
            for name, given in zip(names, spec.inputs, strict=True)
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in results]
        graph = helper.make_graph(library.nodes, spec.name, inputs, outputs)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)])
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), providers=["CPUExecutionProvider"]
        )
        return lambda *values: session.run_with_ort_values(
            results, dict(zip(names, values, strict=True))
        )

    def upload(self, array: np.ndarray) -> Any:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)

    def download(self, tensor: Any) -> np.ndarray:
        return tensor.numpy()
