"""ONNX's own shape inference, run node by node so that it sees what has been folded so far."""

from contextlib import suppress

import onnx
from onnx import TensorProto, helper, numpy_helper

from clgen.expr import Int, low, maximum, product

from . import onnx_contrib
from .model import Node, PartialShape, Tensor, Unsupported
from .resizing import scaled_shape

_RENAMED = {"float": "float32", "double": "float64"}
_NAMES = {
    code: _RENAMED.get(name.lower(), name.lower())
    for name, code in TensorProto.DataType.items()
    if code != TensorProto.UNDEFINED
}
_CODES = {name: code for code, name in _NAMES.items()}
# Only short lists can bear on a shape, and only for these nodes can floats. The rest are weights.
_MAX_PARAMETER = 64
_FLOAT_PARAMETERS = {"Range": (0, 1, 2), "OneHot": (1,)}
_WEIGHT_READERS = ("QuantizeLinear", "DequantizeLinear", "QLinearConv", "QLinearMatMul")


def dtype_name(code: int) -> str | None:
    return _NAMES.get(code)


def describe_type(proto: onnx.TypeProto) -> tuple[str | None, PartialShape | None]:
    """The dtype and shape that a type states. A sequence, say, has its kind as its dtype."""
    if not proto.HasField("tensor_type"):
        return (proto.WhichOneof("value") or "").removesuffix("_type") or None, None
    dtype = dtype_name(proto.tensor_type.elem_type)
    if not proto.tensor_type.HasField("shape"):
        return dtype, None
    return dtype, [_extent(dim) for dim in proto.tensor_type.shape.dim]


def _extent(dim: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    # Some exporters call every unknown extent "?" or the like, which does not make them equal.
    return None if dim.dim_param in ("", "?", "*", "-1", "None") else dim.dim_param


class ShapeInference:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._function_domains = {function.domain for function in model.functions}

    def infer(self, node: Node, proto: onnx.NodeProto) -> list[PartialShape | None]:
        """Infer a model of this one node, in which dynamic extents go by stand-in names."""
        if node.kind in onnx_contrib.RULES:
            return onnx_contrib.infer(node)
        stand_ins: dict[Int, str] = {}
        model = onnx.ModelProto(
            ir_version=max(self._model.ir_version, 4), opset_import=self._model.opset_import
        )
        model.graph.node.append(proto)
        if node.kind in onnx_contrib.ALIASES:
            model.graph.node[0].domain = ""
            model.graph.node[0].op_type = onnx_contrib.ALIASES[node.kind]
        for opset in model.opset_import if not proto.domain else ():
            # ONNX Runtime has always pooled as the newest opset says, and has some ops early.
            is_early = not opset.domain and not onnx.defs.has(proto.op_type, opset.version)
            if not opset.domain and (is_early or node.attributes.get("ceil_mode")):
                opset.version = onnx.defs.onnx_opset_version()
        if proto.domain in self._function_domains or bodies(proto):
            model.functions.extend(self._model.functions)
        for owner in (model.graph, *model.functions):
            _forget_claims(owner)
        for tensor in dict.fromkeys(node.reads):
            if (parameter := _parameter(node, tensor)) is not None:
                model.graph.initializer.append(parameter)
            elif tensor.dtype in _CODES:
                model.graph.input.append(_describe(tensor, stand_ins))

        types = {}
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
            types = {info.name: info.type for info in inferred}
        extents = {name: extent for extent, name in stand_ins.items()}
        shapes: list[PartialShape | None] = []
        for tensor in node.outputs:
            dtype, shape = describe_type(types.get(tensor.name, onnx.TypeProto()))
            tensor.dtype = dtype or tensor.dtype
            if shape is not None:
                shape = [extents.get(n) if isinstance(n, str) else n for n in shape]
                shape = [*shape[:2], *[None] * len(shape[2:])] if _is_disputed(node) else shape
            elif _rank_may_vary(node):
                tensor.declared = None
            shapes.append(shape)
        return _stated_shape(node) or shapes


def bodies(proto: onnx.NodeProto) -> list[onnx.GraphProto]:
    single = [attribute.g for attribute in proto.attribute if attribute.HasField("g")]
    return single + [graph for attribute in proto.attribute for graph in attribute.graphs]


def _forget_claims(owner: onnx.GraphProto | onnx.FunctionProto) -> None:
    """Inference would pass on the extents that nested graphs declare."""
    del owner.value_info[:]
    for body in (body for proto in owner.node for body in bodies(proto)):
        _forget_claims(body)
        for info in (*body.input, *body.output):
            for dim in info.type.tensor_type.shape.dim:
                dim.Clear()


def _describe(tensor: Tensor, stand_ins: dict[Int, str]) -> onnx.ValueInfoProto:
    shape = None
    if tensor.shape is not None:
        shape = [
            n if isinstance(n, int) else stand_ins.setdefault(n, f"extent{len(stand_ins)}")
            for n in tensor.shape
        ]
    return helper.make_tensor_value_info(tensor.name, _CODES[str(tensor.dtype)], shape)


def _parameter(node: Node, tensor: Tensor) -> TensorProto | None:
    """The tensor with its contents, if they are known and may bear on the node's shapes."""
    if not tensor.is_known or tensor.shape is None or node.kind in _WEIGHT_READERS:
        return None
    floats = [node.inputs[i] for i in _FLOAT_PARAMETERS.get(node.kind, ()) if node.has_input(i)]
    if tensor.dtype not in ("int32", "int64") and tensor not in floats:
        return None
    if len(tensor.shape) > 1 or low(product(tensor.shape)) > _MAX_PARAMETER:
        return None
    with suppress(Unsupported):
        if tensor.value().dtype != object:
            return numpy_helper.from_array(tensor.value(), tensor.name)
    return None


def _rank_may_vary(node: Node) -> bool:
    """For a node whose rank was not derived: whether no one claim can be right for all inputs."""
    if node.kind == "If":
        with suppress(Unsupported):
            return not isinstance(node.scalar(0), int)
        return True
    return node.kind == "Squeeze" and not (node.has_input(1) or "axes" in node.attributes)


def _is_disputed(node: Node) -> bool:
    """Whether ONNX and ONNX Runtime may give the node's result different spatial extents."""
    if not node.attributes.get("auto_pad", "").startswith("SAME"):
        return False
    is_dilated = any(step > 1 for step in node.attributes.get("dilations", ()))
    return any(node.attributes.get("output_padding", ())) or (is_dilated and "Pool" in node.kind)


def _stated_shape(node: Node) -> list[PartialShape | None] | None:
    """The shape of a node that takes it as a parameter, which may hold dynamic extents."""
    with suppress(Unsupported):
        if node.kind == "ConstantOfShape":
            return [node.sizes(0)]
        if node.kind == "Range" and "float" in str(node.input(0).dtype):
            # With fractions, the count depends on the precision of the division.
            if not all(float(node.scalar(position)).is_integer() for position in range(3)):
                return [[None]]
        elif node.kind == "Range" and node.scalar(0) == 0 and node.scalar(2) == 1:
            return [[maximum(node.sizes(1)[0], 0)]]
        plain = not {"axes", "keep_aspect_ratio_policy"} & set(node.attributes)
        if node.kind == "Resize" and node.has_input(3) and plain and node.sizes(3):
            return [node.sizes(3)]
        if node.kind in ("Resize", "Upsample") and not (node.has_input(3) and node.sizes(3)):
            return [scaled_shape(node)]
    return None
