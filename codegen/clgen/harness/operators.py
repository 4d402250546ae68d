"""A spec as one call of the operator library, where it is one."""

from collections.abc import Sequence
from dataclasses import replace

from clgen import reference
from clgen.export.library import api, kernels
from clgen.export.library.calls import Call, Operand
from clgen.export.library.kernels import Document
from clgen.spec import Layout, Spec, SpecError

_VIEWS = ("transpose", "reverse", "slice", "strided_slice", "reshape")
_NOT_A_CALL = "the operator library does not run this spec as one operator"


def call_for(spec: Spec) -> Call:
    """For dense tensors of fixed shapes. A relayout at either end is how a tensor is stored."""
    document = spec.to_dict()
    tensors = [*document["inputs"], *document.get("outputs", [])]
    if any(tensor.keys() & {"strides", "offset", "image"} for tensor in tensors):
        raise SpecError(f"{_NOT_A_CALL}: a tensor is not dense")
    if any(
        len(x["shape"]) > api.MOST_RANK or x["dtype"] not in kernels.DTYPES
        for x in document["inputs"]
    ):
        raise SpecError(f"{_NOT_A_CALL}: it has no complex types, and ranks up to {api.MOST_RANK}")
    inputs, ops = list(map(_dense, document["inputs"])), list(document["ops"])
    last = ops.pop() if ops and ops[-1]["op"] == "relayout" else None
    if len(ops) >= len(inputs) and all(op["op"] == "relayout" for op in ops[: len(inputs)]):
        inputs = [_unpacked(x, ops.pop(0)) for x in inputs]
    elif last and not ops:
        axes = Layout.parse(last["from"]).axes
        inputs, last = [_unpacked(inputs[0], last | {"to": axes})], last | {"from": axes}
    *views, op = [_plain(op) for op in ops] or [{"op": "copy"}]
    if any(view["op"] not in _VIEWS for view in views) or (views and len(inputs) > 1):
        raise SpecError(f"{_NOT_A_CALL}: only views fuse with what follows them")
    call = _operator(op, inputs, views)
    if last is None:
        return call
    [y] = call.outputs
    return replace(call, outputs=[_stored(y, y.shape, last["from"], last["to"])])


def _dense(tensor: Document) -> Operand:
    numbers = {key: tensor[key] for key in ("scale", "zero_point") if key in tensor}
    return replace(Operand.laid_out(tensor["dtype"], tensor["shape"]), **numbers)


def _plain(op: Document) -> Document:
    return {key: value for key, value in op.items() if key not in ("in", "out")}


def _stored(like: Operand, shape: Sequence[int], axes: str, layout: str) -> Operand:
    if Layout.parse(axes).blocks or len(Layout.parse(layout).blocks) > 1:
        raise SpecError(f"{_NOT_A_CALL}: a tensor has at most one axis in blocks")
    tensor = Operand.laid_out(like.dtype, shape, Layout.parse(axes).axes, layout)
    return replace(tensor, scale=like.scale, zero_point=like.zero_point)


def _unpacked(x: Operand, relayout: Document) -> Operand:
    tensor = {"shape": x.shape, "dtype": x.dtype}
    [shape] = reference.output_shapes({"inputs": [tensor], "ops": [_plain(relayout)]})
    return _stored(x, shape, relayout["to"], relayout["from"])


def _inserted(x: Operand, axis: int) -> Operand:
    """With a new axis of extent 1."""
    at = axis % (len(x.shape) + 1)
    shape, strides = ([*each[:at], 1, *each[at:]] for each in (x.shape, x.strides))
    return replace(x, shape=shape, strides=strides, block_axis=x.block_axis + (x.block_axis >= at))


def _operator(op: Document, inputs: list[Operand], views: list[Document]) -> Call:
    rank = len(Call.dense({"op": "copy"}, inputs[:1], views).outputs[0].shape)
    numbers: Document = {key: op.pop(key) for key in ("scale", "zero_point") if key in op}
    rounding = op.pop("rounding", "half_even")
    if op["op"] == "transpose":
        op.setdefault("perm", list(reversed(range(rank))))
    if op["op"] == "stack" and not views:
        op, inputs = op | {"op": "concat"}, [_inserted(x, op["axis"]) for x in inputs]
    if op["op"] == "unstack" and not views:
        op |= {"op": "split", "sizes": [1] * inputs[0].shape[op["axis"]]}
    if op["op"] in ("cast", "quantize", "dequantize") and op.keys() <= {"op", "dtype"}:
        if op["op"] == "cast":
            inputs = [replace(inputs[0], scale=0, zero_point=0)]
        numbers = {"scale": 0, "zero_point": 0, "dtype": op.get("dtype", "float32")} | numbers
        op = {"op": "copy"}
    if op["op"] not in api.KINDS:
        raise SpecError(f"{_NOT_A_CALL}: it has no {op['op']} of this kind")
    call = Call.dense(op, inputs, views)
    outputs = [replace(y, **numbers) for y in call.outputs]
    return replace(call, outputs=outputs, rounding=rounding)
