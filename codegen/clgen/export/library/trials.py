"""The calls on which the self-test runs the operators, and the checksums of their outputs."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from clgen import reference
from clgen.export.answers import mix, pattern_for
from clgen.export.text import integer
from clgen.spec import DTYPES

from . import kernels
from .calls import POISON, Array, Call, Operand, words
from .images import IMAGES
from .kernels import Document

_WIDTHS = ("uint8", "float16", "float32", "int64")
MARGIN = 64  # unused elements before an output; as many bytes follow it

# Large enough for the tiles of any target.
_LARGE = (3, 149, 141, 35)
_SMALL = (2, 5, 7, 6)


def trials() -> dict[str, list[dict[str, Any]]]:
    """By the name under which the self-test reports them."""
    groups = {
        "transpose": _transposes(),
        "concat": _concats(),
        "pad": _pads(),
        "blocks": _blocks(),
        "others": _others(),
        "indices": _indices(),
        "normalize": _normalisations(),
        "images": _images(),
        "cast": _conversions(kernels.CAST),
        **{rounding: _conversions(rounding) for rounding in kernels.ROUNDINGS},
    }
    return {f"ops-{name}": list(map(_trial, calls)) for name, calls in groups.items()}


def _call(op: Document, dtype: str, *shapes: Sequence[int]) -> Call:
    return Call.dense(op, [Operand.laid_out(dtype, shape) for shape in shapes])


def _transposes() -> Iterator[Call]:
    for dtype in _WIDTHS:
        yield _call({"op": "transpose", "perm": [0, 3, 1, 2]}, dtype, _SMALL)
        yield _call({"op": "transpose", "perm": [1, 0]}, dtype, (256, 384))
        yield _call({"op": "transpose", "perm": [1, 0]}, dtype, (251, 383))
        yield _call({"op": "transpose", "perm": [1, 0, 2]}, dtype, (301, 299, 3))
        yield _call({"op": "transpose", "perm": [5, 1, 4, 0, 3, 2]}, dtype, (9, 7, 11, 5, 13, 3))


def _concats() -> Iterator[Call]:
    for dtype in _WIDTHS:
        parts = [(*_SMALL[:3], channels) for channels in (3, 1, 8, 5, 2)]
        yield _call({"op": "concat", "axis": 3}, dtype, *parts)
    yield _call({"op": "concat", "axis": 3}, "uint8", _LARGE, (*_LARGE[:3], 3))
    yield _call({"op": "concat", "axis": 1}, "float32", (2, 3, 8), (2, 5, 8))
    yield _call({"op": "split", "axis": 1, "sizes": [2, 0, 3]}, "float32", _SMALL)


def _pads() -> Iterator[Call]:
    paddings = [[0, 0], [1, 2], [3, 1], [0, 0]]
    for dtype in _WIDTHS:
        yield _call({"op": "pad", "paddings": paddings, "value": 7}, dtype, (2, 5, 7, 3))
    for mode in ("reflect", "symmetric", "edge", "wrap"):
        yield _call({"op": "pad", "paddings": paddings, "mode": mode}, "float16", (2, 5, 7, 3))
    op = {"op": "space_to_batch", "block": [2, 3], "paddings": [[1, 0], [1, 2]]}
    yield _call(op, "uint8", _LARGE)


def _blocks() -> Iterator[Call]:
    for dtype, shape in (("uint8", _SMALL), ("float16", _SMALL), ("float32", _LARGE)):
        blocked = Operand.laid_out("float16", shape, "NHWC", "NCHW4c")
        yield Call({"op": "copy"}, [Operand.laid_out(dtype, shape)], [blocked])
    x = Operand.laid_out("float16", _SMALL, "NHWC", "CNHW4c")
    yield Call({"op": "reverse", "axes": [3]}, [x], [x])
    yield Call({"op": "channel_shuffle", "groups": 2, "axis": 3}, [x], [x])
    whole = Operand.laid_out("float16", (*_SMALL[:3], 12), "NHWC", "CHWN4c")
    yield Call({"op": "concat", "axis": 3}, [x, x], [whole])


def _others() -> Iterator[Call]:
    for op in (
        {"op": "strided_slice", "begin": [0, -1], "end": [2, 0], "strides": [1, -2]},
        {"op": "tile", "multiples": [2, 1, 3, 2]},
        {"op": "roll", "shifts": [-3, 2], "axes": [1, 2]},
        {"op": "channel_shuffle", "groups": 3, "axis": 3},
        {"op": "batch_to_space", "block": [2, 1], "crops": [[1, 0], [0, 2]]},
    ):
        yield _call(op, "float32", _SMALL)
    yield _call({"op": "space_to_depth", "block_size": 2}, "float32", (2, 4, 6, 3))
    yield _call({"op": "depth_to_space", "block_size": 2, "mode": "CRD"}, "float32", (2, 3, 5, 8))


def _indices() -> Iterator[Call]:
    dense = Operand.laid_out
    for dtype, index in product(("float16", "float32"), ("int32", "int64")):
        x = dense(dtype, (2, 5, 8))
        op = {"op": "gather", "axis": 1, "batch_dims": 1}
        yield Call(op, [x, dense(index, (2, 9))], [dense(dtype, (2, 9, 8))])
        yield Call({"op": "gather_elements", "axis": 1}, [x, dense(index, x.shape)], [x])
        op = {"op": "update_slice", "axis": 1, "batch_dims": 1, "length": 9}
        yield Call(op, [x, dense(index, (2,))], [dense(dtype, (2, 9, 8))])
    op = {"op": "upsample", "multiples": [1, 2, 3]}
    yield Call(op, [dense("float16", (2, 5, 7))], [dense("float16", (2, 10, 21))])


def _normalisations() -> Iterator[Call]:
    dense = Operand.laid_out
    for kernel in kernels.kernels():
        if count := {"dequantize": 1, "normalize": 2}.get(kernel.family):
            for shape in ((3, 64), (3, 7)):
                inputs = [dense(kernel.source, shape), *[dense("float32", [3])] * count]
                yield Call({"op": kernel.family, "axis": 0}, inputs, [dense(kernel.target, shape)])


def _images() -> Iterator[Call]:
    """Each of a storage's four jobs, and an operator on stages."""
    for storage in IMAGES:

        def image(dtype: str, channels: int = _SMALL[3], storage: str = storage) -> Operand:
            return Operand.laid_out(dtype, (*_SMALL[:3], channels), "NHWC", storage)

        x, plain = image("float16"), Operand.laid_out("float32", _SMALL)
        yield Call({"op": "copy"}, [plain], [x])
        yield Call({"op": "concat", "axis": 3}, [x, image("float16", 3)], [image("float16", 9)])
        yield Call(
            {"op": "split", "axis": 3, "sizes": [1, 5]}, [x], [image("float16", n) for n in (1, 5)]
        )
        yield Call({"op": "reverse", "axes": [3]}, [image("int8")], [image("int8")])


