"""ONNX's movement nodes as ops."""

from collections.abc import Sequence
from functools import partial

from clgen.expr import Int, ceil_div, eq, is_nonnegative, maximum, minimum, product, select, total
from clgen.spec.limits import MAX_ELEMENTS

from . import indexing, moves
from .forms import signed_symbols
from .model import ARITHMETIC, Movement, Node, OpForm, Translator, Unsupported
from .moves import WHOLE, axes_in, axis_in, reshape, same_length, subscript, unary
from .onnx_contrib import ALIASES
from .onnx_quantising import dequantize, quantize
from .onnx_sequences import split_to_sequence
from .resizing import onnx_resize

_LARGEST = (2**31 - 1, 2**63 - 1)


def _parameter(node: Node, name: str, position: int) -> list[Int]:
    """A list that is an attribute in early opsets and an input in later ones."""
    return list(node.attributes[name]) if name in node.attributes else node.sizes(position)


def _optional(node: Node, name: str, position: int, default: list[Int]) -> list[Int]:
    given = name in node.attributes or node.has_input(position)
    return _parameter(node, name, position) if given else default


def _transpose(node: Node) -> Movement:
    perm = node.attributes.get("perm", reversed(range(len(node.input(0).dims))))
    return unary(node, {"op": "transpose", "perm": list(perm)})


def _reshape(node: Node) -> Movement:
    shape, old = node.sizes(1), node.input(0).dims
    if not node.attributes.get("allowzero"):
        if 0 in shape[len(old) :]:
            raise Unsupported(f"its shape {shape} copies an axis that {list(old)} does not have")
        for axis, (new, kept) in enumerate(zip(shape, old, strict=False)):
            # The choice makes a kernel slower, so it is kept for where a 0 is to be expected.
            is_likely = node.input(0).may_be_empty or moves.may_be_special(new)
            if new == 0 or (-1 in shape and is_likely and not signed_symbols(new)):
                shape[axis] = select(eq(new, 0), kept, new)
    return unary(node, moves.reshape_as_asked(shape))


def _flatten(node: Node) -> Movement:
    shape, axis = node.input(0).dims, node.attributes.get("axis", 1)
    if axis != len(shape):
        axis = axis_in(axis, len(shape))
    return unary(node, reshape([product(shape[:axis]), product(shape[axis:])]))


def _squeeze(node: Node) -> Movement:
    return unary(node, moves.squeeze(node.input(0).dims, _optional(node, "axes", 1, [])))


def _unsqueeze(node: Node) -> Movement:
    return unary(node, moves.unsqueeze(node.input(0).dims, _parameter(node, "axes", 1)))


def _concat(node: Node) -> Movement:
    return moves.join(node, {"op": "concat", "axis": node.attribute("axis")})


