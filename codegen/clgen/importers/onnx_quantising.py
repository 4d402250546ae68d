"""QuantizeLinear and DequantizeLinear, per tensor, axis or block."""

from .forms import dtype_of
from .model import Movement, Node, OpForm, Quant, Tensor, Unsupported
from .moves import constants
from .onnx_shapes import dtype_name


def quantize(node: Node) -> Movement:
    op: OpForm = {"op": "quantize", "dtype": dtype_of(node.outputs[0])}
    code = node.attributes.get("precision")
    precision = dtype_name(code) if code else node.input(1).dtype
    if precision == "float16":
        op["precision"] = precision
    elif precision != "float32":
        raise Unsupported(f"it divides in {precision}, and specs divide in float32 or float16")
    quant = _per_tensor(node)
    settings, sides = (quant._asdict(), []) if quant else _varying(node)
    ops = [op | settings]
    if node.input(0).dtype == "int32":
        ops[0]["in"] = ["real", *(f"x{1 + number}" for number in range(len(sides)))]
        ops.insert(0, {"op": "cast", "dtype": "float32", "in": ["x0"], "out": ["real"]})
    return Movement([node.input(0)], ops, [None], quant, sides)


def dequantize(node: Node) -> Movement:
    op = {"op": "dequantize", "dtype": dtype_of(node.outputs[0])}
    zero_points = _zero_points(node)
    if node.input(0).dtype == "int32" and (zero_points is None or any(zero_points)):
        raise Unsupported("it gives int32 a zero point, which ONNX does not allow")
    quant = _per_tensor(node)
    settings, sides = ({}, []) if quant else _varying(node)
    return Movement([node.input(0)], [op | settings], [quant], None, sides)


def _zero_points(node: Node) -> list[int] | None:
    return constants(node.input(2)) if node.has_input(2) else []


def _per_tensor(node: Node) -> Quant | None:
    scales, zero_points = constants(node.input(1)), _zero_points(node)
    if scales is None or zero_points is None or len(scales) > 1 or len(zero_points) > 1:
        return None
    return Quant(scales[0], sum(zero_points))


def _varying(node: Node) -> tuple[OpForm, list[Tensor]]:
    """The op's settings and its other operands. Short lists are compiled in."""
    if all(extent == 1 for extent in node.input(1).dims):
        return {}, node.reads[1:]
    settings: OpForm = {"axis": node.attributes.get("axis", 1)}
    if block_size := node.attributes.get("block_size"):
        settings["block_size"] = block_size
    scales, zero_points = constants(node.input(1)), _zero_points(node)
    if scales is None or zero_points is None or len(node.input(1).dims) > 1 or min(scales) <= 0:
        return settings, node.reads[1:]
    listed = {"zero_points": zero_points} if any(zero_points) else {}
    return {**settings, "scales": scales, **listed}, []
