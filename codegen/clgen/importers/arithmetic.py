"""Shape arithmetic on arrays of Python objects, so that dynamic dimensions can take part."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from clgen import expr
from clgen.expr import Expr, Int, high, is_nonnegative, low, maximum, minimum, terms
from clgen.reference import numpy_dtype
from clgen.spec import DTYPES

from .model import Formula, Node, Unsupported, Value
from .moves import fixed

# Arithmetic of 32 bits or more on extents is taken not to overflow, unless a constant is this big.
_HUGE = 1 << 20
# TFLite's fused activations, by their codes: none, RELU, RELU_N1_TO_1 and RELU6.
_ACTIVATIONS: dict[int, Callable[[Int], Int]] = {
    0: lambda x: x,
    1: lambda x: maximum(x, 0),
    2: lambda x: minimum(maximum(x, -1), 1),
    3: lambda x: minimum(maximum(x, 0), 6),
}


def stored_as(items: Any, dtype: str) -> Value:
    """What an array of `dtype` holds of `items`. It has objects if an expression is among them."""
    array = np.array(items, dtype=object)
    array.flat[:] = [_stored(item, dtype) for item in array.flat]
    is_symbolic = any(isinstance(item, Expr) for item in array.flat)
    return array if is_symbolic else array.astype(numpy_dtype(dtype))


def _stored(item: Any, dtype: str) -> Any:
    if dtype == "bool":
        return item if low(item) >= 0 and high(item) == 1 else expr.ne(item, 0)
    if not DTYPES[dtype].is_integer:
        if isinstance(item, Expr):
            raise Unsupported("its parameters hold a dynamic extent in floating point")
        return item
    limits = np.iinfo(dtype)
    if not isinstance(item, Expr):
        item = int(item)
    elif limits.min <= item.low and item.high <= limits.max:
        return item
    elif limits.bits >= 32 and (limits.min < 0 or item.low >= 0):
        is_modest = limits.bits == 64 or max(map(abs, terms(item).values())) < _HUGE
        if is_modest:
            return item
    return (item - limits.min) % (1 << limits.bits) + limits.min


def _elementwise(function: Callable[..., Any], operands: int = 2) -> Formula:
    apply: Callable[..., Any] = np.frompyfunc(function, operands, 1)

    def formula(node: Node, *values: Value) -> Any:
        if any("float" in str(tensor.dtype) for tensor in node.reads):
            raise Unsupported(f"its parameters come from a {node.kind} in floating point")
        activation = _ACTIVATIONS.get(node.attributes.get("FusedActivationFunction", 0))
        if activation is None:
            raise Unsupported(f"its parameters come from a {node.kind} with an activation")
        result = reduce(apply, values) if operands == 2 else apply(*values)
        return np.frompyfunc(activation, 1, 1)(result)

    return formula


def _truncated_quotient(a: Int, b: Int) -> Int:
    if not is_nonnegative(b):
        return -_truncated_quotient(a, -fixed([b], "divisor")[0])
    return maximum(a, 0) // b - maximum(-a, 0) // b


def _modulo(node: Node, a: Value, b: Value) -> Any:
    if node.attributes.get("fmod"):
        return a - b * _elementwise(_truncated_quotient)(node, a, b)
    return _elementwise(operator.mod)(node, a, b)


def _select(node: Node, condition: Value, a: Value, b: Value) -> Any:
    """A condition of lower rank chooses along the first axis."""
    condition = condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim))
    return _elementwise(expr.select, 3)(node, condition, a, b)


def _cast(node: Node, value: Value, *_: Value) -> Value:
    return value


def _gather(node: Node, value: Value, indices: Value) -> Any:
    axis = node.attributes.get("axis", node.attributes.get("Axis", 0))
    return np.take(value, _numbers(indices), axis)


def _reduce_product(node: Node, value: Value, axes: Value | None = None) -> Any:
    chosen = node.attributes.get("axes", []) if axes is None else _numbers(axes).ravel()
    is_literal = node.kind == "REDUCE_PROD" or node.attributes.get("noop_with_empty_axes")
    if is_literal and not len(chosen):
        return value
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
    ("Equal", "EQUAL", _elementwise(expr.eq)),
    (None, "NOT_EQUAL", _elementwise(expr.ne)),
    ("Less", "LESS", _elementwise(expr.lt)),
    ("LessOrEqual", "LESS_EQUAL", _elementwise(expr.le)),
    ("Greater", "GREATER", _elementwise(expr.gt)),
    ("GreaterOrEqual", "GREATER_EQUAL", _elementwise(expr.ge)),
    ("Not", "LOGICAL_NOT", _elementwise(expr.negate, 1)),
    ("And", "LOGICAL_AND", _elementwise(expr.all_of)),
    ("Or", "LOGICAL_OR", _elementwise(expr.any_of)),
    ("Where", "SELECT_V2", _elementwise(expr.select, 3)),
    (None, "SELECT", _select),
    ("Cast", "CAST", _cast),
    ("CastLike", None, _cast),
    ("Gather", "GATHER", _gather),
    ("ReduceProd", "REDUCE_PROD", _reduce_product),
    (None, "RANGE", _range),
    (None, "FILL", lambda node, shape, value: np.full(_numbers(shape), value.item(), object)),
]
ONNX_FORMULAS = {name: formula for name, _, formula in _FORMULAS if name}
TFLITE_FORMULAS = {name: formula for _, name, formula in _FORMULAS if name}
