"""A spec as the calls that a user of an array library would write.

`express` knows what the ops mean and works out every shape. A `Library` only supplies a few
primitives, so all peers get the same program.
"""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Protocol

from clgen.spec import Layout, Spec, run_graph
from peerlib import glue

Shape = tuple[int, ...]
Quantisation = tuple[float, int]


class Library(Protocol):
    """The primitives. Each may return a view: the peer makes the final results dense."""

    def reshape(self, x: Any, shape: Shape) -> Any: ...
    def permute(self, x: Any, perm: Shape) -> Any: ...
    def expand(self, x: Any, shape: Shape) -> Any: ...
    def slice(self, x: Any, slices: tuple[slice, ...]) -> Any: ...
    def flip(self, x: Any, axes: Shape) -> Any: ...
    def concat(self, parts: list[Any], axis: int) -> Any: ...
    def roll(self, x: Any, shifts: Shape, axes: Shape, shape: Shape) -> Any: ...
    def pad(self, x: Any, paddings: list[Shape], mode: str, fill: float, dtype: str) -> Any: ...
    def dequantize(self, x: Any, scale: float, zero_point: int, source: str, dtype: str) -> Any: ...
    def quantize(self, x: Any, scale: float, zero_point: int, dtype: str) -> Any: ...


@dataclass(frozen=True)
class Tensor:
    """A library's value, with what is known about it."""

    library: Library
    value: Any
    shape: Shape
    dtype: str
    quantisation: Quantisation | None

    def reshape(self, *shape: int) -> "Tensor":
        rest = prod(self.shape) // abs(prod(shape))
        shape = tuple(rest if extent == -1 else extent for extent in shape)
        return replace(self, value=self.library.reshape(self.value, shape), shape=shape)

    def permute(self, *perm: int) -> "Tensor":
        perm = tuple(axis % len(perm) for axis in perm)
        shape = tuple(self.shape[axis] for axis in perm)
        return replace(self, value=self.library.permute(self.value, perm), shape=shape)

    def regroup(self, source: list[str], target: list[str], **sizes: int) -> "Tensor":
        """Split each axis into its letters, reorder and merge. One size an axis may be unknown."""
        for letters, extent in zip(source, self.shape, strict=True):
            rest = extent // prod(sizes.get(letter, 1) for letter in letters)
            sizes = dict.fromkeys(letters, rest) | sizes
        order = "".join(source)
        factors = self.reshape(*(sizes[letter] for letter in order))
        moved = factors.permute(*map(order.index, "".join(target)))
        return moved.reshape(*(prod(sizes[letter] for letter in letters) for letters in target))

    def expand(self, *shape: int) -> "Tensor":
        return replace(self, value=self.library.expand(self.value, shape), shape=shape)

    def slice(self, slices: dict[int, slice]) -> "Tensor":
        spans = [range(n)[slices.get(axis, slice(None))] for axis, n in enumerate(self.shape)]
        if any(span.step < 0 for span in spans):
            raise NotImplementedError("slices with negative steps")
        index = tuple(slice(span.start, span.stop, span.step) for span in spans)
        value = self.library.slice(self.value, index)
        return replace(self, value=value, shape=tuple(len(span) for span in spans))

    def pad(self, paddings: list[Shape], mode: str = "constant", fill: Any = None) -> "Tensor":
        if not any(map(any, paddings)):
            return self
        if fill is None:
            fill = self.quantisation[1] if self.quantisation else 0
        shape = tuple(n + sum(pair) for n, pair in zip(self.shape, paddings, strict=True))
        value = self.library.pad(self.value, paddings, mode, fill, self.dtype)
        return replace(self, value=value, shape=shape)

    def dequantize(self, dtype: str) -> "Tensor":
        assert self.quantisation is not None
        value = self.library.dequantize(self.value, *self.quantisation, self.dtype, dtype)
        return replace(self, value=value, dtype=dtype, quantisation=None)

    def requantize(self, quantisation: Quantisation | None) -> "Tensor":
        if quantisation is None or quantisation == self.quantisation:
            return self
        value = self.library.quantize(self.dequantize("float32").value, *quantisation, self.dtype)
        return replace(self, value=value, quantisation=quantisation)


