"""The specs of the operator library's kernels on images. `ops/images.j2` chooses among them.

Each sees its tensors as NHWC, and has a family for each storage.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from clgen.spec import DTYPES, Layout
from clgen.spec.storages import STORAGES, TEXEL

Document = dict[str, Any]

# In the order of `clgen_storage`, which counts these from 1.
IMAGES = [name for name, storage in STORAGES.items() if storage.image]
IMAGE_DTYPES = ("float32", "float16", "int8", "uint8")

_RESULT = [f"d{axis}" for axis in range(4)]


def image_specs() -> Iterator[tuple[str, str, str, Document]]:
    """The family, the two dtypes and the spec of each kernel."""
    alike = [(dtype, dtype) for dtype in IMAGE_DTYPES]
    for storage in IMAGES:
        name = storage.replace("-", "_")
        for source, target in [*alike, ("float32", "float16")]:
            yield f"store_{name}", source, target, _store(storage, source, target)
            yield f"load_{name}", target, source, _load(storage, target, source)
        # Images of halves are read and written as floats too.
        yield f"frame_{name}", "float32", "float32", _frame(storage)
        yield f"join_{name}", "float32", "float32", _join(storage)


def _store(storage: str, source: str, target: str) -> Document:
    """From any strides. The axis of one position spares the planner its guesses about them."""
    strides = [0, *(f"xs{axis}" for axis in range(4))]
    x = {"shape": [1, *_RESULT], "dtype": source, "strides": strides, "offset": "xo0"}
    x |= {"zero_point": "zero0"} if DTYPES[source].is_integer else {}
    ops = [{"op": "reshape", "shape": _RESULT}, *_cast(source, target), _into(storage)]
    return {"inputs": [x], "ops": ops}


def _load(storage: str, source: str, target: str) -> Document:
    x, relayout = _image(storage, source, _RESULT)
    ops = [relayout, *_cast(source, target), {"op": "reshape", "shape": [1, *_RESULT]}]
    y = {"strides": [0, *(f"ys{axis}" for axis in range(4))], "offset": "yo0"}
    return {"inputs": [x], "ops": ops, "outputs": [y]}


def _frame(storage: str) -> Document:
    """A box of the input, with zeros around it."""
    given, at, kept = ([f"{stem}{axis}" for axis in range(4)] for stem in ("xd", "at", "kept"))
    paddings = [[f"lead{axis}", f"d{axis} - lead{axis} - kept{axis}"] for axis in range(4)]
    x, relayout = _image(storage, "float32", given)
    steps = [{"op": "slice", "begin": at, "size": kept}, {"op": "pad", "paddings": paddings}]
    return {"inputs": [x], "ops": [relayout, *steps, _into(storage)]}


def _join(storage: str) -> Document:
    """The channels of four parts, of which some may have none."""
    parts = [_image(storage, "float32", [*_RESULT[:3], f"part{k}"], k) for k in range(4)]
    concat = {"op": "concat", "axis": 3, "in": [relayout["out"][0] for _, relayout in parts]}
    ops = [*(relayout for _, relayout in parts), concat, _into(storage)]
    return {"inputs": [x for x, _ in parts], "ops": ops}


def _image(
    storage: str, dtype: str, shape: Sequence[str], number: int = 0
) -> tuple[Document, Document]:
    """An input, and the op that reads it."""
    extents: Document = dict(zip("NHWC", shape, strict=True))
    extents |= {"C": f"({shape[3]} + {TEXEL - 1}) // {TEXEL}", "c": TEXEL}
    x = {"shape": [extents[letter] for letter in Layout.parse(storage).letters], "dtype": dtype}
    relayout = {"op": "relayout", "from": storage, "to": "NHWC", "sizes": {"C": shape[3]}}
    return x, relayout | {"in": [f"x{number}"], "out": [f"plain{number}"]}


def _into(storage: str) -> Document:
    return {"op": "relayout", "from": "NHWC", "to": storage}


def _cast(source: str, target: str) -> list[Document]:
    return [{"op": "cast", "dtype": target}] * (source != target)
