"""TFLite's movement operators as ops. Attributes carry the names of the schema's options."""

from functools import partial

from clgen.expr import Int, is_nonnegative, maximum, minimum, total

from . import indexing, moves
from .forms import dtype_of, signed_symbols
from .model import ARITHMETIC, Movement, Node, OpForm, Quant, Tensor, Translator, Unsupported
from .moves import WHOLE, Index, axis_in, fixed, reshape, same_length, unary
from .resizing import tflite_resize


def _pairs(node: Node, position: int) -> list[list[Int]]:
    values = node.sizes(position)
    return [values[start : start + 2] for start in range(0, len(values), 2)]


def _option(node: Node, name: str) -> int:
    """An option's value. A file may leave out those that are 0."""
    return int(node.attributes.get(name, 0))


def _transpose(node: Node) -> Movement:
    perm = moves.axes_in(node.sizes(1), len(node.input(0).dims))
    return unary(node, {"op": "transpose", "perm": perm})


def _reshape(node: Node) -> Movement:
    """LiteRT reads the shape from an operand only if that is a vector of int32."""
    if node.has_input(1) and len(node.input(1).dims) == 1 and node.input(1).dtype == "int32":
        return unary(node, moves.reshape_as_asked(node.sizes(1)))
    shape = node.attribute("NewShape")
    # Early converters wrote the shape of a scalar as [0].
    return unary(node, reshape([] if shape == [0] else shape))


def _squeeze(node: Node) -> Movement:
    return unary(node, moves.squeeze(node.input(0).dims, node.attributes.get("SqueezeDims", [])))


def _join(node: Node) -> Movement:
    if _option(node, "FusedActivationFunction"):
        raise Unsupported("it has a fused activation function")
    op = {"op": "stack" if node.kind == "PACK" else "concat", "axis": _option(node, "Axis")}
    movement, dtype = moves.join(node, op), node.outputs[0].dtype
    if all(operand.quant == movement.writes for operand in movement.operands):
        return movement
    if (node.kind, dtype) == ("CONCATENATION", "uint8"):
        op |= {**_quant(node.outputs[0])._asdict(), "rounding": "rescale"}
        movement.reads = list(map(_quant, movement.operands))
    elif dtype in ("int8", "uint8"):
        raise Unsupported("its operands differ in quantisation, which LiteRT does not allow")
    return movement


