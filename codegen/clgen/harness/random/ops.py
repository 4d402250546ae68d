"""Random parameters for each op that takes one operand, valid for a given tensor.

A drawer returns the op's parameters, or None if the op does not suit the tensor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from clgen.spec import DTYPES

Parameters = dict[str, Any]

REAL_DTYPES = [name for name, info in DTYPES.items() if info.kind != "complex"]
FLOAT_DTYPES = [name for name, info in DTYPES.items() if info.kind == "float"]
QUANTISED_DTYPES = ["uint8", "int8", "uint8", "int8", "int16", "uint16"]
LETTERS = "NCHWDEFG"


@dataclass(frozen=True)
class Drawn:
    """A tensor of the graph being drawn."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    quantised: bool

    @property
    def rank(self) -> int:
        return len(self.shape)


def quantisation(rng: Random, dtype: str) -> Parameters:
    zero_point = rng.choice([0, rng.randint(*DTYPES[dtype].limits)])
    return {"scale": rng.choice([0.5, 0.25, 0.0372, 0.1, 1.5]), "zero_point": zero_point}


def any_axis(rng: Random, rank: int) -> int:
    return rng.randrange(-rank, rank)


def _shuffled(rng: Random, items: Sequence[Any]) -> list[Any]:
    return rng.sample(items, len(items))


def _divisor(rng: Random, number: int, most: int = 16) -> int:
    """A divisor, other than 1 if there is one."""
    return rng.choice([d for d in range(2, most + 1) if number % d == 0] or [1])


def _cut(rng: Random, whole: int, count: int) -> list[int]:
    """`count` numbers that add up to `whole`."""
    edges = [0, *sorted(rng.randint(0, whole) for _ in range(count - 1)), whole]
    return [edges[i + 1] - edges[i] for i in range(count)]


