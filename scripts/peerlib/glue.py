"""The ops that compute or index, for the libraries that have numpy's operators and indexing."""

import operator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from peerlib.graph import Tensor

_OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


def _cast(x: "Tensor", dtype: str) -> "Tensor":
    value = x.value if dtype == x.dtype else x.library.cast(x.value, dtype)
    return replace(x, value=value, dtype=dtype, quantisation=None)


def _along(y: "Tensor", axis: int, rank: int) -> "Tensor":
    return y.reshape(-1, *[1] * (rank - 1 - axis % rank)) if len(y.shape) == 1 else y


def _constant(like: "Tensor", array: np.ndarray) -> "Tensor":
    value = like.library.constant(array)
    return replace(like, value=value, shape=array.shape, dtype=array.dtype.name)


def _arithmetic(op: Any, x: "Tensor", y: "Tensor | None" = None) -> "Tensor":
    if op.saturate:
        raise NotImplementedError("arithmetic that saturates")
    y = y or _along(_constant(x, np.array(op.value, x.dtype)), op.axis, len(x.shape))
    value = _OPERATORS[op.op](*(x.value, y.value)[:: -1 if op.reverse else 1])
    return replace(x, value=value, shape=np.broadcast_shapes(x.shape, y.shape))


def _scaled(op: Any, x: "Tensor", *given: "Tensor") -> "Tensor":
    """`quantize` or `dequantize` with tensors of scales and zero points."""
    if not given or op.axis is None or getattr(op, "rounding", "half_even") != "half_even":
        raise NotImplementedError(f"this form of {op.op}")
    axis, real = op.axis % len(x.shape), _cast(x, "float32")
    sides = [_along(_cast(y, "float32"), axis, len(x.shape)) for y in given]
    if op.block_size:
        real = real.reshape(*x.shape[:axis], -1, op.block_size, *x.shape[axis + 1 :])
        sides = [y.reshape(*y.shape[: axis + 1], 1, *y.shape[axis + 1 :]) for y in sides]
    scale, *zero_point = (y.value for y in sides)
    if op.op == "dequantize":
        value = (real.value - zero_point[0] if zero_point else real.value) * scale
    else:
        steps, limits = x.library.module.round(real.value / scale), np.iinfo(op.dtype)
        steps = steps + zero_point[0] if zero_point else steps
        value = x.library.module.clip(steps, limits.min, limits.max)
    return _cast(replace(real, value=value), op.dtype).reshape(*x.shape)


def _unpack_int4(op: Any, x: "Tensor") -> "Tensor":
    axis, byte = op.axis % len(x.shape), _cast(x, op.dtype or x.dtype)
    halves = x.library.module.stack([byte.value << 4 >> 4, byte.value >> 4], axis + 1)
    both = replace(byte, value=halves, shape=(*x.shape, 2))
    return both.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])


def _resize_nearest(op: Any, x: "Tensor") -> "Tensor":
    if op.sizes or any(scale % 1 for scale in op.scales) or "align" in op.coordinates:
        raise NotImplementedError("resizing by other than whole factors")
    times = {axis % len(x.shape): int(n) for axis, n in zip(op.axes, op.scales, strict=True)}
    shape = tuple(extent * times.get(axis, 1) for axis, extent in enumerate(x.shape))
    if (native := getattr(x.library, "upsample", None)) and [*times] == [2, 3] and len(shape) == 4:
        return replace(x, value=native(x.value, shape[2:]), shape=shape)
    spread = x.reshape(*(n for extent in x.shape for n in (extent, 1)))
    pairs = ((extent, times.get(axis, 1)) for axis, extent in enumerate(x.shape))
    return spread.expand(*(n for pair in pairs for n in pair)).reshape(*shape)


def _gather(op: Any, x: "Tensor", indices: "Tensor | None" = None) -> "Tensor":
    axis = op.axis % len(x.shape)
    if op.indices == tuple(reversed(range(x.shape[axis]))):
        return replace(x, value=x.library.flip(x.value, (axis,)))
    indices = indices or _constant(x, np.array(op.indices))
    shape = (*x.shape[:axis], *indices.shape[op.batch_dims :], *x.shape[axis + 1 :])
    if not op.batch_dims:
        value = x.library.take(x.value, indices.reshape(-1).value, axis)
    elif op.batch_dims == axis:
        value = x.value[(*_batch(indices, axis, len(indices.shape)), indices.value)]
    else:
        raise NotImplementedError("a gather with axes between its batch and its axis")
    return replace(x, value=value, shape=shape).reshape(*shape)


def _batch(indices: "Tensor", count: int, rank: int) -> list[Any]:
    """An index for each of the first axes, which broadcasts to that rank."""
    ranges = (_constant(indices, np.arange(extent)) for extent in indices.shape[:count])
    return [_along(each, axis, rank).value for axis, each in enumerate(ranges)]


def _columns(indices: "Tensor") -> tuple[Any, ...]:
    return tuple(indices.value[..., k] for k in range(indices.shape[-1]))


def _gather_nd(op: Any, x: "Tensor", indices: "Tensor") -> "Tensor":
    place = (*_batch(indices, op.batch_dims, len(indices.shape) - 1), *_columns(indices))
    return replace(x, value=x.value[place], shape=(*indices.shape[:-1], *x.shape[len(place) :]))


def _gather_elements(op: Any, x: "Tensor", indices: "Tensor") -> "Tensor":
    value = x.library.take_along(x.value, indices.value, op.axis)
    return replace(x, value=value, shape=indices.shape)


def _scatter_nd(op: Any, x: "Tensor", indices: "Tensor", updates: "Tensor") -> "Tensor":
    return replace(x, value=x.library.put(x.value, _columns(indices), updates.value, op.in_place))


def _update_slice(op: Any, x: "Tensor", update: "Tensor", at: "Tensor | None" = None) -> "Tensor":
    if at is None or len(op.axes or ()) != 1 or op.batch_dims > 1 or op.mode != "clamp":
        raise NotImplementedError("this form of update_slice")
    axis, starts = op.axes[0] % len(x.shape), at.reshape(-1, *[1] * (len(x.shape) - 1))
    return replace(x, value=x.library.update_slice(x.value, update, starts, axis, op.in_place))


OPS: dict[str, Any] = {
    **dict.fromkeys(_OPERATORS, _arithmetic),
    "cast": lambda op, x: _cast(x, op.dtype),
    "quantize": _scaled,
    "dequantize": _scaled,
    "unpack_int4": _unpack_int4,
    "resize_nearest": _resize_nearest,
    "gather": _gather,
    "gather_nd": _gather_nd,
    "gather_elements": _gather_elements,
    "scatter_nd": _scatter_nd,
    "update_slice": _update_slice,
}
