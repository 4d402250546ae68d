"""Seeded random benchmark cases: transposes, and chains of ops as networks have them."""

import math
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from clgen.expr import evaluate
from clgen.ops import lower
from clgen.spec import DTYPES, Spec, SpecError, parse_spec

Document = dict[str, Any]

_RANKS = (2, 7)
_DTYPES = ("uint8", "float16", "float32", "float64")
_SIDES = (7, 8, 10, 13, 14, 19, 20, 28, 33, 38, 40, 56, 64, 65, 75, 80, 112, 128, 150, 160, 224)
_CHANNELS = (1, 2, 3, 4, 6, 8, 12, 16, 19, 21, 24, 32, 40, 48, 58, 64, 72, 85, 96, 128, 144, 255)
_CHANNELS_OF_DEEP_LAYERS = (256, 320, 512)
_PACKED_LAYOUTS = ("NCHW4c", "CNHW4c", "CHWN4c")
_BLOCK = 4
_BATCH_MULTIPLE = 4  # so that a batch_to_space applies
_CONCAT_CHANCE = 0.35
_MOST_GROWTH = 4


def draw(kind: str, count: int, seed: int, nbytes: int) -> list[Spec]:
    """Specs of one of the `KINDS`, whose inputs have about `nbytes` together."""
    rng = random.Random(seed)
    return [parse_spec(KINDS[kind](rng, nbytes, number)) for number in range(count)]


