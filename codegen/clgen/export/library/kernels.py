"""The specs of the operator library's kernels. `ops/choice.j2` gives their symbols values."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, get_args

from clgen.ir import Rounding

from .images import image_specs

Document = dict[str, Any]

# A symbol is one of these names and a number below its count, as in `ys3`. C has an array for each.
SYMBOLS = {
    "d": 8,  # the output's extents
    "ys": 8,  # its strides
    "yo": 1,  # its offset
    "xs": 20,  # the strides of one input after another
    "xo": 4,  # their offsets
    "part": 4,  # their extents on the axis that they are joined along
    "xd": 6,  # for each axis of a window: the input's blocks, and their size
    "begin": 3,
    "length": 3,
    "before": 3,
    "at": 4,  # for each axis of a frame: where its box begins in the input,
    "kept": 4,  # how long that is,
    "lead": 4,  # and where it begins in the output
    "fill": 1,
    "scale": 2,  # the input's, then the output's
    "zero": 2,
    "real_zero": 1,  # the output's zero point as a float
}

# In the order of `clgen_dtype`, which counts from 1.
DTYPES = (
    *("float32", "float16", "int8", "uint8", "bool", "int16", "uint16", "bfloat16"),
    *("int32", "uint32", "int64", "uint64", "float64"),
)
CAST, OFFSET_FIRST = "cast", "offset_first"
ROUNDINGS: tuple[str, ...] = (*get_args(Rounding), OFFSET_FIRST)

_WORDS = ("uint8", "uint16", "uint32", "int64")
_FLOATS, _BYTES = ("float32", "float16"), ("int8", "uint8")

# C has merged dense axes, and hands transposes to `swap`, before a kernel sees them.
_NEVER_TAKEN = "dense.*|axis.*"


class Kernel(NamedTuple):
    family: str
    source: str
    target: str
    rounding: str
    spec: Document
    dropped: str = _NEVER_TAKEN
    """A pattern for the names of the variants to leave out."""
    is_optional: bool = False
    """Whether another kernel serves the calls that none of its variants takes."""

    @property
    def name(self) -> str:
        types = dict.fromkeys((self.source, self.target))
        return "_".join([self.family, *types, *[self.rounding] * (self.rounding != CAST)])


def kernels() -> Iterator[Kernel]:
    for word in _WORDS:
        types = word, word, CAST
        # Rows of narrower words are copied as wide ones wherever they are aligned.
        dropped = _NEVER_TAKEN + "|rows_vector.*" * (word != _WORDS[-1])
        yield Kernel("copy4", *types, _copy(word, 4), dropped)
        yield Kernel("copy8", *types, _copy(word, 8), dropped)
        yield Kernel("join", *types, _join(word), dropped)
        yield Kernel("window", *types, _window(word), f"{_NEVER_TAKEN}|rows_scalar")
        yield Kernel("swap", *types, _swap(word), "replay|scalar|narrow.*|interleave", True)
        for family, perm in (("mirror", [0, 3, 2, 1]), ("mirror_rows", [0, 3, 2, 1, 4])):
            yield Kernel(family, *types, _dense(word, perm), "replay|scalar", True)
        yield Kernel("mirror8", *types, _dense(word, [*range(7, -1, -1)]), "(?!packed).*", True)
        if word != _WORDS[-1]:
            yield Kernel("channels", *types, _channels(word), f"{_NEVER_TAKEN}|rows_scalar")
    for source, target, rounding in _conversions():
        spec = _converting(_copy(source, 5), target, rounding)
        yield Kernel("copy5", source, target, rounding, spec)
    # Images and activations enter a network's blocks of halves through these.
    for source in ("float32", "uint8"):
        spec = _converting(_window(source, fill=None), "float16", CAST)
        yield Kernel("window", source, "float16", CAST, spec, f"{_NEVER_TAKEN}|rows_scalar")
    for family, source, target, spec in image_specs():
        yield Kernel(family, source, target, CAST, spec)
    yield from _with_sides()


def _with_sides() -> Iterator[Kernel]:
    """Indexed elements move as bytes or words. These kernels are found by their indices' type."""
    for word, index in product(("uint8", "uint32"), ("int32", "int64")):
        yield Kernel("gather", word, index, CAST, _gather(word, index))
        yield Kernel("update", word, index, CAST, _update(word, index))
    for source, target in product(_BYTES, _FLOATS):
        steps: list[Document] = [{"op": "subtract", "value": "real_zero0"}, _with("multiply", 1)]
        yield Kernel("dequantize", source, target, CAST, _computing(source, target, steps))
    for source, target in product(("uint8", "float32"), _FLOATS):
        steps = [_with("subtract", 1), _with("divide", 2)]
        yield Kernel("normalize", source, target, CAST, _computing(source, target, steps))