def _conversions(rounding: str) -> Iterator[Call]:
    """Each converting kernel, on whole vectors and on single elements."""
    for kernel in kernels.kernels():
        if kernel.family != "copy5" or kernel.rounding != rounding:
            continue
        for shape in ((8, 64), (3, 5, 7)):
            x, y = (Operand.laid_out(dtype, shape) for dtype in (kernel.source, kernel.target))
            if DTYPES[x.dtype].is_integer:
                x = replace(x, scale=0.0372, zero_point=5)
            if rounding == kernels.CAST:
                yield Call({"op": "copy"}, [x], [y])
            else:
                yield Call({"op": "copy"}, [x], [replace(y, scale=0.1, zero_point=9)], (), rounding)


def _trial(call: Call) -> dict[str, Any]:
    call = replace(
        call, outputs=[replace(y, offset=0 if y.storage else MARGIN) for y in call.outputs]
    )
    x, y = call.inputs[0], call.outputs[0]
    pattern = pattern_for(x.dtype, x.dtype != y.dtype or bool(y.storage), [y.scale] * bool(y.scale))
    if call.op["op"] in ("dequantize", "normalize"):
        pattern = pattern_for("float32", True, [])
    elif call.op["op"] in ("gather", "gather_elements", "update_slice"):
        pattern = pattern._replace(mask=7, base=2**64 - 2)
    arrays = [
        pattern.elements(number, each.places().reshape(-1), each.dtype).reshape(each.shape)
        for number, each in enumerate(call.inputs)
    ]
    checksum = 0
    for output, result in zip(call.outputs, call.results(arrays), strict=True):
        buffer = np.full(-(-output.bytes // 8) * 8 + MARGIN, POISON, np.uint8)
        output.write(buffer, result.astype(reference.numpy_dtype(output.dtype)))
        checksum += _checksum(buffer)
    text = ", ".join(map(integer, words(call.settings())))
    return {
        "words": textwrap.wrap(text, 92),
        "pattern": pattern,
        "checksum": checksum % 2**64,
        "summary": f"{call.op['op']} of {x.dtype} {list(x.shape)} to {y.dtype}",
    }


def _checksum(buffer: Array) -> int:
    content = buffer.view("<u8")
    return int(mix(content + mix(np.arange(len(content), dtype=np.uint64))).sum())
