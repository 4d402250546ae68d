"""The manifest's form of an expression, and evaluating either form."""

import math
import struct
from collections.abc import Callable, Mapping
from typing import Any

from .nodes import Expr, Int, Named, Op, Sum, Symbol, Var
from .radix import joined
from .text import sides

Form = Any

_OPERATORS: dict[str, Any] = {
    "+": lambda *xs: sum(xs),
    "*": lambda *xs: math.prod(xs),
    "-": lambda a, b: a - b,
    "/": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "min": lambda *xs: min(xs),
    "max": lambda *xs: max(xs),
    "and": lambda *xs: int(all(xs)),
    "or": lambda *xs: int(any(xs)),
    "<": lambda a, b: int(a < b),
    "<=": lambda a, b: int(a <= b),
    "==": lambda a, b: int(a == b),
    "!=": lambda a, b: int(a != b),
    "<<": lambda a, b: a << min(max(b, 0), 64),
    "?": lambda condition, a, b: a if condition else b,
    "log2": lambda x: max(x - 1, 0).bit_length(),
    "f64bits": lambda x: struct.unpack("<q", struct.pack("<d", x))[0],
    # No manifest has this. The planner's estimates take indices in memory to be scattered.
    "fetch": lambda address, *rest: address * 7919 % max(rest[-1] + 1, 1),
}
_SIGNS = {"div": "/", "mod": "%", "select": "?", "nonnegative": "<=", "zero": "==", "nonzero": "!="}


def to_json(x: Int, inner: Callable[[Int], Form] | None = None) -> Form:
    """`x` as nested lists. `inner`, if given, turns the operands into their form."""
    form = inner or to_json
    if isinstance(x, Symbol | Var):
        return x.name
    if isinstance(x, Named):
        return form(x.args[0])
    if isinstance(x, Sum):
        added, subtracted = sides(x)
        if subtracted != 0:
            return ["-", form(added), form(subtracted)]
        products = [
            _join("*", [*map(form, m), *([c] if c != 1 or not m else [])])
            for m, c in x.terms.items()
        ]
        return _join("+", products[::-1] if () in x.terms else products)
    if not isinstance(x, Op):
        return x
    if x.kind == "group":
        return form(x.args[0])
    if x.kind == "digits":
        return form(joined(x.args))
    if x.kind == "exp2":
        return ["<<", 1, form(x.args[0])]
    if x.kind in ("nonnegative", "zero", "nonzero"):
        left, right = map(form, sides(x.args[0]))
        return [_SIGNS[x.kind], *((right, left) if x.kind == "nonnegative" else (left, right))]
    return [_SIGNS.get(x.kind, x.kind), *map(form, x.args)]


def evaluate_json(form: Form, values: Mapping[str, Any], bits: int = 64) -> Any:
    """The value of a manifest expression. Raises OverflowError if a step needs more `bits`."""
    if isinstance(form, str):
        return values[form]
    if not isinstance(form, list):
        return form
    result = _OPERATORS[form[0]](*(evaluate_json(operand, values, bits) for operand in form[1:]))
    if not -(1 << bits - 1) <= result < 1 << bits - 1:
        raise OverflowError(f"a size or offset does not fit in {bits} bits")
    return result


def evaluate(x: Int, values: Mapping[str, Any], bits: int = 64) -> int:
    """The value of `x`, given those of its symbols and coordinates by name."""
    known: dict[Expr, int] = {}

    def value(node: Int) -> int:
        if not isinstance(node, Expr):
            return node
        if node not in known:
            known[node] = evaluate_json(to_json(node, value), values, bits)
        return known[node]

    return value(x)


def _join(sign: str, operands: list[Form]) -> Form:
    return operands[0] if len(operands) == 1 else [sign, *operands]