def _conversions() -> Iterator[tuple[str, str, str]]:
    """Dequantising also serves for a cast from an integer, with a scale of 1."""
    yield from ((source, target, CAST) for source, target in (_FLOATS, _FLOATS[::-1]))
    yield from product(_BYTES, _FLOATS, [CAST])
    yield from product(_FLOATS, _BYTES, [CAST, "half_even", "half_away"])
    yield from product(_BYTES, _BYTES, get_args(Rounding))
    yield from ((dtype, dtype, OFFSET_FIRST) for dtype in _BYTES)


def _names(stem: str, count: int, first: int = 0) -> list[str]:
    return [f"{stem}{first + k}" for k in range(count)]


def _input(dtype: str, shape: Sequence[str], number: int = 0) -> Document:
    strides = _names("xs", len(shape), number * len(shape))
    return {"shape": list(shape), "dtype": dtype, "strides": strides, "offset": f"xo{number}"}


def _spec(inputs: list[Document], ops: list[Document], rank: int) -> Document:
    output = {"strides": _names("ys", rank), "offset": "yo0"}
    return {"inputs": inputs, "ops": ops, "outputs": [output]}


def _copy(dtype: str, rank: int) -> Document:
    """Any strides on both sides."""
    identity = {"op": "transpose", "perm": list(range(rank))}
    return _spec([_input(dtype, _names("d", rank))], [identity], rank)


def _swap(dtype: str) -> Document:
    """A batch of transposes. Axes 4 and 5 are dense in the input, and 6 and 7 in the output.

    A side's other strides are given as what they have beyond its dense axes.
    """
    x = _input(dtype, _names("d", 8))
    spec = _spec([x], [{"op": "transpose", "perm": list(range(8))}], 8)
    for tensor, first in ((x, 4), (spec["outputs"][0], 6)):
        strides: list[str | int] = [f"{gap} + d{first} * d{first + 1}" for gap in tensor["strides"]]
        strides[first : first + 2] = f"d{first + 1}", 1
        tensor["strides"] = strides
    return spec


def _dense(dtype: str, perm: list[int]) -> Document:
    """A transpose of dense tensors, whose kernels can take several short rows at a time."""
    x = {"shape": [f"d{perm.index(axis)}" for axis in range(len(perm))], "dtype": dtype}
    return {
        "inputs": [x | {"offset": "xo0"}],
        "ops": [{"op": "transpose", "perm": perm}],
        "outputs": [{"offset": "yo0"}],
    }


def _join(dtype: str) -> Document:
    """Four parts, of which some may be empty, along the middle one of five axes."""
    parts = [_input(dtype, ["d0", "d1", f"part{k}", "d3", "d4"], k) for k in range(4)]
    return _spec(parts, [{"op": "concat", "axis": 2}], 5)


def _window(dtype: str, fill: str | None = "fill0") -> Document:
    """Two plain axes, and three that come in blocks, are cropped, padded, and go out in blocks."""
    plain, blocks = ["d0", "d6"], [("d4", "d2"), ("d5", "d3"), ("d1", "d7")]
    paddings = [
        [f"before{k}", f"{outer} * {inner} - before{k} - length{k}"]
        for k, (outer, inner) in enumerate(blocks)
    ]
    split = [*plain, *(extent for pair in blocks for extent in pair)]
    ops: list[Document] = [
        {"op": "reshape", "shape": [*plain, *(f"xd{2 * k} * xd{2 * k + 1}" for k in range(3))]},
        {"op": "slice", "begin": [0, 0, *_names("begin", 3)], "size": plain + _names("length", 3)},
        {"op": "pad", "paddings": [[0, 0], [0, 0], *paddings], "value": fill},
        {"op": "reshape", "shape": split},
        {"op": "transpose", "perm": [split.index(extent) for extent in _names("d", 8)]},
    ]
    return _spec([_input(dtype, plain + _names("xd", 6))], ops, 8)


def _side(dtype: str, rank: int, number: int) -> Document:
    """Input `number`, with a last axis of 1. That keeps the planner from guessing its strides."""
    strides = [*_names("xs", rank, 5 * number), 1]
    shape = [*_names("d", rank), 1]
    return {"shape": shape, "dtype": dtype, "strides": strides, "offset": f"xo{number}"}


