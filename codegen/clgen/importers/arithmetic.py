"""Shape arithmetic on arrays of Python objects, so that dynamic dimensions can take part."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from clgen.expr import Int, eq, ge, gt, is_nonnegative, le, lt, maximum, minimum, select

from .model import Formula, Node, Unsupported, Value
from .moves import fixed


def _elementwise(function: Callable[..., Any], operands: int = 2) -> Formula:
    apply: Callable[..., Any] = np.frompyfunc(function, operands, 1)

    def formula(node: Node, *values: Value) -> Any:
        if any("float" in str(tensor.dtype) for tensor in node.reads):
            raise Unsupported(f"its parameters come from a {node.kind} in floating point")
        return reduce(apply, values) if operands == 2 else apply(*values)

    return formula


def _truncated_quotient(a: Int, b: Int) -> Int:
    if not is_nonnegative(b):
        return -_truncated_quotient(a, -fixed([b], "divisor")[0])
    return maximum(a, 0) // b - maximum(-a, 0) // b


def _modulo(node: Node, a: Value, b: Value) -> Any:
    if node.attributes.get("fmod"):
        return a - b * _elementwise(_truncated_quotient)(node, a, b)
    return _elementwise(operator.mod)(node, a, b)


def _cast(node: Node, value: Value, *_: Value) -> Value:
    return value


def _gather(node: Node, value: Value, indices: Value) -> Any:
    axis = node.attributes.get("axis", node.attributes.get("Axis", 0))
    return np.take(value, _numbers(indices), axis)


def _reduce_product(node: Node, value: Value, axes: Value | None = None) -> Any:
    chosen = node.attributes.get("axes", []) if axes is None else _numbers(axes).ravel()
    return np.prod(value, axis=tuple(chosen) or None)


def _range(node: Node, start: Value, limit: Value, step: Value) -> Any:
    return np.arange(*(_numbers(value).item() for value in (start, limit, step)))


def _numbers(value: Value) -> Value:
    return np.array(fixed(value.ravel().tolist(), "parameter"), np.int64).reshape(value.shape)


# Each formula, with its name in ONNX and in TFLite.
_FORMULAS: list[tuple[str | None, str | None, Formula]] = [
    ("Add", "ADD", _elementwise(operator.add)),
    ("Sub", "SUB", _elementwise(operator.sub)),
    ("Mul", "MUL", _elementwise(operator.mul)),
    ("Div", "DIV", _elementwise(_truncated_quotient)),
    (None, "FLOOR_DIV", _elementwise(operator.floordiv)),
    ("Mod", "FLOOR_MOD", _modulo),
    ("Neg", "NEG", _elementwise(operator.neg, 1)),
    ("Abs", "ABS", _elementwise(lambda x: maximum(x, -x), 1)),
    ("Min", "MINIMUM", _elementwise(minimum)),
    ("Max", "MAXIMUM", _elementwise(maximum)),
    ("Equal", "EQUAL", _elementwise(eq)),
    ("Less", "LESS", _elementwise(lt)),
    ("LessOrEqual", "LESS_EQUAL", _elementwise(le)),
    ("Greater", "GREATER", _elementwise(gt)),
    ("GreaterOrEqual", "GREATER_EQUAL", _elementwise(ge)),
    ("Where", "SELECT_V2", _elementwise(select, 3)),
    (None, "SELECT", _elementwise(select, 3)),
    ("Cast", "CAST", _cast),
    ("CastLike", None, _cast),
    ("Gather", "GATHER", _gather),
    ("ReduceProd", "REDUCE_PROD", _reduce_product),
    (None, "RANGE", _range),
    (None, "FILL", lambda node, shape, value: np.full(_numbers(shape), value.item(), object)),
]
ONNX_FORMULAS = {name: formula for name, _, formula in _FORMULAS if name}
TFLITE_FORMULAS = {name: formula for _, name, formula in _FORMULAS if name}