def _transpose(rng: random.Random, nbytes: int, _: int) -> Document:
    """Of random rank, element size, extents and order."""
    rank = rng.randint(*_RANKS)
    dtype = rng.choice(_DTYPES)
    elements = max(nbytes // DTYPES[dtype].size, 1)
    weights = [rng.uniform(0.1, 1) for _ in range(rank)]
    shape = [max(round(elements ** (weight / sum(weights))), 2) for weight in weights]
    longest = shape.index(max(shape))
    shape[longest] = max(round(shape[longest] * elements / math.prod(shape)), 2)
    perm = list(range(rank))
    while perm == sorted(perm):
        rng.shuffle(perm)
    return {
        "name": f"{dtype}_{'x'.join(map(str, shape))}_perm{''.join(map(str, perm))}",
        "inputs": [{"shape": shape, "dtype": dtype}],
        "ops": [{"op": "transpose", "perm": perm}],
    }


def _network(rng: random.Random, nbytes: int, number: int) -> Document:
    """One to three ops on feature maps. The last may pack the channels."""
    dtype, layout = rng.choice(_DTYPES[:3]), rng.choice(["NHWC", "NCHW"])
    maps = _feature_maps(rng, nbytes // DTYPES[dtype].size)
    inputs: list[Document] = [
        {"shape": [each[letter] for letter in layout], "dtype": dtype} for each in maps
    ]
    ops: list[Document] = [{"op": "concat", "axis": layout.index("C")}] if len(maps) > 1 else []
    length = rng.randint(1, 3)
    while len(ops) < length:
        ops.append(_next_op(rng, inputs, ops, layout, may_pack=len(ops) == length - 1))
        if ops[-1]["op"] == "transpose":
            layout = "".join(layout[axis] for axis in ops[-1]["perm"])
    return {"name": _name(number, ops), "inputs": inputs, "ops": ops}


def _packed(rng: random.Random, nbytes: int, number: int) -> Document:
    """One op between float16 tensors in blocks of channels."""
    layout = rng.choice(_PACKED_LAYOUTS)
    maps = _feature_maps(rng, nbytes // 2, block=_BLOCK)
    inputs: list[Document] = []
    ops: list[Document] = []
    for at, each in enumerate(maps):
        stored = {**each, "C": -(-each["C"] // _BLOCK)}
        inputs.append({"shape": [*map(stored.get, layout[:4]), _BLOCK], "dtype": "float16"})
        unpack = {"op": "relayout", "from": layout, "to": "NHWC", "sizes": {"C": each["C"]}}
        ops.append({**unpack, "in": [f"x{at}"], "out": [f"plain{at}"]})
    if len(maps) > 1:
        op = {"op": "concat", "axis": 3, "in": [each["out"][0] for each in ops]}
    else:
        op = _next_op(rng, inputs, ops, "NHWC", may_pack=False)
    ops += [op, {"op": "relayout", "from": "NHWC", "to": layout}]
    return {"name": f"{_name(number, [op])}_{layout}", "inputs": inputs, "ops": ops}


KINDS: dict[str, Callable[[random.Random, int, int], Document]] = {
    "transposes": _transpose,
    "networks": _network,
    "packed": _packed,
}


def _name(number: int, ops: list[Document]) -> str:
    return "_".join([f"draw{number}", *(op["op"] for op in ops)])


def _feature_maps(rng: random.Random, elements: int, block: int = 1) -> list[dict[str, int]]:
    """The extents of one map, or of the parts of a concat, with the batch that fills the size."""
    parts = rng.randint(2, 3) if rng.random() < _CONCAT_CHANCE else 1
    channels = rng.choices(_CHANNELS + _CHANNELS_OF_DEEP_LAYERS, k=parts)
    depth = sum(-(-count // block) * block for count in channels)
    fitting = [side for side in _SIDES if _BATCH_MULTIPLE * side * side * depth <= elements]
    side = rng.choice(fitting or _SIDES[:1])
    batch = max(round(elements / (_BATCH_MULTIPLE * side * side * depth)), 1) * _BATCH_MULTIPLE
    return [{"N": batch, "H": side, "W": side, "C": count} for count in channels]


def _next_op(
    rng: random.Random, inputs: list[Document], ops: list[Document], layout: str, *, may_pack: bool
) -> Document:
    """An op that the chain has not had, and whose result is neither empty nor far larger."""
    shape = _result_shape(inputs, ops)
    given = sum(math.prod(tensor["shape"]) for tensor in inputs)
    while True:
        op = rng.choice(_ops_on(rng, dict(zip(layout, shape, strict=True)), may_pack=may_pack))
        if all(op["op"] != earlier["op"] for earlier in ops):
            with suppress(SpecError):
                if 0 < math.prod(_result_shape(inputs, [*ops, op])) <= _MOST_GROWTH * given:
                    return op


def _result_shape(inputs: list[Document], ops: list[Document]) -> list[int]:
    [result] = lower(parse_spec({"inputs": inputs, "ops": ops})).outputs
    return [evaluate(extent, {}) for extent in result.shape]


def _ops_on(rng: random.Random, extents: dict[str, int], *, may_pack: bool) -> list[Document]:
    """One op of each kind, for a map with these extents by letter. Some may not apply."""
    layout = "".join(extents)
    height, width, channel = map(layout.index, "HWC")
    other = "NCHW" if layout == "NHWC" else "NHWC"
    block = rng.choice([2, 2, 3, 4])
    befores = [rng.randint(0, block) for _ in "HW"]
    to_blocks = [[n, -(n + extents[axis]) % block] for n, axis in zip(befores, "HW", strict=True)]
    depth = {"block_size": rng.choice([2, 4]), "layout": layout, "mode": rng.choice(["DCR", "CRD"])}
    border = [[rng.randint(0, 2), rng.randint(1, 3)] if a in "HW" else [0, 0] for a in layout]
    more_channels = [[0, rng.choice([1, 4, 8]) if axis == "C" else 0] for axis in layout]
    crop = {
        "begin": [rng.randint(0, 2) if axis in "HW" else 0 for axis in layout],
        "end": [-1 if axis in "HW" else 0 for axis in layout],
        "end_mask": 1 | 1 << channel,
    }
    crops = [[0, rng.randint(0, 1)]] * 2
    ops: list[Document] = [
        {"op": "transpose", "perm": [layout.index(axis) for axis in other]},
        {"op": "pad", "paddings": border, "mode": rng.choice(["constant", "reflect"])},
        {"op": "pad", "paddings": more_channels},
        {"op": "strided_slice", **crop},
        {"op": "roll", "shifts": [-3, -3], "axes": [height, width]},
        {"op": "reverse", "axes": [rng.choice([width, channel])]},
        {"op": "channel_shuffle", "groups": rng.randint(2, 4), "axis": channel},
        {"op": "space_to_depth", **depth},
        {"op": "depth_to_space", **depth},
        {"op": "space_to_batch", "block": [block, block], "paddings": to_blocks, "layout": layout},
        {"op": "batch_to_space", "block": [2, 2], "crops": crops, "layout": layout},
    ]
    if may_pack:
        ops += [{"op": "relayout", "from": layout, "to": packed} for packed in _PACKED_LAYOUTS]
    return ops