def _margin(rng: Random, extent: int) -> int:
    """How much to drop from one end of an axis, so that something is usually left."""
    return rng.choice([0, rng.randint(0, extent // 2)])


def _transpose(rng: Random, x: Drawn) -> Parameters:
    return {} if rng.random() < 0.15 else {"perm": _shuffled(rng, range(x.rank))}


def _relayout(rng: Random, x: Drawn) -> Parameters | None:
    if not 0 < x.rank <= len(LETTERS):
        return None
    block_count = 0 if 0 in x.shape else rng.randint(0, x.rank // 2)
    letters = "".join(_shuffled(rng, LETTERS[: x.rank - block_count]))
    blocks = dict(zip(rng.sample(letters, block_count), x.shape[len(letters) :], strict=True))
    new_blocks = rng.sample(letters, rng.randint(0, min(2, len(letters))))
    sizes = {
        letter: x.shape[letters.index(letter)] * block - rng.randrange(block)
        for letter, block in blocks.items()
        if rng.random() < 0.7
    }
    return {
        "from": letters + "".join(f"{block}{letter.lower()}" for letter, block in blocks.items()),
        "to": "".join(_shuffled(rng, letters))
        + "".join(f"{rng.choice([2, 3, 4, 4, 8])}{letter.lower()}" for letter in new_blocks),
        "sizes": sizes,
    }


def _rearrange(rng: Random, x: Drawn) -> Parameters | None:
    if not x.rank or 0 in x.shape:
        return None
    left, names, sizes = [], [], {}
    for axis, extent in enumerate(x.shape):
        group = [f"a{axis}", f"b{axis}"][: rng.randint(1, 2)]
        if len(group) == 2:
            sizes[rng.choice(group)] = _divisor(rng, extent)
        left.append(f"({' '.join(group)})")
        names += group
    if x.rank > 1 and "b0" not in names and rng.random() < 0.3:
        left[0] = names[0] = "..."
    rng.shuffle(names)
    right = []
    for count in _cut(rng, len(names), rng.randint(1, 5)):
        right.append(f"({' '.join(names[:count])})")
        del names[:count]
    return {"pattern": f"{' '.join(left)} -> {' '.join(right)}", "sizes": sizes}


def _reshape(rng: Random, x: Drawn) -> Parameters:
    if 0 in x.shape:
        return {"shape": _shuffled(rng, [0, rng.randint(0, 3), rng.randint(1, 3)])}
    factors = []
    for extent in x.shape:
        inner = _divisor(rng, extent)
        factors += [extent // inner, inner]
    if rng.random() < 0.4:
        rng.shuffle(factors)
    shape = []
    for count in _cut(rng, len(factors), rng.randint(1, 5)):
        shape.append(math.prod(factors[:count]))
        del factors[:count]
    if rng.random() < 0.5:
        shape[rng.randrange(len(shape))] = -1
    return {"shape": shape}


def _image(rng: Random, x: Drawn) -> tuple[str, int, Sequence[int]]:
    """A layout for a tensor of rank 3 to 5, with its channels and spatial extents."""
    spatial = "DHW"[5 - x.rank :]
    if rng.random() < 0.5:
        return f"N{spatial}C", x.shape[-1], x.shape[1:-1]
    return f"NC{spatial}", x.shape[1], x.shape[2:]


def _space_to_batch(rng: Random, x: Drawn) -> Parameters | None:
    if not 3 <= x.rank <= 5:
        return None
    layout, _, spatial = _image(rng, x)
    blocks = [rng.randint(1, 4) for _ in spatial]
    paddings = [
        _cut(rng, -extent % block + rng.randint(0, 1) * block, 2)
        for extent, block in zip(spatial, blocks, strict=True)
    ]
    return {"block": blocks, "paddings": paddings, "layout": layout}


def _batch_to_space(rng: Random, x: Drawn) -> Parameters | None:
    if not 3 <= x.rank <= 5:
        return None
    layout, _, spatial = _image(rng, x)
    blocks: list[int] = []
    for _ in spatial:
        blocks.append(_divisor(rng, x.shape[0] // math.prod(blocks), most=4))
    rng.shuffle(blocks)
    extents = [extent * block for extent, block in zip(spatial, blocks, strict=True)]
    crops = [[_margin(rng, extent), _margin(rng, extent)] for extent in extents]
    return {"block": blocks, "crops": crops, "layout": layout}


def _space_to_depth(rng: Random, x: Drawn) -> Parameters | None:
    if not 3 <= x.rank <= 5:
        return None
    layout, _, spatial = _image(rng, x)
    block = _divisor(rng, math.gcd(*spatial), most=4)
    return {"block_size": block, "layout": layout, "mode": rng.choice(["DCR", "CRD"])}


def _depth_to_space(rng: Random, x: Drawn) -> Parameters | None:
    if not 3 <= x.rank <= 5:
        return None
    layout, channels, spatial = _image(rng, x)
    block = rng.choice([b for b in (2, 3, 4) if channels % b ** len(spatial) == 0] or [1])
    return {"block_size": block, "layout": layout, "mode": rng.choice(["DCR", "CRD"])}


def _split(rng: Random, x: Drawn) -> Parameters | None:
    if not x.rank:
        return None
    axis = any_axis(rng, x.rank)
    count = _divisor(rng, x.shape[axis], most=4)
    even = [x.shape[axis] // count] * count
    return {"axis": axis, "sizes": rng.choice([even, _cut(rng, x.shape[axis], rng.randint(1, 3))])}


def _unstack(rng: Random, x: Drawn) -> Parameters | None:
    axes = [axis for axis in range(-x.rank, x.rank) if 0 < x.shape[axis] <= 6]
    return {"axis": rng.choice(axes)} if axes else None


def _pad(rng: Random, x: Drawn) -> Parameters | None:
    if not x.rank:
        return None
    mode = rng.choice(["constant"] * 3 + ["reflect", "symmetric", "edge", "wrap"])
    paddings = [
        [rng.choice([0, 1, 1, 2, 3, 7]), rng.choice([0, 1, 2, 5])]
        if rng.random() < 0.6 and (extent or mode == "constant")
        else [0, 0]
        for extent in x.shape
    ]
    if mode != "constant" or rng.random() < 0.4:
        return {"paddings": paddings, "mode": mode}
    info = DTYPES[x.dtype]
    if info.is_integer:
        return {"paddings": paddings, "value": rng.choice([1, 7, *info.limits])}
    value = 1 if x.dtype == "bool" else rng.choice([-0.0, 1.5, 9.3, -100.0])
    return {"paddings": paddings, "value": value}


def _slice(rng: Random, x: Drawn) -> Parameters:
    begins = [_margin(rng, extent) for extent in x.shape]
    sizes = [
        rng.choice([-1, extent - begin - _margin(rng, extent - begin)])
        for extent, begin in zip(x.shape, begins, strict=True)
    ]
    return {"begin": begins, "size": sizes}


def _strided_slice(rng: Random, x: Drawn) -> Parameters:
    op: Parameters = {"begin": [], "end": [], "strides": []}
    masks = dict.fromkeys(["begin_mask", "end_mask", "shrink_axis_mask"], 0)
    for axis, extent in enumerate(x.shape[: rng.choice([x.rank, rng.randint(0, x.rank)])]):
        step = rng.choice([1, 1, 1, 2, 3, -1, -2])
        near = rng.choice([_margin(rng, extent), _margin(rng, extent) - extent, -extent - 2])
        far = rng.choice([extent - _margin(rng, extent), -1, extent + 2])
        begin, end = (near, far) if step > 0 else (far, near)
        if extent and rng.random() < 0.1:
            begin, step = rng.randrange(-extent, extent), 1
            masks["shrink_axis_mask"] |= 1 << axis
        elif rng.random() < 0.4:
            masks[rng.choice(["begin_mask", "end_mask"])] |= 1 << axis
        for key, value in zip(op, (begin, end, step), strict=True):
            op[key].append(value)
    return op | masks


def _tile(rng: Random, x: Drawn) -> Parameters:
    counts = rng.choices([0, 1, 2, 3], weights=[1, 30, 15, 8], k=x.rank)
    return {"multiples": counts}


def _broadcast(rng: Random, x: Drawn) -> Parameters:
    shape = [1] * rng.randint(0, 1) + list(x.shape)
    return {"shape": [rng.randint(1, 5) if extent == 1 else extent for extent in shape]}


def _reverse(rng: Random, x: Drawn) -> Parameters | None:
    return {"axes": rng.sample(range(x.rank), rng.randint(1, x.rank))} if x.rank else None


def _roll(rng: Random, x: Drawn) -> Parameters | None:
    if not x.rank:
        return None
    axes = [any_axis(rng, x.rank) for _ in range(rng.randint(1, 2))]
    return {"axes": axes, "shifts": [rng.randint(-9, 9) for _ in axes]}


def _channel_shuffle(rng: Random, x: Drawn) -> Parameters | None:
    if not x.rank:
        return None
    axis = any_axis(rng, x.rank)
    return {"axis": axis, "groups": _divisor(rng, x.shape[axis])}


def _cast(rng: Random, x: Drawn) -> Parameters | None:
    return {"dtype": rng.choice(REAL_DTYPES)} if x.dtype in REAL_DTYPES else None


def _quantize(rng: Random, x: Drawn) -> Parameters | None:
    dtype = rng.choice(QUANTISED_DTYPES)
    return {"dtype": dtype, **quantisation(rng, dtype)} if x.dtype in FLOAT_DTYPES else None


def _dequantize(rng: Random, x: Drawn) -> Parameters | None:
    return {"dtype": rng.choice(FLOAT_DTYPES)} if x.quantised else None


DRAWERS: dict[str, Callable[[Random, Drawn], Parameters | None]] = {
    "transpose": _transpose,
    "relayout": _relayout,
    "rearrange": _rearrange,
    "reshape": _reshape,
    "space_to_batch": _space_to_batch,
    "batch_to_space": _batch_to_space,
    "space_to_depth": _space_to_depth,
    "depth_to_space": _depth_to_space,
    "split": _split,
    "unstack": _unstack,
    "pad": _pad,
    "slice": _slice,
    "strided_slice": _strided_slice,
    "tile": _tile,
    "broadcast": _broadcast,
    "reverse": _reverse,
    "roll": _roll,
    "channel_shuffle": _channel_shuffle,
    "cast": _cast,
    "quantize": _quantize,
    "dequantize": _dequantize,
}
