"""Run the index form with numpy, so that it can be checked without a device."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clgen.expr import Int, Op, Sum, Var, evaluate, variables
from clgen.expr.radix import joined
from clgen.spec.numpy_types import numpy_dtype

from .moves import Move, Program
from .values import Apply, Conversion, Load, Select, Value, dtype_of, stored_bytes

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
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}


def evaluate_array(x: Int, points: Mapping[Var, Array], values: Mapping[str, Any]) -> Array:
    """`x` at many points; `points` gives each coordinate as an array."""
    known: dict[Int, Array] = dict(points.items())

    def at(node: Int) -> Array:
        if node not in known:
            if not variables(node):
                result: Any = evaluate(node, values)
            elif isinstance(node, Sum):
                result = sum(c * math.prod(map(at, atoms)) for atoms, c in node.terms.items())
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
        machine.memory[buffer.name] = np.zeros(size, numpy_dtype(buffer.dtype))
        machine.writes[buffer.name] = np.zeros(size, np.int64)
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
            self.memory[move.target.name][address] = self.value(move.value, points)
            np.add.at(self.writes[move.target.name], address, 1)

    def index(self, x: Int, points: Mapping[Var, Array]) -> Array:
        return evaluate_array(x, points, self.values)

    def address(self, x: Int, buffer: str, points: Mapping[Var, Array]) -> Array:
        address = self.index(x, points)
        if ((address < 0) | (address >= len(self.memory[buffer]))).any():
            raise IndexError(f"{buffer}[{x}] leaves its buffer")
        return address

    def value(self, value: Value, points: Mapping[Var, Array]) -> Array:
        result = np.empty(len(next(iter(points.values()))), numpy_dtype(dtype_of(value)))
        if isinstance(value, Load):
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
                    result[:] = _ARITHMETIC[value.fn.operator](*operands)
        else:
            given = value.value
            if not isinstance(given, bytes):
                number = (
                    self.values[given] if isinstance(given, str) else evaluate(given, self.values)
                )
                given = stored_bytes(value.dtype, number)
            result[:] = np.frombuffer(given, result.dtype)
        return result


def _where(points: Mapping[Var, Array], mask: Array) -> dict[Var, Array]:
    return {axis: coordinate[mask] for axis, coordinate in points.items()}
