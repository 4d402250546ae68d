"""Calls of the library's operators as data, with their results by the reference.

`ops/calls.j2` reads the same calls in C, for the self-test, the benchmark and the tests.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from clgen import reference
from clgen.spec import DTYPES, Layout
from clgen.spec.layouts import channels_first

from . import api, kernels
from .images import IMAGES
from .kernels import Document

Array = npt.NDArray[Any]

# A setting begins a tensor, takes a view of the first input, or gives one value to a member.
SETTINGS = (
    *("end", "input", "output", "view", "value", "sizes", "scale"),
    *(f"op_{member}" for member in api.OPERATOR_MEMBERS),
    *(f"tensor_{member}" for member in api.OPERAND_MEMBERS),
)

POISON = 0xA5


class Setting(NamedTuple):
    name: str
    place: int = 0
    value: int = 0


@dataclass(frozen=True)
class Operand:
    """A `clgen_operand`."""

    dtype: str
    shape: Sequence[int]
    strides: Sequence[int]
    offset: int = 0
    scale: float = 0.0
    zero_point: int = 0
    block: int = 0
    block_axis: int = 0
    first_lane: int = 0
    block_stride: int = 0
    shares_blocks: int = 0
    storage: int = 0
    nhwc: Sequence[int] = ()

    @classmethod
    def laid_out(
        cls, dtype: str, shape: Sequence[int], axes: str = "", layout: str = "", gap: int = 0
    ) -> Self:
        """As `clgen_lay_out`, with `gap` unused positions behind each row."""
        axes = axes or ascii_uppercase[: len(shape)]
        parsed = Layout.parse(layout) if layout else Layout(axes)
        [(blocked, block)] = parsed.blocks or [("", 0)]
        strides, stride, block_stride = dict.fromkeys(axes, 1), max(block, 1), 0
        for position, letter in enumerate(reversed(parsed.axes)):
            extent = max(shape[axes.index(letter)], 1)
            if letter == blocked:
                block_stride, extent = stride, -(-extent // block)
            else:
                strides[letter] = stride
            stride *= extent + gap * (position == 0)
        blocks: Document = {
            "block": block,
            "block_axis": axes.index(blocked),
            "block_stride": block_stride,
        }
        tensor = cls(dtype, tuple(shape), tuple(strides.values()), **blocks)
        if layout not in IMAGES:
            return tensor
        return replace(tensor, storage=IMAGES.index(layout) + 1, nhwc=[*map(axes.index, "NHWC")])

    @property
    def quantisation(self) -> Document:
        is_quantised = self.scale or self.zero_point
        scale = float(np.float32(self.scale or 1))
        return {"scale": scale, "zero_point": self.zero_point} if is_quantised else {}

    @property
    def bytes(self) -> int:
        if 0 in self.shape:
            return 0
        reaches = (self._along(axis, whole=True).max() for axis in range(len(self.shape)))
        return int(self.offset + sum(reaches) + 1) * DTYPES[self.dtype].size

    def places(self, *, with_spare_lanes: bool = False) -> Array:
        """Where each element lies in the buffer."""
        along = (self._along(axis, with_spare_lanes) for axis in range(len(self.shape)))
        return np.asarray(sum(np.ix_(*along), self.offset), np.int64)

    def write(self, buffer: Array, values: Array) -> None:
        """Put a result into a buffer of bytes, as an operator does."""
        elements = buffer.view(f"u{DTYPES[self.dtype].size}")
        if self.block > 1 and not self.shares_blocks and values.size:
            fill = np.array(self.zero_point).astype(elements.dtype)
            elements[self.places(with_spare_lanes=True)] = fill
        elements[self.places()] = values.view(elements.dtype)

    def settings(self) -> Iterator[Setting]:
        members = vars(self) | {"dtype": kernels.DTYPES.index(self.dtype) + 1}
        yield Setting("scale", value=int(np.float32(members.pop("scale")).view(np.uint32)))
        yield from _settings("tensor", members | {"rank": len(self.shape)})

    def _along(self, axis: int, spare: bool = False, *, whole: bool = False) -> Array:
        if self.block <= 1 or axis != self.block_axis:
            return np.arange(self.shape[axis]) * self.strides[axis]
        end = self.first_lane + self.shape[axis]
        end += -end % self.block * (spare or whole)
        blocks, lanes = np.divmod(np.arange(0 if whole else self.first_lane, end), self.block)
        return np.asarray(blocks * self.block_stride + lanes * self.strides[axis])


@dataclass(frozen=True)
class Call:
    """`op` and the `views` of its first input are ops of a spec, or `{"op": "copy"}`."""

    op: Document
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    views: Sequence[Document] = ()
    rounding: str = "half_even"

    @classmethod
    def dense(cls, op: Document, inputs: Sequence[Operand], views: Sequence[Document] = ()) -> Self:
        """With dense outputs of the first input's type."""
        x = inputs[0]
        tensors = [{"shape": each.shape, "dtype": x.dtype} for each in inputs]
        for view in views:
            [tensors[0]["shape"]] = reference.output_shapes(_spec(tensors[:1], view))
        shapes = reference.output_shapes(_spec(tensors, op))
        outputs = (Operand.laid_out(x.dtype, shape) for shape in shapes)
        typed = [replace(y, scale=x.scale, zero_point=x.zero_point) for y in outputs]
        return cls(op, inputs, typed, views)

    def settings(self) -> list[Setting]:
        settings = []
        for kind, tensors in (("input", self.inputs), ("output", self.outputs)):
            for tensor in tensors:
                settings += [Setting(kind), *tensor.settings()]
        for view in self.views:
            settings += [*_operator(view, self.inputs[0].dtype), Setting("view")]
        settings += _operator(self.op, self.outputs[0].dtype)
        settings.append(Setting("op_rounding", value=kernels.ROUNDINGS.index(self.rounding)))
        return settings

    def results(self, arrays: Sequence[Array]) -> list[Array]:
        """Elements are converted before they are padded, and after they are split."""
        arrays, first = list(arrays), self.outputs[0]
        for view in self.views:
            [arrays[0]] = _evaluate(view, arrays[:1], self.inputs[0])
        if self.op["op"] == "upsample":
            for axis, times in enumerate(self.op["multiples"]):
                arrays[0] = arrays[0].repeat(times, axis)
            return [self._converted(arrays[0], self.inputs[0], first)]
        if self.op["op"] in api.MORE_KINDS:
            return [self._with_sides(arrays)]
        if self.op["op"] == "split":
            parts = zip(_evaluate(self.op, arrays, self.inputs[0]), self.outputs, strict=True)
            return [self._converted(part, self.inputs[0], y) for part, y in parts]
        pairs = zip(arrays, self.inputs, strict=True)
        return _evaluate(self.op, [self._converted(array, x, first) for array, x in pairs], first)

    def _with_sides(self, arrays: list[Array]) -> Array:
        """An output that is only updated is taken to hold the poison."""
        op, (x, *sides), [y] = dict(self.op), arrays, self.outputs
        if op["op"] == "update_slice":
            poison = np.full(math.prod(y.shape) * x.itemsize, POISON, np.uint8)
            axes, batch = [op.pop("axis")], op.get("batch_dims", 0)
            arrays = [poison.view(x.dtype).reshape(y.shape), x, sides[0].reshape(x.shape[:batch])]
            op = {"op": op["op"], "axes": axes, "batch_dims": batch}
        if op["op"] not in ("dequantize", "normalize"):
            tensors = [{"shape": each.shape, "dtype": each.dtype.name} for each in arrays]
            return reference.evaluate(_spec(tensors, op), arrays)[0]
        first, *second = (side.reshape(-1, *[1] * (~op["axis"] % x.ndim)) for side in sides)
        real: Array = x.astype(np.float32)
        with np.errstate(all="ignore"):
            real = (
                (real - first) / second[0] if second else (real - self.inputs[0].zero_point) * first
            )
            return np.asarray(real, y.dtype)

    def _converted(self, array: Array, x: Operand, y: Operand) -> Array:
        op: Document = {"op": "dequantize" if x.quantisation else "cast", "dtype": y.dtype}
        if y.quantisation:
            op |= {"op": "quantize", "rounding": self.rounding, **y.quantisation}
        if (
            y.quantisation
            and self.rounding == kernels.OFFSET_FIRST
            and x.quantisation != y.quantisation
        ):
            steps = kernels.offset_first(y.dtype, **y.quantisation)
            tensor = {"shape": array.shape, "dtype": x.dtype, **x.quantisation}
            return reference.evaluate({"inputs": [tensor], "ops": steps}, [array])[0]
        if x.quantisation and not y.quantisation and DTYPES[y.dtype].is_integer:
            op["op"] = "cast"
        is_alike = (x.dtype, x.quantisation) == (y.dtype, y.quantisation)
        return array if is_alike else _evaluate(op, [array], x)[0]