def _split(node: Node) -> Movement:
    shape, count = node.input(1).dims, len(node.outputs)
    axis = axis_in(node.scalar(0), len(shape))
    op = {"op": "split", "axis": axis, "sizes": [shape[axis] // count] * count}
    return unary(node, op, position=1)


def _split_v(node: Node) -> Movement:
    shape, sizes = node.input(0).dims, node.sizes(1)
    axis = axis_in(node.scalar(2), len(shape))
    if -1 in sizes:
        sizes[sizes.index(-1)] = shape[axis] - total(sizes) - 1
    return unary(node, {"op": "split", "axis": axis, "sizes": sizes})


def _pad(node: Node) -> Movement:
    quant = node.outputs[0].quant
    value = moves.pad_value(node, 2, quant.zero_point if quant else 0)
    return unary(node, {"op": "pad", "paddings": _pairs(node, 1), "value": value})


def _mirror_pad(node: Node) -> Movement:
    mode = "symmetric" if _option(node, "Mode") else "reflect"
    return unary(node, {"op": "pad", "paddings": _pairs(node, 1), "mode": mode})


def _slice(node: Node) -> Movement:
    """A size of -1 runs to the end, also if a dynamic one comes to that."""
    shape, begin, size = node.input(0).dims, node.sizes(1), node.sizes(2)
    same_length(shape=shape, begin=begin, size=size)
    for axis, count in enumerate(size):
        size[axis] += maximum(minimum(-count, 1), 0) * (shape[axis] - begin[axis] + 1)
    if signed_symbols([begin, size]):
        return unary(node, *moves.crop(shape, begin, size))
    return unary(node, {"op": "slice", "begin": begin, "size": size})


def _strided_slice(node: Node) -> Movement:
    """New axes are inserted first. What is left is a plain subscript."""
    begin, end, strides = node.sizes(1), node.sizes(2), fixed(node.sizes(3), "strides")
    same_length(begin=begin, end=end, strides=strides)
    shape = list(node.input(0).dims)

    def flagged(mask: str) -> list[int]:
        return [entry for entry in range(len(begin)) if _option(node, mask) >> entry & 1]

    ellipses = flagged("EllipsisMask")
    new_axes = [entry for entry in flagged("NewAxisMask") if entry not in ellipses]
    skipped = len(shape) - (len(begin) - len(ellipses) - len(new_axes))
    if len(ellipses) > 1 or skipped < 0:
        raise Unsupported(f"its masks and {len(begin)} entries do not fit rank {len(shape)}")
    if ellipses and not skipped and ellipses != [len(begin) - 1]:
        raise Unsupported(
            "its ellipsis covers no axis, which LiteRT and TensorFlow read differently"
        )

    index: list[Index] = []
    for entry, stride in enumerate(strides):
        if entry in ellipses:
            index += [WHOLE] * skipped
        elif entry in new_axes:
            shape.insert(len(index), 1)
            index.append(WHOLE)
        elif entry in flagged("ShrinkAxisMask"):
            index.append(0 if entry in flagged("BeginMask") else begin[entry])
        else:
            extent = shape[len(index)]
            start = None if entry in flagged("BeginMask") else begin[entry]
            stop = None if entry in flagged("EndMask") else end[entry]
            if stop is not None and _option(node, "Offset"):
                stop += _first_index(start, stride, extent)
            index.append(moves.open_slice(start, stop, stride, extent))
    inserted = [reshape(shape)] if new_axes else []
    return unary(node, *inserted, *moves.subscript(tuple(shape), index))


def _first_index(start: Int | None, stride: int, extent: Int) -> Int:
    """Where a slice starts, counted from the front. With `Offset`, its end counts from there."""
    least, most = (0, extent) if stride > 0 else (-1, extent - 1)
    if start is None:
        return least if stride > 0 else most
    if not is_nonnegative(start):
        start = extent + fixed([start], "begin")[0]
    return maximum(least, minimum(start, most))


def _gather(node: Node) -> Movement:
    return indexing.gather(node, _option(node, "Axis"), _option(node, "BatchDims"))


def _depth(node: Node) -> Movement:
    return unary(node, {"op": node.kind.lower(), "block_size": _option(node, "BlockSize")})


def _batch(node: Node) -> Movement:
    op: OpForm = {"op": node.kind.lower().removesuffix("_nd"), "block": node.sizes(1)}
    op["paddings" if node.kind == "SPACE_TO_BATCH_ND" else "crops"] = _pairs(node, 2)
    return unary(node, op)


def _quant(tensor: Tensor) -> Quant:
    if tensor.quant is None:
        raise Unsupported(f"{tensor.name!r} is not quantised per tensor")
    return tensor.quant


def _quantize(node: Node) -> Movement:
    source, result = node.input(0), node.outputs[0]
    op = {"op": "quantize", "dtype": dtype_of(result), "rounding": "half_away"}
    if "float" in dtype_of(source):
        op |= (result.axis_quant or _quant(result))._asdict()
        return moves.conversion(node, op, writes=result.quant)
    op |= {**_quant(result)._asdict(), "rounding": "fixed_point"}
    return moves.conversion(node, op, reads=_quant(source), writes=result.quant)


def _dequantize(node: Node) -> Movement:
    if "float" in dtype_of(node.input(0)):
        return moves.cast(node)
    op = {"op": "dequantize", "dtype": dtype_of(node.outputs[0])}
    if varying := node.input(0).axis_quant:
        return moves.conversion(node, op | varying._asdict())
    return moves.conversion(node, op, reads=_quant(node.input(0)))


_WITHOUT_AN_OP = [
    *("BITCAST", "DILATE", "MATRIX_DIAG", "MATRIX_SET_DIAG", "REVERSE_SEQUENCE", "SCATTER_ND"),
    "SPARSE_TO_DENSE",
]
_STABLEHLO = [
    *("BROADCAST_IN_DIM", "CONCATENATE", "CONVERT", "DYNAMIC_SLICE", "DYNAMIC_UPDATE_SLICE"),
    *("GATHER", "PAD", "RESHAPE", "SCATTER", "SLICE", "TRANSPOSE"),
]

TRANSLATORS: dict[str, Translator] = {
    "BATCH_TO_SPACE_ND": _batch,
    "BROADCAST_TO": lambda node: unary(node, {"op": "broadcast", "shape": node.sizes(1)}),
    "CAST": moves.cast,
    "CONCATENATION": _join,
    "DEPTH_TO_SPACE": _depth,
    "DEQUANTIZE": _dequantize,
    "DYNAMIC_UPDATE_SLICE": indexing.dynamic_update_slice,
    "EMBEDDING_LOOKUP": indexing.embedding_lookup,
    "EXPAND_DIMS": lambda node: unary(node, moves.unsqueeze(node.input(0).dims, node.sizes(1))),
    "GATHER": _gather,
    "GATHER_ND": indexing.gather_nd,
    "MIRROR_PAD": _mirror_pad,
    "PACK": _join,
    "PAD": _pad,
    "PADV2": _pad,
    "QUANTIZE": _quantize,
    "RESHAPE": _reshape,
    "RESIZE_NEAREST_NEIGHBOR": tflite_resize,
    "REVERSE_V2": lambda node: unary(node, {"op": "reverse", "axes": fixed(node.sizes(1), "axes")}),
    "SLICE": _slice,
    "SPACE_TO_BATCH_ND": _batch,
    "SPACE_TO_DEPTH": _depth,
    "SPLIT": _split,
    "SPLIT_V": _split_v,
    "SQUEEZE": _squeeze,
    "STRIDED_SLICE": _strided_slice,
    "TILE": lambda node: unary(node, {"op": "tile", "multiples": node.sizes(1)}),
    "TRANSPOSE": _transpose,
    "UNPACK": lambda node: unary(node, {"op": "unstack", "axis": _option(node, "Axis")}),
    **dict.fromkeys(_WITHOUT_AN_OP, moves.refuse),
    **{f"STABLEHLO_{kind}": moves.refuse for kind in _STABLEHLO},
}
# LiteRT clamps to the range of an activation, which without one is all that is finite.
COMPUTING: dict[str, Translator] = {
    name[:3].upper(): partial(moves.arithmetic, name=name, saturate=True) for name in ARITHMETIC
}
