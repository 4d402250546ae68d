"""Run the index form with numpy, so that it can be checked without a device."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clgen.expr import Int, Op, Sum, Var, evaluate, variables
from clgen.expr.radix import joined
from clgen.spec.dtypes import DTYPES
from clgen.spec.numpy_types import numpy_dtype

from .buffers import Buffer
from .lookups import Lookup, Maxima, Ramp, Table
from .moves import Move, Program
from .values import (
    Apply,
    Arithmetic,
    Conversion,
    Level,
    Load,
    Nibble,
    NibblePair,
    Select,
    Value,
    dtype_of,
    stored_bytes,
)

Array = NDArray[Any]
Converter = Callable[[Conversion, Array, Mapping[str, Any]], Array]

_OPERATORS: dict[str, Callable[..., Any]] = {
    "div": lambda a, b: np.where(b != 0, a // np.where(b != 0, b, 1), 0),
    "mod": lambda a, b: a % np.where(b != 0, b, 1),
    "min": lambda *xs: reduce(np.minimum, xs),
    "max": lambda *xs: reduce(np.maximum, xs),
    "and": lambda *xs: reduce(np.logical_and, xs),
    "or": lambda *xs: reduce(np.logical_or, xs),
    "select": np.where,
    "digits": lambda *parts: joined(parts),
    "nonnegative": lambda x: x >= 0,
    "zero": lambda x: x == 0,
    "nonzero": lambda x: x != 0,
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def evaluate_array(
    x: Int,
    points: Mapping[Var, Array],
    values: Mapping[str, Any],
    read: Callable[[Buffer, Array], Array] | None = None,
) -> Array:
    """`x` at many points; `points` gives each coordinate as an array, and `read` any indices."""
    known: dict[Int, Array] = dict(points.items())

    def at(node: Int) -> Array:
        if node not in known:
            if not variables(node):
                result: Any = evaluate(node, values)
            elif isinstance(node, Sum):
                result = sum(c * math.prod(map(at, atoms)) for atoms, c in node.terms.items())
            elif isinstance(node, Lookup):
                assert read is not None
                address, last, shift, most = map(at, node.args)
                index = read(node.buffer, np.clip(address, 0, last)).astype(np.int64)
                index = index + (index < 0) * shift
                result = np.where(index < 0, most if node.strict else 0, np.minimum(index, most))
            else:
                assert isinstance(node, Op), node
                result = _OPERATORS[node.kind](*map(at, node.args))
            known[node] = np.asarray(result, np.int64)
        return known[node]

    return np.broadcast_to(at(x), np.broadcast_shapes(*(p.shape for p in points.values())))


def interpret(
    program: Program, inputs: Sequence[Array], values: Mapping[str, Any], convert: Converter
) -> list[tuple[Array, Array]]:
    """Each output's flat buffer, and how often each of its elements was written."""
    machine = _Machine(values, convert)
    machine.memory.update({b.name: data for b, data in zip(program.inputs, inputs, strict=True)})
    for buffer in program.outputs + program.scratch:
        size = evaluate(buffer.span, values)
        machine.memory[buffer.name] = np.full(size, 99).astype(numpy_dtype(buffer.dtype))
        machine.writes[buffer.name] = np.zeros(size, np.int64)
    for output, source in program.in_place.items():
        machine.memory[output] = machine.memory[source].copy()
    for moves in program.passes:
        machine.run(moves)
    return [(machine.memory[b.name], machine.writes[b.name]) for b in program.outputs]


class _Machine:
    def __init__(self, values: Mapping[str, Any], convert: Converter) -> None:
        self.values, self.convert = values, convert
        self.memory: dict[str, Array] = {}
        self.writes: dict[str, Array] = {}

    def run(self, moves: Iterable[Move]) -> None:
        for move in moves:
            extents = [max(evaluate(axis.extent, self.values), 0) for axis in move.axes]
            grid = np.indices([1, *extents]).reshape(len(extents) + 1, -1)
            # The extra coordinate keeps the count of points when the box has no axes.
            points = dict(zip((Var("", 1), *move.axes), grid, strict=True))
            points = _where(points, self.index(move.guard, points) != 0)
            address = self.address(move.address, move.target.name, points)
            target, value = self.memory[move.target.name], self.value(move.value, points)
            if isinstance(move.target, Maxima):
                np.maximum.at(target, address, value)
            else:
                target[address] = value
            np.add.at(self.writes[move.target.name], address, 1)

    def index(self, x: Int, points: Mapping[Var, Array]) -> Array:
        if not len(first := next(iter(points.values()))):
            return first
        return evaluate_array(x, points, self.values, self.read)

    def read(self, buffer: Buffer, address: Array) -> Array:
        if isinstance(buffer, Ramp):
            return address
        if isinstance(buffer, Table):
            return np.asarray(np.frombuffer(buffer.data, numpy_dtype(buffer.dtype))[address])
        return np.asarray(self.memory[buffer.name][address])

    def address(self, x: Int, buffer: str, points: Mapping[Var, Array]) -> Array:
        address = self.index(x, points)
        if ((address < 0) | (address >= len(self.memory[buffer]))).any():
            raise IndexError(f"{buffer}[{x}] leaves its buffer")
        return address

    def value(self, value: Value, points: Mapping[Var, Array]) -> Array:
        result = np.empty(len(next(iter(points.values()))), numpy_dtype(dtype_of(value)))
        if isinstance(value, Load) and isinstance(value.buffer, Table | Ramp):
            result[:] = self.read(value.buffer, self.index(value.address, points))
        elif isinstance(value, Load):
            name = value.buffer.name
            result[:] = self.memory[name][self.address(value.address, name, points)]
        elif isinstance(value, Select):
            taken = self.index(value.condition, points) != 0
            result[taken] = self.value(value.if_true, _where(points, taken))
            result[~taken] = self.value(value.if_false, _where(points, ~taken))
        elif isinstance(value, Apply):
            operands = [self.value(operand, points) for operand in value.operands]
            if isinstance(value.fn, Conversion):
                result[:] = self.convert(value.fn, operands[0], self.values)
            else:
                with np.errstate(all="ignore"):
                    result[:] = _compute(value.fn, *operands)
        else:
            given = value.value
            if not isinstance(given, bytes):
                number = (
                    self.values[given] if isinstance(given, str) else evaluate(given, self.values)
                )
                given = stored_bytes(value.dtype, number)
            result[:] = np.frombuffer(given, result.dtype)
        return result


def _compute(fn: Arithmetic | Level | Nibble | NibblePair, x: Array, y: Array) -> Any:
    if isinstance(fn, Arithmetic):
        result = _ARITHMETIC[fn.operator](*((y, x) if fn.reverse else (x, y)))
        return np.nan_to_num(result, nan=np.nan) if fn.saturate else result
    if isinstance(fn, Level):
        steps = np.nan_to_num(x).astype(np.float64)
        whole = np.trunc(steps + np.copysign(0.5, steps)) if fn.ties_away else np.rint(steps)
        return np.clip(whole + y, *DTYPES[fn.dtype].limits)
    least = -8 if fn.dtype == "int8" else 0
    if isinstance(fn, Nibble):
        return ((x.astype(int) >> y) - least) % 16 + least
    low, high = (np.clip(half.astype(int), least, least + 15) % 16 for half in (x, y))
    return (low + 16 * high).astype(fn.dtype)


def _where(points: Mapping[Var, Array], mask: Array) -> dict[Var, Array]:
    return {axis: coordinate[mask] for axis, coordinate in points.items()}
