"""The shapes that TFLite's computing operators give.

LiteRT works every shape out afresh, so those in a file may be stale. After an operator that has no
rule here, each extent is a new symbol.
"""

from collections.abc import Callable
from contextlib import suppress

from clgen.expr import Int, ceil_div, maximum, product

from .model import Node, PartialShape, Unsupported
from .moves import axes_in, axis_in, common_shape, fixed

_VALID_PADDING = 1

Rule = Callable[[Node], PartialShape]


def infer(node: Node) -> list[PartialShape | None]:
    with suppress(Unsupported, ValueError, IndexError):
        if node.kind in _RULES:
            return [_RULES[node.kind](node)] * len(node.outputs)
    # Files store an unknown rank as they do a scalar, so trust that only in shape arithmetic.
    if not all(tensor.is_known for tensor in node.reads):
        for tensor in node.outputs:
            tensor.declared = tensor.declared or None
    return [None] * len(node.outputs)


def _same(node: Node) -> list[Int]:
    return list(node.input(0).dims)


def _broadcast(node: Node) -> PartialShape:
    return common_shape(*(tensor.dims for tensor in node.reads))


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


def _batch_matmul(node: Node) -> PartialShape:
    left, right = node.input(0).dims, node.input(1).dims
    rows = left[-1 if node.attributes.get("AdjX") else -2]
    columns = right[-2 if node.attributes.get("AdjY") else -1]
    return [*common_shape(left[:-2], right[:-2]), rows, columns]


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


def _gather_nd(node: Node) -> list[Int]:
    *places, depth = node.input(1).dims
    return [*places, *node.input(0).dims[fixed([depth], "depth")[0] :]]


def _one_hot(node: Node) -> list[Int]:
    shape = list(node.input(0).dims)
    shape.insert(axis_in(node.attributes.get("Axis", 0), len(shape) + 1), node.scalar(1))
    return shape


def _range(node: Node) -> list[Int]:
    (start,), (limit,), (step,) = (node.sizes(position) for position in range(3))
    [step] = fixed([step], "step")
    return [ceil_div(limit - start if step > 0 else start - limit, abs(step))]


def _recurrent(weights: int) -> Rule:
    return lambda node: [*node.input(0).dims[:-1], node.input(weights).dims[1]]


_KINDS: list[tuple[Rule, str]] = [
    (_same, "ABS CAST CEIL COS CUMSUM DENSIFY DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH"),
    (_same, "L2_NORMALIZATION LEAKY_RELU LOCAL_RESPONSE_NORMALIZATION LOG LOG_SOFTMAX LOGICAL_NOT"),
    (_same, "LOGISTIC NEG QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIGN SIN"),
    (_same, "SOFTMAX SQRT SQUARE TANH ZEROS_LIKE"),
    (_same, "BUCKETIZE COMPLEX_ABS DYNAMIC_UPDATE_SLICE FAKE_QUANT IMAG REAL REVERSE_SEQUENCE"),
    (_broadcast, "ADD ADD_N DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL"),
    (_broadcast, "LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM MUL NOT_EQUAL POW PRELU SELECT_V2"),
    (_broadcast, "ATAN2 BITWISE_XOR RIGHT_SHIFT SQUARED_DIFFERENCE SUB"),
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
    (_gather_nd, "GATHER_ND"),
    (_one_hot, "ONE_HOT"),
    (_range, "RANGE"),
    (_recurrent(8), "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    (_recurrent(2), "RNN UNIDIRECTIONAL_SEQUENCE_RNN"),
    (lambda node: node.sizes(0), "CONV_3D_TRANSPOSE FILL TRANSPOSE_CONV"),
    (lambda node: node.sizes(1), "SPARSE_TO_DENSE"),
    (lambda node: node.sizes(2), "SCATTER_ND"),
    (lambda node: [*node.input(0).dims[:-1], *node.sizes(1)], "TOPK_V2"),
    (lambda node: [*node.input(0).dims, *node.input(1).dims[1:]], "EMBEDDING_LOOKUP"),
    (lambda node: [maximum(*(x.dims[0] for x in node.reads))], "BROADCAST_ARGS"),
    (lambda node: list(node.input(1).dims), "SELECT"),
    (lambda node: [len(node.input(0).dims)], "SHAPE"),
    (lambda node: [], "RANK"),
]
_RULES = {kind: rule for rule, kinds in _KINDS for kind in kinds.split()}