def words(settings: Sequence[Setting]) -> list[int]:
    """Two numbers for each setting: its name and place, then its value."""
    pairs = (
        (place << 8 | SETTINGS.index(name), value)
        for name, place, value in [*settings, Setting("end")]
    )
    return [word for pair in pairs for word in pair]


def _spec(tensors: list[Document], op: Document) -> Document:
    return {"inputs": tensors, "ops": [] if op["op"] == "copy" else [op]}


def _evaluate(op: Document, arrays: Sequence[Array], like: Operand) -> list[Array]:
    tensors = [{"shape": x.shape, "dtype": like.dtype, **like.quantisation} for x in arrays]
    return list(reference.evaluate(_spec(tensors, op), arrays))


def _operator(op: Document, dtype: str) -> Iterator[Setting]:
    members = {name: value for name, value in op.items() if name in api.OPERATOR_MEMBERS}
    mode = members.pop("mode", "constant")
    lists = [value for value in members.values() if isinstance(value, Sequence)]
    if op["op"] == "strided_slice":
        members.setdefault("strides", [1] * len(op["begin"]))
    members |= {
        "kind": list(api.ALL_KINDS).index(op["op"]) + 1,
        "count": len(lists[0]) if lists else 0,
        "channels_first": channels_first(op.get("layout", "NHWC")),
        "crd": mode == "CRD",
        "mode": api.PAD_MODES.index(mode) if op["op"] == "pad" else 0,
    }
    yield from _settings("op", members)
    yield from (Setting("sizes", k, size) for k, size in enumerate(op.get("sizes", ())))
    if op.get("value") is not None:
        value = np.array(op["value"], reference.numpy_dtype(dtype)).tobytes()
        yield Setting("value", value=int.from_bytes(value, "little", signed=True))


def _settings(owner: str, members: Document) -> Iterator[Setting]:
    for name, value in members.items():
        numbers = np.array(value, np.int64).reshape(math.prod(np.shape(value))).tolist()
        yield from (Setting(f"{owner}_{name}", k, x) for k, x in enumerate(numbers) if x)
