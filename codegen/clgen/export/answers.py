"""The C self-test's expected results. They come from the reference, never from the lowering.

The self-test makes each input element from a hash of its place in the buffer. The same hash here
gives the value of any element without building the tensor. Keep `mix`, `_spread`, `_checksum` and
`_Pattern.elements` in step with their twins in the template.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from clgen import reference
from clgen.manifest import Manifest, Scope, Values
from clgen.spec import Spec, parse_spec, symbol_kinds
from clgen.spec.dtypes import DTYPES
from clgen.spec.storages import FLOAT_CHANNELS

from .calls import selftest_calls
from .header import render
from .text import integer

Array = npt.NDArray[Any]

_SUMMED = 1 << 16  # elements in a call, up to which a checksum covers them all
_SPREAD = 4096  # elements that it covers in a larger call, shared by the outputs
_SAMPLES = 512  # listed in a call that has no checksum
_SAMPLES_BESIDE_SUM = 12  # which let most failures name an element
_LEAST_SAMPLES = 4  # for an output

# Bits of a float's fraction, and its exponent's bias.
_FLOATS = {"float16": (10, 15), "bfloat16": (7, 127), "float32": (23, 127), "float64": (52, 1023)}


class _Pattern(NamedTuple):
    """An input's elements are `(hash & mask) + base`.

    With a `scale`, every other one is a float32 on or beside a tie between two of its steps.
    """

    mask: int
    base: int
    scale: float = 0.0

    def elements(self, number: int, places: Array, dtype: str) -> Array:
        hashes = mix(places.astype(np.uint64) + np.uint64((number + 1) << 48))
        first = (hashes & np.uint64(self.mask)) + np.uint64(self.base)
        if self.scale:
            ties = ((hashes % 256 - 127.5) * self.scale).astype(np.float32).view(np.uint32)
            first = np.where(hashes >> 63, ties + (hashes >> 8) % 3 - 1, first)
        size = DTYPES[dtype].size
        words = np.stack([first, mix(first)], axis=1) if size == 16 else first.astype(f"u{size}")
        return words.view(reference.numpy_dtype(dtype)).reshape(-1)


def answers_file(manifest: Manifest, stamp: str, timed: Values | None = None) -> str:
    """The part of the self-test that belongs to one kernel. `timed` replaces its large call."""
    spec = parse_spec(manifest.spec)
    converts = any(op.computes for op in spec.ops)
    trials = list(selftest_calls(manifest, spec))
    if timed:
        trials[-1:] = [timed]
    last = {name: trials[-1][name] for name in symbol_kinds(spec)} if trials else None
    scales = [] if last is None else reference.quantising_scales(spec, last)
    floats = _image_floats(manifest)
    patterns = [
        pattern_for(x.dtype, converts or x.dtype in floats, scales) for x in manifest.inputs
    ]
    for number, extent in ({} if last is None else reference.index_extents(spec, last)).items():
        patterns[number] = _index_pattern(manifest.inputs[number].dtype, extent)
    buffers = ["NULL"] * len(manifest.tensors)
    calls = [
        {
            "args": _wrap(
                [*buffers, *(f"/* {x} */ {_number(values[x])}" for x in manifest.symbols)]
            ),
            "outputs": _Call(manifest, spec, values, patterns).answers(),
        }
        for values in trials
    ]
    return render("answers.inc", name=manifest.name, stamp=stamp, patterns=patterns, calls=calls)


def _image_floats(manifest: Manifest) -> set[str]:
    """The dtypes whose NaNs and subnormals may change on their way through an image."""
    return {tensor.dtype for tensor in manifest.tensors if tensor.image} & FLOAT_CHANNELS


def pattern_for(dtype: str, converts: bool, scales: Sequence[float]) -> _Pattern:
    """Any bits for data that moves. Floats that are converted lie between 2^-8 and 2^8 in size."""
    if dtype in _FLOATS and converts:
        fraction, bias = _FLOATS[dtype]
        sign = 1 << 8 * DTYPES[dtype].size - 1
        scale = scales[0] if scales and dtype == "float32" else 0.0
        return _Pattern(sign | (16 << fraction) - 1, bias - 8 << fraction, scale)
    return _Pattern(1 if dtype == "bool" else 2**64 - 1, 0)


def _index_pattern(dtype: str, extent: int) -> _Pattern:
    """Indices from a range that is wider than the extent, and starts below 0 if it can."""
    size = 1 << extent.bit_length()
    negative = size // 4 if DTYPES[dtype].kind == "int" else 0
    return _Pattern(size - 1, -negative % 2**64)


class _Call:
    """The answers for one set of symbol values."""

    def __init__(
        self, manifest: Manifest, spec: Spec, values: Values, patterns: Sequence[_Pattern]
    ) -> None:
        self._manifest = manifest
        self._spec = spec
        self._patterns = patterns
        self._values = {name: values[name] for name in symbol_kinds(spec)}
        self._scope = Scope(values, manifest.definitions)

    def answers(self) -> list[dict[str, Any]]:
        shapes = reference.output_shapes(self._spec, self._values)
        small = sum(map(math.prod, shapes)) <= _SUMMED
        return [self._answer(number, shape, small) for number, shape in enumerate(shapes)]

    def _answer(self, number: int, shape: Sequence[int], small: bool) -> dict[str, Any]:
        outputs = self._manifest.outputs
        count = math.prod(shape)
        limit = count if small else max(_SPREAD // len(outputs), _LEAST_SAMPLES)
        indices = np.arange(count) if count <= limit else _spread(shape, limit)
        coordinates = np.empty((len(indices), len(shape)), np.int64)
        if coordinates.size:
            coordinates[:] = np.transpose(np.unravel_index(indices, shape))
        values, bound = reference.sample(self._spec, self._values, number, coordinates, self._read)

        samples = max(_SAMPLES // len(outputs), _LEAST_SAMPLES)
        words = _words(values)
        # An element that passes through a NaN or a subnormal has more than one right value.
        is_open = (_words(bound.low) != _words(bound.high)).any(axis=1) if bound else np.False_
        if values.dtype.name in _image_floats(self._manifest):
            is_open = is_open | np.isnan(values)
        if is_open.any():
            rows = _listed(shape, indices, samples)
            rows, summed, checksum = rows[~np.asarray(is_open)[rows]], 0, 0
        else:
            rows = _listed(shape, indices, min(samples, _SAMPLES_BESIDE_SUM))
            summed, checksum = len(words), _checksum(words)
        return {
            "rank": len(shape),
            "shape": ", ".join(map(integer, shape)) or "0",
            "summed": summed,
            "checksum": checksum,
            "count": len(rows),
            "samples": _wrap(
                [",".join([str(indices[row]), *map(hex, words[row])]) for row in rows] or ["0"]
            ),
        }

    def _read(self, number: int, coordinates: Array) -> Array:
        tensor = self._manifest.inputs[number]
        strides = np.array([self._scope.value(stride) for stride in tensor.strides], np.int64)
        places = coordinates @ strides + self._scope.value(tensor.offset)
        return self._patterns[number].elements(number, places, tensor.dtype)


def _spread(shape: Sequence[int], count: int) -> Array:
    """Row-major indices: the first, the last, then corners, edges and random ones in turn."""
    hashes = turns = np.arange(count, dtype=np.uint64)
    indices = np.zeros(count, np.uint64)
    for extent in shape:
        hashes = mix(hashes + 1)
        at_edge = hashes % 4 + turns % 8 < 4
        edge, anywhere = (hashes >> 2) % 2 * (extent - 1), (hashes >> 3) % extent
        indices = indices * extent + np.where(at_edge, edge, anywhere)
    indices[:2] = 0, math.prod(shape) - 1
    return indices.astype(np.int64)


def _listed(shape: Sequence[int], indices: Array, most: int) -> Array:
    """The places in `indices` of the elements to write out, in the tensor's order."""
    if len(indices) <= most:
        return np.arange(len(indices))
    is_whole = len(indices) == math.prod(shape)
    spread = _spread(shape, 4 * most) if is_whole else indices
    firsts = np.sort(np.unique(spread, return_index=True)[1])[:most]
    firsts = firsts[np.argsort(spread[firsts])]
    return spread[firsts] if is_whole else firsts


def _words(values: Array) -> Array:
    """The bits of each element as a row of 64-bit words."""
    bits = np.ascontiguousarray(values).view(f"u{min(values.itemsize, 8)}")
    return bits.astype(np.uint64).reshape(len(values), max(values.itemsize // 8, 1))


def mix(x: Array) -> Array:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x ^ (x >> np.uint64(31)))


def _checksum(words: Array) -> int:
    hashes = mix(np.arange(len(words), dtype=np.uint64))
    for column in words.T:
        hashes = mix(hashes ^ column)
    return int(hashes.sum())


def _number(value: int | float) -> str:
    return repr(value) if isinstance(value, float) else integer(value)


def _wrap(items: Sequence[str]) -> list[str]:
    """Lines of initialisers, broken only between them."""
    text = " ".join(item.replace(" ", "\0") + "," for item in items)
    return [
        line.replace("\0", " ")
        for line in textwrap.wrap(text, 88, break_on_hyphens=False, break_long_words=False)
    ]