def _split(node: Node) -> Movement:
    shape, count = node.input(0).dims, len(node.outputs)
    axis = axis_in(node.attributes.get("axis", 0), len(shape))
    if "num_outputs" in node.attributes:
        chunk = ceil_div(shape[axis], count)
        even = [*[chunk] * (count - 1), shape[axis] - chunk * (count - 1)]
    else:
        even = [shape[axis] // count] * count
    sizes = _optional(node, "split", 1, []) or even
    return unary(node, {"op": "split", "axis": axis, "sizes": sizes})


def _slice(node: Node) -> Movement:
    shape = node.input(0).dims
    starts, ends = _parameter(node, "starts", 1), _parameter(node, "ends", 2)
    axes = axes_in(_optional(node, "axes", 3, list(range(len(starts)))), len(shape))
    steps = moves.fixed(_optional(node, "steps", 4, [1] * len(starts)), "steps")
    same_length(starts=starts, ends=ends, axes=axes, steps=steps)
    index = [WHOLE] * len(shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0 and start != -1 and not is_nonnegative(start):
            # Going backwards from before the start, ONNX takes element 0 and Python nothing.
            start = maximum(maximum(start, -MAX_ELEMENTS), -shape[axis])
        # ONNX Runtime reads the largest integers as "as far as it goes", even backwards.
        stop = None if end in _LARGEST else end
        if step < 0 and signed_symbols(end):
            stop = _backward_stop(end, shape[axis])
        index[axis] = moves.open_slice(start, stop, step, shape[axis])
    return unary(node, *subscript(shape, index))


def _backward_stop(end: Int, extent: Int) -> Int:
    """An end that comes at run time, moved before the front if it is one of the largest."""
    small, large = _LARGEST
    is_far = eq(maximum(end, 0), small) + maximum(end, 0) // large
    return minimum(end, extent) - is_far * (2 * extent + 1)


def _pad(node: Node) -> Movement:
    shape = node.input(0).dims
    pads = _parameter(node, "pads", 1)
    axes = axes_in(_optional(node, "axes", 3, list(range(len(shape)))), len(shape))
    if len(pads) != 2 * len(axes):
        raise Unsupported(f"it has {len(pads)} pads for {len(axes)} axes")
    amounts: list[Sequence[Int]] = [(0, 0)] * len(shape)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        amounts[axis] = before, after
    # A negative amount crops. The sign of a dynamic one shows only at run time.
    added = [[maximum(amount, 0) for amount in pair] for pair in amounts]
    cut = [[maximum(-amount, 0) for amount in pair] for pair in amounts]
    begin = [before for before, _ in cut]

    def grown(by: Sequence[Sequence[Int]], sign: int = 1) -> list[Int]:
        return [extent + sign * total(pair) for extent, pair in zip(shape, by, strict=True)]

    pad: OpForm = {"op": "pad", "paddings": added}
    mode = node.attributes.get("mode", "constant")
    if mode != "constant":
        return unary(node, *moves.crop(shape, begin, grown(cut, -1)), {**pad, "mode": mode})
    # The value is always given, as ONNX fills with 0 where a spec would take the zero point.
    pad["value"] = moves.pad_value(node, 2, node.attributes.get("value", 0))
    # Cropping comes last, so that it may reach into the other side's padding.
    return unary(node, pad, *moves.crop(grown(added), begin, grown(amounts)))


def _tile(node: Node) -> Movement:
    return unary(node, {"op": "tile", "multiples": node.sizes(1)})


def _expand(node: Node) -> Movement:
    shape = moves.broadcast_shape(node.input(0).dims, node.sizes(1))
    return unary(node, {"op": "broadcast", "shape": shape})


def _blocks(node: Node) -> Movement:
    op = {
        "op": "space_to_depth" if node.kind == "SpaceToDepth" else "depth_to_space",
        "block_size": node.attribute("blocksize"),
        "layout": "NCHW",
        "mode": node.attributes.get("mode", "DCR"),
    }
    return unary(node, op)


def _cast(node: Node) -> Movement:
    source = node.input(0)
    is_computed = source.producer and source.producer.kind not in TRANSLATORS
    if source.dtype == "float16" and is_computed and not source.is_known:
        raise Unsupported("ONNX Runtime may hand it the float16 result before it unrounded")
    return moves.cast(node)


_WITHOUT_AN_OP = [
    *("BitCast", "CenterCropPad", "Col2Im", "Compress", "ConcatFromSequence", "MaxUnpool"),
    *("ReverseSequence", "Scatter", "ScatterElements", "Trilu"),
]
_CONTRIB_WITHOUT_AN_OP = [
    *("ExpandDims", "GatherBlockQuantized", "Pad", "QLinearConcat", "TorchEmbedding", "Trilu"),
    "UnfoldTensor",
]

TRANSLATORS: dict[str, Translator] = {
    "Cast": _cast,
    "CastLike": _cast,
    "Concat": _concat,
    "DepthToSpace": _blocks,
    "DequantizeLinear": dequantize,
    "Expand": _expand,
    "Flatten": _flatten,
    "Gather": lambda node: indexing.gather(node, node.attributes.get("axis", 0)),
    "GatherElements": indexing.gather_elements,
    "GatherND": indexing.gather_nd,
    "Identity": unary,
    "Pad": _pad,
    "QuantizeLinear": quantize,
    "Reshape": _reshape,
    "Resize": onnx_resize,
    "ScatterND": indexing.scatter_nd,
    "Slice": _slice,
    "SpaceToDepth": _blocks,
    "Split": _split,
    "SplitToSequence": split_to_sequence,
    "Squeeze": _squeeze,
    "TensorScatter": indexing.tensor_scatter,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
    "Upsample": onnx_resize,
    **dict.fromkeys(_WITHOUT_AN_OP, moves.refuse),
    **{f"com.microsoft.{kind}": moves.refuse for kind in _CONTRIB_WITHOUT_AN_OP},
}
TRANSLATORS |= {kind: TRANSLATORS[like] for kind, like in ALIASES.items() if like in TRANSLATORS}
COMPUTING: dict[str, Translator] = {
    name[:3].title(): partial(moves.arithmetic, name=name) for name in ARITHMETIC
}
