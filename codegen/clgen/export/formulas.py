"""Prints a manifest's expressions as C, with the support header's checked arithmetic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from clgen.manifest import Form

from .text import integer

_WIDTH = 100
_INDENT = "    "

_CHECKED = {"+": "add", "-": "sub", "*": "mul", "/": "div", "<<": "shl"}
_UNCHECKED = {"%": "mod", "min": "min", "max": "max", "log2": "log2", "f64bits": "f64bits"}
_COMPARISONS = ("<", "<=", "==", "!=")
_LOGIC = {"and": "&&", "or": "||"}
_MOST_OPERANDS = {"+": 4, "*": 4, "min": 2, "max": 2}  # of one call, for associative operators


@dataclass(frozen=True)
class Group:
    """Code that can be broken over lines between its parts."""

    opening: str
    parts: Sequence["Code"]
    separator: str
    closing: str


Code: TypeAlias = str | Group


def call(function: str, *arguments: Code, end: str = "") -> Group:
    return Group(f"{function}(", arguments, ",", f"){end}")


def call_on_state(function: str, *arguments: Code, end: str = "") -> Group:
    """A call of a function that first takes the `clgenrt_call` being worked out."""
    return Group(f"{function}(call, ", arguments, ",", f"){end}")


def lines(code: Code, depth: int) -> list[str]:
    """The code, indented, and broken where it does not fit on a line."""
    indent = _INDENT * depth
    text = _flat(code)
    if isinstance(code, str) or len(indent + text) < _WIDTH - 3:
        return [indent + text]
    broken = [indent + code.opening.rstrip()] if code.opening else []
    joinable = bool(code.opening)
    for position, part in enumerate(code.parts, 1):
        block = lines(part, depth + bool(code.opening))
        block[-1] += code.separator if position < len(code.parts) else code.closing
        if joinable and len(block) == 1 and len(broken[-1] + block[0].lstrip()) < _WIDTH:
            gap = "" if broken[-1].endswith(("(", "{")) else " "
            broken[-1] += gap + block[0].lstrip()
        else:
            broken += block
        joinable = len(block) == 1
    return broken


def _flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    return code.opening + f"{code.separator} ".join(map(_flat, code.parts)) + code.closing


def is_test(form: Form) -> bool:
    """Whether its value is 0 or 1."""
    return isinstance(form, list) and (form[0] in _COMPARISONS or form[0] in _LOGIC)


def is_simple(form: Form) -> bool:
    """Whether it is a name, a number or a test such as `n <= 1`, which need no other name."""
    if not isinstance(form, list):
        return True
    return form[0] in _COMPARISONS and not any(isinstance(x, list) for x in form[1:])


class Formulas:
    """Translates expressions, given the C spelling of each name in them."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._spellings = spellings

    def value(self, form: Form) -> Code:
        if isinstance(form, str):
            return self._spellings[form]
        if not isinstance(form, list):
            return integer(form)
        operator, *operands = form
        if operator in _MOST_OPERANDS and len(operands) == 1:
            return self.value(operands[0])
        if len(operands) > _MOST_OPERANDS.get(operator, len(operands)):
            # Halves, since compilers limit how deeply parentheses nest.
            half = (len(operands) + 1) // 2
            operands = [[operator, *operands[:half]], [operator, *operands[half:]]]
        if operator in _CHECKED:
            count = len(operands) if len(operands) > 2 else ""
            return call_on_state(f"clgenrt_{_CHECKED[operator]}{count}", *map(self.value, operands))
        if operator in _UNCHECKED:
            return call(f"clgenrt_{_UNCHECKED[operator]}", *map(self.value, operands))
        if operator == "?":
            condition, then, otherwise = operands
            choice = Group("", [self.value(then), self.value(otherwise)], " :", "")
            return Group("(", [self.condition(condition), choice], " ?", ")")
        if is_test(form):
            return self.condition(form, "(int64_t)(", ")")
        raise ValueError(f"{operator!r} is not an operator")

    def condition(self, form: Form, opening: str = "", closing: str = "") -> Code:
        """The test that an expression is not 0, between the given brackets."""
        operator, *operands = form if isinstance(form, list) else [None]
        if operator in _LOGIC:
            parts = [self.condition(operand) for operand in operands]
            return Group(opening or "(", parts, f" {_LOGIC[operator]}", closing or ")")
        if isinstance(form, str):
            return opening + self._spellings[form] + closing
        if operator not in _COMPARISONS:
            operator, operands = "!=", [form, 0]
        return Group(opening, [self.value(x) for x in operands], f" {operator}", closing)

    def real(self, form: Form) -> str:
        """The value of a `float` argument: a number or a symbol."""
        if isinstance(form, str):
            return self._spellings[form]
        if not math.isfinite(form):
            raise ValueError(f"{form!r} is not a finite number")
        return repr(float(form))
