"""Ops as plain functions, whose kernels take every extent at run time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from clgen.ops import lower
from clgen.runtime.dlpack import as_host_array
from clgen.runtime.kernel import Kernel
from clgen.runtime.opencl import Array
from clgen.spec import Spec, SpecError, parse_spec

_MAX_KERNELS = 256

# An op without its sizes, as pairs of key and value.
_Settings = tuple[tuple[str, Any], ...]


def transpose(x: Any, perm: Sequence[int] | None = None, *, out: Any = None) -> Any:
    """`numpy.transpose` as a dense copy. One kernel serves all shapes of this rank and dtype."""
    axes = None if perm is None else tuple(np.ravel(perm).tolist())
    return _run(x, (("op", "transpose"), ("perm", axes)), {}, out)


def rearrange(x: Any, /, pattern: str, *, out: Any = None, **sizes: int) -> Any:
    """`einops.rearrange` as a dense copy. One kernel serves all shapes and sizes."""
    if isinstance(out, Integral):  # The extent of an axis of that name.
        sizes, out = {**sizes, "out": int(out)}, None
    return _run(x, (("op", "rearrange"), ("pattern", str(pattern))), sizes, out)


def _run(x: Any, op: _Settings, sizes: dict[str, int], out: Any) -> Any:
    x = as_host_array("x", x)
    if not isinstance(x, np.ndarray | Array):
        raise SpecError(
            f"x is of type {type(x).__name__}; pass a numpy or pyopencl array, or a DLPack tensor"
        )
    names = tuple(sorted(sizes))
    values = {f"size{number}": sizes[name] for number, name in enumerate(names)}
    try:
        return _kernel(op, names, len(x.shape), x.dtype)(x, out=out, **values)
    except SpecError as error:
        refusal = error
    lower(_spec(op, sizes.items(), x.shape, x.dtype))  # This names a fault by the caller's numbers.
    raise refusal


@lru_cache(_MAX_KERNELS)
def _kernel(op: _Settings, names: tuple[str, ...], rank: int, dtype: np.dtype[Any]) -> Kernel:
    sizes = [(name, f"size{number}") for number, name in enumerate(names)]
    return Kernel(_spec(op, sizes, [f"n{axis}" for axis in range(rank)], dtype), None)


def _spec(
    op: _Settings, sizes: Iterable[tuple[str, Any]], shape: Sequence[Any], dtype: np.dtype[Any]
) -> Spec:
    form = {**dict(op), "sizes": named} if (named := dict(sizes)) else dict(op)
    x = {"name": "x", "shape": shape, "dtype": dtype.name}
    return parse_spec({"inputs": [x], "ops": [form]})