def express(spec: Spec, library: Library, values: list[Any]) -> list[Any]:
    """Apply a spec with fixed shapes to a library's values."""
    inputs = []
    for given, value in zip(spec.inputs, values, strict=True):
        inputs.append(Tensor(library, value, tuple(given.shape), given.dtype, given.quantization))

    def apply(index: int, op: Any, operands: list[Tensor]) -> list[Tensor]:
        form = OPS.get(op.op)
        if hasattr(library, "take") and (form is None or (op.computes and len(operands) > 1)):
            form = glue.OPS.get(op.op)
        if form is None:
            raise NotImplementedError(f"this peer has no form of {op.op} yet")
        result = form(op, *operands)
        return result if isinstance(result, list) else [result]

    return [tensor.value for _, _, tensor in run_graph(spec, inputs, apply)]


def _transpose(op: Any, x: Tensor) -> Tensor:
    return x.permute(*(op.perm or reversed(range(len(x.shape)))))


def _concat(op: Any, *parts: Tensor) -> Tensor:
    first = parts[0]
    quantisation = (op.scale, op.zero_point or 0) if op.scale else first.quantisation
    axis = op.axis % len(first.shape)
    shape = list(first.shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    value = first.library.concat([part.requantize(quantisation).value for part in parts], axis)
    return replace(first, value=value, shape=tuple(shape), quantisation=quantisation)


def _split(op: Any, x: Tensor) -> list[Tensor]:
    axis = op.axis % len(x.shape)
    ends = [sum(op.sizes[: count + 1]) for count in range(len(op.sizes))]
    pairs = zip(op.sizes, ends, strict=True)
    return [x.slice({axis: slice(end - size, end)}) for size, end in pairs]


def _unstack(op: Any, x: Tensor) -> list[Tensor]:
    axis = op.axis % len(x.shape)
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return [x.slice({axis: slice(i, i + 1)}).reshape(*shape) for i in range(x.shape[axis])]


def _slice(op: Any, x: Tensor) -> Tensor:
    boxes = enumerate(zip(op.begin, op.size, strict=True))
    return x.slice({axis: slice(at, None if n == -1 else at + n) for axis, (at, n) in boxes})


def _strided_slice(op: Any, x: Tensor) -> Tensor:
    if op.shrink_axis_mask:
        raise NotImplementedError("strided_slice that drops axes")
    begins = [None if op.begin_mask >> axis & 1 else at for axis, at in enumerate(op.begin)]
    ends = [None if op.end_mask >> axis & 1 else at for axis, at in enumerate(op.end)]
    return x.slice(dict(enumerate(map(slice, begins, ends, op.strides or [1] * len(begins)))))


def _reverse(op: Any, x: Tensor) -> Tensor:
    return replace(x, value=x.library.flip(x.value, tuple(a % len(x.shape) for a in op.axes)))


def _roll(op: Any, x: Tensor) -> Tensor:
    axes = tuple(axis % len(x.shape) for axis in op.axes)
    return replace(x, value=x.library.roll(x.value, tuple(op.shifts), axes, x.shape))


def _tile(op: Any, x: Tensor) -> Tensor:
    spread, repeated, merged = [], [], []
    for times, extent in zip(op.multiples, x.shape, strict=True):
        spread += [extent] if times == 1 else [1, extent]
        repeated += [extent] if times == 1 else [times, extent]
        merged.append(times * extent)
    return x.reshape(*spread).expand(*repeated).reshape(*merged)


def _channel_shuffle(op: Any, x: Tensor) -> Tensor:
    axis = op.axis % len(x.shape)
    grouped = x.reshape(*x.shape[:axis], op.groups, -1, *x.shape[axis + 1 :])
    perm = [*range(axis), axis + 1, axis, *range(axis + 2, len(grouped.shape))]
    return grouped.permute(*perm).reshape(*x.shape)


def _relayout(op: Any, x: Tensor) -> Tensor:
    source, target = Layout.parse(op.source), Layout.parse(op.target)
    if source.blocks:
        x = x.regroup([*_letters(source)], _whole(source), **_blocks(source))
    axes = {source.axes.index(letter): slice(size) for letter, size in op.sizes.items()}
    x = x.slice(axes) if axes else x
    blocks = [target.block(letter) or 1 for letter in source.axes]
    x = x.pad([(0, -extent % block) for extent, block in zip(x.shape, blocks, strict=True)])
    whole = _whole(replace(target, axes=source.axes))
    return x.regroup(whole, [*_letters(target)], **_blocks(target))


def _blocks(layout: Layout) -> dict[str, int]:
    """Each block's size, under a letter of its own."""
    return {chr(ord("a") + k): size for k, (_, size) in enumerate(layout.blocks)}


def _letters(layout: Layout) -> str:
    return layout.axes + "".join(_blocks(layout))


def _whole(layout: Layout) -> list[str]:
    owners = list(zip(_letters(layout), layout.letters.upper(), strict=True))
    return ["".join(own for own, owner in owners if owner == letter) for letter in layout.axes]


def _axes(op: Any, **letters: str) -> list[str]:
    """The factors of each axis in the op's layout. Those of a block are y and x."""
    if op.layout not in ("NHWC", "NCHW"):
        raise NotImplementedError(f"{op.op} in {op.layout}")
    return [letters.get(letter, letter) for letter in op.layout]


def _space_to_batch(op: Any, x: Tensor) -> Tensor:
    paddings = dict(zip("HW", map(tuple, op.paddings or []), strict=False))
    x = x.pad([paddings.get(letter, (0, 0)) for letter in _axes(op)])
    return x.regroup(_axes(op, H="Hy", W="Wx"), _axes(op, N="yxN"), y=op.block[0], x=op.block[1])


def _batch_to_space(op: Any, x: Tensor) -> Tensor:
    x = x.regroup(_axes(op, N="yxN"), _axes(op, H="Hy", W="Wx"), y=op.block[0], x=op.block[1])
    crops = enumerate(op.crops or [], start=op.layout.index("H"))
    return x.slice({axis: slice(before, x.shape[axis] - after) for axis, (before, after) in crops})


def _depth(op: Any) -> list[str]:
    return _axes(op, C="yxC" if op.mode == "DCR" else "Cyx")


def _space_to_depth(op: Any, x: Tensor) -> Tensor:
    return x.regroup(_axes(op, H="Hy", W="Wx"), _depth(op), y=op.block_size, x=op.block_size)


def _depth_to_space(op: Any, x: Tensor) -> Tensor:
    size, native = op.block_size, getattr(x.library, "pixel_shuffle", None)
    if native and (op.layout, op.mode) == ("NCHW", "CRD"):
        n, c, h, w = x.shape
        return replace(x, value=native(x.value, size), shape=(n, c // size**2, h * size, w * size))
    return x.regroup(_depth(op), _axes(op, H="Hy", W="Wx"), y=size, x=size)


OPS: dict[str, Any] = {
    "transpose": _transpose,
    "reshape": lambda op, x: x.reshape(*op.shape),
    "pad": lambda op, x: x.pad([tuple(pair) for pair in op.paddings], op.mode, op.value),
    "dequantize": lambda op, x: x.dequantize(op.dtype),
    "concat": _concat,
    "split": _split,
    "unstack": _unstack,
    "slice": _slice,
    "strided_slice": _strided_slice,
    "reverse": _reverse,
    "roll": _roll,
    "tile": _tile,
    "channel_shuffle": _channel_shuffle,
    "relayout": _relayout,
    "space_to_batch": _space_to_batch,
    "batch_to_space": _batch_to_space,
    "space_to_depth": _space_to_depth,
    "depth_to_space": _depth_to_space,
}
