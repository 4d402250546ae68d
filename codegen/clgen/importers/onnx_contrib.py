"""Types and shapes after ONNX Runtime's own common ops, which its optimiser leaves in models."""

from collections.abc import Callable
from contextlib import suppress

from .model import Node, PartialShape, Tensor, Unsupported
from .moves import common_shape

Rule = Callable[[Node], PartialShape]

_DOMAIN = "com.microsoft."
# Ops that have the types and shapes of a standard one.
ALIASES = {f"{_DOMAIN}Fused{kind}": kind for kind in ("Conv", "Gemm")} | {
    _DOMAIN + kind: kind for kind in ("DequantizeLinear", "GatherND", "QuantizeLinear")
}


def infer(node: Node) -> list[PartialShape | None]:
    rule, typed_like = RULES[node.kind]
    shapes: list[PartialShape | None] = [None] * len(node.outputs)
    # The fourth result of a normalisation with a skip connection is the sum before normalising.
    for position in (0, 3) if "Skip" in node.kind else (0,):
        with suppress(Unsupported, IndexError):
            result: Tensor = node.outputs[position]
            result.dtype = node.input(typed_like).dtype or result.dtype
            shapes[position] = rule(node)
    return shapes


def _same(node: Node) -> PartialShape:
    return node.input(0).dims


def _same_rank(node: Node) -> PartialShape:
    return [None] * len(node.input(0).dims)


def _per_token(node: Node) -> PartialShape:
    return [*node.input(0).dims[:2], None]


def _product(node: Node) -> PartialShape:
    """A matrix product whose operands may be transposed."""
    ranks = [len(node.input(position).dims) for position in (0, 1)]
    return [None] * (max(ranks) - ranks.count(1))


# Each rule for the first result, the input whose type it has, and its ops.
_KINDS: list[tuple[Rule, int, str]] = [
    (_same, 0, "BiasAdd BiasGelu BiasSoftmax FastGelu Gelu GroupNorm QuickGelu RotaryEmbedding"),
    (_same, 0, "SkipLayerNormalization SkipSimplifiedLayerNormalization Trilu"),
    (_same, 0, "QLinearLeakyRelu QLinearSigmoid QLinearSoftmax"),
    (_same_rank, 0, "Pad QLinearAveragePool QLinearGlobalAveragePool NhwcConv NhwcMaxPool"),
    (_per_token, 0, "Attention GroupQueryAttention MultiHeadAttention"),
    (_per_token, 2, "EmbedLayerNormalization QAttention"),
    (_product, 0, "DynamicQuantizeMatMul FusedMatMul"),
    (_product, 2, "MatMulIntegerToFloat"),
    (lambda node: [*node.input(0).dims[:-1], node.attribute("N")], 0, "MatMulNBits"),
    (lambda node: common_shape(node.input(0).dims, node.input(3).dims), 0, "QLinearAdd QLinearMul"),
    (lambda node: [None, None], 8, "QGemm"),
    (lambda node: [None] * len(node.input(2).dims), 2, "QLinearConcat"),
]
RULES = {_DOMAIN + kind: (rule, like) for rule, like, kinds in _KINDS for kind in kinds.split()}
# ONNX Runtime keeps this one in the standard domain.
RULES["SimplifiedLayerNormalization"] = _same, 1
