"""Puts some tensors of a random spec into images."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from clgen.reference.graph import Graph
from clgen.reference.tensors import TensorType
from clgen.spec import parse_spec, symbol_kinds
from clgen.spec.storages import CHANNEL_TYPES, TEXEL

Document = dict[str, Any]

_LETTERS = "ABCDEFGH"
_SHARE = 0.75
_LONGEST_SIDE = 2048


def with_images(rng: Random, spec: Document) -> Document:
    """A relayout gives each chosen tensor a block of four along any axis, in any order of axes."""
    given = spec.get("meta", {}).get("values", {})
    graph = Graph(spec, {name: given[name] for name in symbol_kinds(parse_spec(spec))})
    inputs, outputs = ([dict(tensor) for tensor in spec[key]] for key in ("inputs", "outputs"))
    first, *later = spec["ops"]
    ops = [{"in": [tensor["name"] for tensor in inputs], **first}, *later]

    for tensor, kind in zip(inputs, graph.types, strict=False):
        if stored := _store(rng, tensor, kind):
            plain, blocked, letter = stored
            name, extents = tensor["name"], dict(zip(plain, tensor["shape"], strict=True))
            sizes = {letter: extents[letter]}
            extents[letter] = f"({extents[letter]} + {TEXEL - 1}) // {TEXEL}"
            shape = [*(extents[axis] for axis in blocked[: len(plain)]), TEXEL]
            tensor |= {"name": f"{name}_image", "shape": shape}
            wiring = {"in": [tensor["name"]], "out": [name]}
            ops.insert(0, {"op": "relayout", "from": blocked, "to": plain, "sizes": sizes} | wiring)
    for tensor, number in zip(outputs, graph.outputs, strict=True):
        if stored := _store(rng, tensor, graph.types[number]):
            wiring = {"in": [tensor["name"]], "out": [f"{tensor['name']}_image"]}
            ops.append({"op": "relayout", "from": stored[0], "to": stored[1]} | wiring)
            tensor["name"] += "_image"
    return spec | {"inputs": inputs, "ops": ops, "outputs": outputs}


def _store(rng: Random, tensor: Document, kind: TensorType) -> tuple[str, str, str] | None:
    """Perhaps give a tensor an `image`. If it needs a relayout: its two layouts, and the axis."""
    is_plain = not tensor.keys() & {"strides", "offset"}
    if not (is_plain and kind.dtype in CHANNEL_TYPES and kind.rank and rng.random() < _SHARE):
        return None
    if kind.shape[-1] == TEXEL and rng.random() < 0.5:
        tensor |= _image(rng, kind.shape[:-1])
        return None
    plain = _LETTERS[: kind.rank]
    letter = rng.choice(plain + plain[-1])
    order = rng.sample(plain, len(plain)) if rng.random() < 0.5 else list(plain)
    extents = dict(zip(plain, kind.shape, strict=True))
    extents[letter] = math.ceil(extents[letter] / TEXEL)
    tensor |= _image(rng, [extents[axis] for axis in order])
    blocked = f"{''.join(order)}{TEXEL}{letter.lower()}"
    return (plain, blocked, letter) if "image" in tensor else None


def _image(rng: Random, extents: Sequence[int]) -> Document:
    """The field, unless a side would be too long for some device."""
    cuts = sorted(rng.randint(0, len(extents)) for _ in range(rng.choice([0, 1, 1, 2])))
    ranges = list(zip([0, *cuts], [*cuts, len(extents)], strict=True))
    longest = max(math.prod(extents[start:end]) for start, end in ranges)
    fits = longest <= (_LONGEST_SIDE if cuts else _LONGEST_SIDE * 32)
    return {"image": [end - start for start, end in ranges]} if fits else {}
