"""Carries dynamic extents through TFLite's computing operators.

A file gives every fixed extent, but marks a dynamic one only as -1. These rules say which one it
is. After an operator that has no rule, it becomes a new symbol.
"""

from collections.abc import Callable
from functools import reduce

from clgen.expr import Int, ceil_div, product

from .model import Node, PartialShape, Unsupported
from .moves import axes_in, axis_in, broadcast_shape

_VALID_PADDING = 1

Rule = Callable[[Node], list[Int]]


def infer(node: Node) -> list[PartialShape | None]:
    stored = [tensor.declared for tensor in node.outputs]
    if len(stored) > 1 or node.kind not in _RULES:
        return [_if_plausible(node, shape) for shape in stored]
    is_as_stored = all(list(x.shape or ()) == x.declared for x in node.reads)
    if is_as_stored and stored[0] and None not in stored[0]:
        return stored
    try:
        return [_RULES[node.kind](node)]
    except (Unsupported, ValueError, IndexError):
        return [_if_plausible(node, stored[0])]


def _if_plausible(node: Node, shape: PartialShape | None) -> PartialShape | None:
    """Files store an unknown rank as they do a scalar, so trust that only in shape arithmetic."""
    if shape or all(tensor.is_known for tensor in node.reads):
        return shape
    for tensor in node.outputs:
        tensor.declared = tensor.declared or None
    return None


def _same(node: Node) -> list[Int]:
    return list(node.input(0).dims)


def _broadcast(node: Node) -> list[Int]:
    return reduce(broadcast_shape, [list(tensor.dims) for tensor in node.reads])


def _windows(node: Node, window: tuple[Int, Int], channels: Int) -> list[Int]:
    batch, height, width, _ = node.input(0).dims
    extents = []
    for letter, extent, size in zip("HW", (height, width), window, strict=True):
        if node.attribute("Padding") == _VALID_PADDING:
            extent -= (size - 1) * node.attributes.get(f"Dilation{letter}Factor", 1)
        extents.append(ceil_div(extent, node.attribute(f"Stride{letter}")))
    return [batch, *extents, channels]


def _convolution(node: Node) -> list[Int]:
    filters, height, width, depth = node.input(1).dims
    return _windows(node, (height, width), filters if node.kind == "CONV_2D" else depth)


def _pool(node: Node) -> list[Int]:
    window = node.attribute("FilterHeight"), node.attribute("FilterWidth")
    return _windows(node, window, node.input(0).dims[3])


def _resize(node: Node) -> list[Int]:
    batch, _, _, channels = node.input(0).dims
    return [batch, *node.sizes(1), channels]


def _fully_connected(node: Node) -> list[Int]:
    shape, (units, depth) = node.input(0).dims, node.input(1).dims
    if node.attributes.get("KeepNumDims"):
        return [*shape[:-1], units]
    return [product(shape) // depth, units]


def _batch_matmul(node: Node) -> list[Int]:
    left, right = node.input(0).dims, node.input(1).dims
    rows = left[-1 if node.attributes.get("AdjX") else -2]
    columns = right[-2 if node.attributes.get("AdjY") else -1]
    return [*broadcast_shape(left[:-2], right[:-2]), rows, columns]


def _reduction(node: Node) -> list[Int]:
    shape = node.input(0).dims
    axes = axes_in(list(dict.fromkeys(node.sizes(1))), len(shape))
    if node.attributes.get("KeepDims"):
        return [1 if axis in axes else extent for axis, extent in enumerate(shape)]
    return [extent for axis, extent in enumerate(shape) if axis not in axes]


def _gather(node: Node) -> list[Int]:
    shape, indices = node.input(0).dims, node.input(1).dims
    axis = axis_in(node.attributes.get("Axis", 0), len(shape))
    return [*shape[:axis], *indices[node.attributes.get("BatchDims", 0) :], *shape[axis + 1 :]]


_KINDS: list[tuple[Rule, str]] = [
    (_same, "ABS CAST CEIL COS CUMSUM DENSIFY DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH"),
    (_same, "L2_NORMALIZATION LEAKY_RELU LOCAL_RESPONSE_NORMALIZATION LOG LOG_SOFTMAX LOGICAL_NOT"),
    (_same, "LOGISTIC NEG QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIGN SIN"),
    (_same, "SOFTMAX SQRT SQUARE TANH ZEROS_LIKE"),
    (_broadcast, "ADD ADD_N DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL"),
    (_broadcast, "LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM MUL NOT_EQUAL POW PRELU SELECT_V2"),
    (_broadcast, "SQUARED_DIFFERENCE SUB"),
    (_convolution, "CONV_2D DEPTHWISE_CONV_2D"),
    (_pool, "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D"),
    (_resize, "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"),
    (_fully_connected, "FULLY_CONNECTED"),
    (_batch_matmul, "BATCH_MATMUL"),
    (
        _reduction,
        "ARG_MAX ARG_MIN MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM",
    ),
    (_gather, "GATHER"),
    (lambda node: node.sizes(0), "FILL TRANSPOSE_CONV"),
    (lambda node: list(node.input(1).dims), "SELECT"),
    (lambda node: [len(node.input(0).dims)], "SHAPE"),
    (lambda node: [], "RANK"),
]
_RULES = {kind: rule for rule, kinds in _KINDS for kind in kinds.split()}
