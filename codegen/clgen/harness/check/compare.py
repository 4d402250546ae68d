"""Compares a kernel's outputs with the reference or with known answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from clgen import reference
from clgen.manifest import Call, Tensor, Values
from clgen.reference import Bound
from clgen.reference.graph import Graph
from clgen.spec import Spec

from .data import Array
from .result import WrongResult

Block: TypeAlias = tuple[slice, ...]
# For a block of an output: the expected values, and which of the given elements are wrong.
Judge: TypeAlias = Callable[[Array, Block], tuple[Array, Array]]

_BLOCK_ELEMENTS = 1 << 18
# Past this many elements, numpy's temporaries are too large to make at once if the spec converts,
# or if a tensor within it outgrows its inputs and outputs by this factor. Elements are then traced.
_WHOLE_ELEMENTS = 1 << 22
_SWELLING = 2
_THREADS = 8


class Mismatch(NamedTuple):
    """The first wrong element of an output, and the number of wrong ones."""

    output: int
    where: tuple[int, ...]
    got: Array
    expected: Array
    wrong: int


def against_reference(
    spec: Spec, values: Values, inputs: Sequence[Array], outputs: Sequence[Array]
) -> Mismatch | None:
    """Check every element against numpy."""
    largest = max(tensor.size for tensor in Graph(spec, values).types)
    present = max(array.size for array in (*inputs, *outputs))
    if largest > _WHOLE_ELEMENTS and (converts(spec) or largest > _SWELLING * present):
        judges = [partial(_by_tracing, spec, values, inputs, n) for n in range(len(outputs))]
        return _first_mismatch(outputs, judges)
    expected = reference.evaluate(spec, inputs, values)
    bounds = reference.bounds(spec, inputs, values)
    judges = [partial(_by_bound, *pair) for pair in zip(expected, bounds, strict=True)]
    return _first_mismatch(outputs, judges)


def against_answers(
    answers: Sequence[Array], atol: float, outputs: Sequence[Array]
) -> Mismatch | None:
    """Check every element against a case file's numbers."""
    return _first_mismatch(outputs, [partial(_by_tolerance, answer, atol) for answer in answers])


def describe(mismatch: Mismatch, spec: Spec, values: Values, call: Call, poison: int) -> str:
    """Which element is wrong, what it holds, and where it should have come from."""
    output = call.outputs[mismatch.output]
    got = _value(mismatch.got)
    if set(mismatch.got.tobytes()) == {poison}:
        got += ", the poison: it was never written"
    return (
        f"{mismatch.wrong} of {math.prod(output.shape)} elements of {output.name} are wrong; "
        f"the first is {output.name}{list(mismatch.where)}\n"
        f"got:      {got}\n"
        f"expected: {_value(mismatch.expected)}, {_origin(mismatch, spec, values, call)}"
    )


def converts(spec: Spec) -> bool:
    """Whether the spec may compute with values, and not only move them."""
    if any(op.computes for op in spec.ops):
        return True
    quantised = any(tensor.quantization for tensor in spec.inputs)
    return quantised and any(op.op in ("concat", "stack") for op in spec.ops)


def check_types(tensors: Sequence[Tensor], answers: Sequence[Array]) -> None:
    """The outputs have the shapes and types that a case file expects."""
    got = [f"{tensor.dtype}{list(tensor.shape)}" for tensor in tensors]
    expected = [f"{answer.dtype.name}{list(answer.shape)}" for answer in answers]
    if got != expected:
        raise WrongResult(f"the outputs are {', '.join(got)}; expected {', '.join(expected)}")


def _by_bound(
    expected: Array, bound: Bound | None, got: Array, block: Block
) -> tuple[Array, Array]:
    part = _part(expected, block)
    limits = bound and Bound(_part(bound.low, block), _part(bound.high, block))
    return part, _mismatches(got, part, limits)


def _by_tolerance(expected: Array, atol: float, got: Array, block: Block) -> tuple[Array, Array]:
    part = _part(expected, block)
    with np.errstate(invalid="ignore"):
        right = (got == part) | (np.isnan(got) & np.isnan(part))
        if atol:
            right |= abs(got.astype(np.complex128) - part.astype(np.complex128)) <= atol
    return part, ~right


def _by_tracing(
    spec: Spec, values: Values, inputs: Sequence[Array], output: int, got: Array, block: Block
) -> tuple[Array, Array]:
    def read(number: int, coordinates: Array) -> Array:
        return np.broadcast_to(inputs[number][tuple(coordinates.T)], len(coordinates))

    corner = np.array([axis.start for axis in block], np.int64)
    indices = np.indices(got.shape).reshape(got.ndim, got.size).T + corner
    expected, bound = reference.sample(spec, values, output, indices, read)
    wrong = _mismatches(got.reshape(-1), expected, bound)
    return expected.reshape(got.shape), wrong.reshape(got.shape)


def _mismatches(got: Array, expected: Array, bound: Bound | None) -> Array:
    if got.dtype != expected.dtype:
        raise WrongResult(f"the manifest has a {got.dtype} output; the spec gives {expected.dtype}")
    return reference.mismatches(got, expected, bound)


def _first_mismatch(outputs: Sequence[Array], judges: Sequence[Judge]) -> Mismatch | None:
    for number, (got, judge) in enumerate(zip(outputs, judges, strict=True)):
        check = partial(_check_block, number, got, judge)
        if got.size <= _WHOLE_ELEMENTS:
            results = list(map(check, _blocks(got.shape)))
        else:
            with ThreadPoolExecutor(_THREADS) as threads:
                results = list(threads.map(check, _blocks(got.shape)))
        if found := [result for result in results if result]:
            return found[0]._replace(wrong=sum(mismatch.wrong for mismatch in found))
    return None


def _check_block(number: int, output: Array, judge: Judge, block: Block) -> Mismatch | None:
    got = _part(output, block)
    expected, wrong = judge(got, block)
    if not wrong.any():
        return None
    first = np.unravel_index(np.argmax(wrong), got.shape)
    where = tuple(axis.start + int(i) for axis, i in zip(block, first, strict=True))
    count = int(np.count_nonzero(wrong))
    return Mismatch(number, where, np.array(got[first]), np.array(expected[first]), count)


def _part(array: Array, block: Block) -> Array:
    # Indexing a tensor of rank 0 gives a scalar.
    return np.asarray(np.asarray(array)[block])


def _blocks(shape: Sequence[int]) -> Iterator[Block]:
    """Cut a shape into blocks of bounded size, in row-major order."""
    if math.prod(shape) <= _BLOCK_ELEMENTS:
        yield tuple(slice(0, extent) for extent in shape)
        return
    rows = max(_BLOCK_ELEMENTS // math.prod(shape[1:]), 1)
    for start in range(0, shape[0], rows):
        for rest in _blocks(shape[1:]):
            yield (slice(start, start + rows), *rest)


def _value(element: Array) -> str:
    bits = int.from_bytes(element.tobytes(), "little")
    return f"{element[()]!s} (0x{bits:0{2 * element.itemsize}x})"


def _origin(mismatch: Mismatch, spec: Spec, values: Values, call: Call) -> str:
    if any(step.definition.index_extents() for step in Graph(spec, values).steps):
        return "by the indices of this call"
    indices = np.array([mismatch.where], np.int64)
    [(number, coordinates)] = reference.trace(spec, values, mismatch.output, indices)
    if number < 0:
        return "the fill value"
    return f"from {call.inputs[number].name}{[int(i) for i in coordinates]}"