def _rows(dtype: str, count: str, stem: str, offset: str) -> Document:
    """Four axes of a batch, then `count` rows that are dense."""
    shape, strides = [*_names("d", 4), count, "d4"], [*_names(stem, 5), 1]
    return {"shape": shape, "dtype": dtype, "strides": strides, "offset": offset}


def _gather(word: str, index: str) -> Document:
    """One row for each member of the batch. Strides of 0 make any gather out of that."""
    return {
        "inputs": [_rows(word, "length0", "xs", "xo0"), _side(index, 4, 1)],
        "ops": [{"op": "gather", "axis": 4, "batch_dims": 4}],
        "outputs": [{"strides": [*_names("ys", 4), "d4", 1], "offset": "yo0"}],
    }


def _update(word: str, index: str) -> Document:
    whole, update = _rows(word, "length0", "ys", "yo0"), _rows(word, "length1", "xs", "xo0")
    op = {"op": "update_slice", "axes": [4], "batch_dims": 4, "in_place": True}
    return {"inputs": [whole, update, _side(index, 4, 1)], "ops": [op]}


def _with(op: str, side: int) -> Document:
    return {"op": op, "in": [f"side{side}"]}


def _computing(source: str, target: str, steps: list[Document]) -> Document:
    """Steps on float32 between two casts. Each gets the result before it as its first operand."""
    count = sum("in" in step for step in steps)
    sides = [_side("float32", 5, number) for number in range(1, count + 1)]
    ops: list[Document] = [
        {"op": "reshape", "shape": _names("d", 5), "in": [f"x{number}"], "out": [f"side{number}"]}
        for number in range(1, count + 1)
    ]
    ops.append({"op": "cast", "dtype": "float32", "in": ["x0"], "out": ["step0"]})
    for k, step in enumerate(steps):
        ops.append(step | {"in": [f"step{k}", *step.get("in", ())], "out": [f"step{k + 1}"]})
    ops.append({"op": "cast", "dtype": target})
    spec = _spec([_input(source, _names("d", 5)), *sides], ops, 5)
    for tensor in (spec["inputs"][0], spec["outputs"][0]):
        tensor["strides"][-1] = 1
    return spec


def _channels(dtype: str) -> Document:
    """Blocks of channels that are made of the input's blocks, shuffled, and of four more axes."""
    plain, (before, behind) = _names("d", 3, 1), (_names("part", 2), _names("part", 2, 2))
    x = _input(dtype, [*plain, *before, "xd0", "xd1", *behind])
    x["strides"] = [f"xs{k}" for k in (1, 2, 3, 6, 7, 4, 5, 8, 9)]
    count = " * ".join([*before, "length0", "length1", *behind])

    def around(*channels: str) -> list[str]:
        return [*plain, *before, *channels, *behind]

    ops: list[Document] = [
        {"op": "reshape", "shape": around("xd0 * xd1")},
        {"op": "slice", "begin": [0] * 5 + ["begin0", 0, 0], "size": around("length0 * length1")},
        {"op": "reshape", "shape": around("length0", "length1")},
        {"op": "transpose", "perm": [0, 1, 2, 3, 4, 6, 5, 7, 8]},
        {"op": "reshape", "shape": [*plain, count]},
        {"op": "pad", "paddings": [[0, 0]] * 3 + [[0, f"d0 * d4 - {count}"]], "value": "fill0"},
        {"op": "reshape", "shape": [*plain, "d0", "d4"]},
        {"op": "transpose", "perm": [3, 0, 1, 2, 4]},
    ]
    return _spec([x], ops, 5)


def _converting(spec: Document, target: str, rounding: str) -> Document:
    """The spec with a conversion after its other ops."""
    [x] = spec["inputs"]
    op: Document = {"op": "cast", "dtype": target}
    if x["dtype"] in _BYTES:
        x = x | {"scale": "scale0", "zero_point": "zero0"}
        op["op"] = "dequantize"
    if rounding != CAST:
        op |= {"op": "quantize", "scale": "scale1", "zero_point": "zero1", "rounding": rounding}
    ops = offset_first(target, "scale1", "real_zero0") if rounding == OFFSET_FIRST else [op]
    return spec | {"inputs": [x], "ops": [*spec["ops"], *ops]}


def offset_first(dtype: str, scale: float | str, zero_point: int | str) -> list[Document]:
    """Requantising as the Arm Compute Library does, which adds the zero point before it rounds."""
    return [
        {"op": "dequantize"},
        {"op": "divide", "value": scale},
        {"op": "add", "value": zero_point},
        {"op": "quantize", "dtype": dtype, "scale": 1},
    ]
