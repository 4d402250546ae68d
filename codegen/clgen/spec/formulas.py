"""Integer formulas of symbols, such as "(h + 1) // 2"."""

import functools
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from clgen.expr import maximum, minimum
from clgen.spec.errors import SpecError, located, show
from clgen.spec.limits import (
    MAX_FORMULA_LENGTH,
    MAX_FORMULA_TERMS,
    MAX_NAME_LENGTH,
    MAX_NESTING,
    check_int64,
)

T = TypeVar("T")

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TOKEN = re.compile(rf"{IDENTIFIER.pattern}|[0-9]+|//|\S")
_SYMBOL = re.compile(rf"{IDENTIFIER.pattern}\b(?!\s*\()")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min()": minimum,
    "max()": maximum,
}
_HINT = "use whole numbers, symbols, + - * // %, min, max and parentheses"


def check_symbol(name: str) -> str:
    """Refuse text that cannot name a symbol."""
    if not IDENTIFIER.fullmatch(name):
        raise SpecError(f"{show(name)} is neither a number nor a plain symbol such as 'n'")
    if len(name) > MAX_NAME_LENGTH:
        raise SpecError(f"{show(name)} is past the limit of {MAX_NAME_LENGTH} characters")
    if name == "out":
        raise SpecError("'out' is not a valid symbol, since calls use out=; pick another name")
    return name


class _Parser:
    """Recursive descent from text to postfix order. Python's own parser bars names like `in`."""

    def __init__(self, text: str) -> None:
        self.tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def formula(self) -> Iterator[int | str]:
        yield from self.sum(0)
        if self.tokens[-1]:
            raise SpecError(f"unexpected {show(self.tokens[-1])}; {_HINT}")

    def sum(self, depth: int) -> Iterator[int | str]:
        yield from self.product(depth)
        while self.tokens[-1] in ("+", "-"):
            sign = self.tokens.pop()
            yield from self.product(depth)
            yield sign

    def product(self, depth: int) -> Iterator[int | str]:
        yield from self.factor(depth)
        while self.tokens[-1] in ("*", "//", "%"):
            sign = self.tokens.pop()
            yield from self.factor(depth)
            yield sign

    def factor(self, depth: int) -> Iterator[int | str]:
        if depth > MAX_NESTING:
            raise SpecError(f"nesting is past the limit of {MAX_NESTING} levels")
        token = self.tokens.pop()
        if token in ("+", "-"):
            yield 0
            yield from self.factor(depth + 1)
            yield token
        elif token == "(":
            yield from self.sum(depth + 1)
            self.close()
        elif token in ("min", "max") and self.tokens[-1] == "(":
            self.tokens.pop()
            yield from self.sum(depth + 1)
            while self.tokens[-1] == ",":
                self.tokens.pop()
                yield from self.sum(depth + 1)
                yield f"{token}()"
            self.close()
        elif token.isascii() and token.isdigit():
            yield check_int64(int(token))
        elif IDENTIFIER.fullmatch(token):
            yield check_symbol(token)
        else:
            problem = f"unexpected {show(token)}" if token else "a number or symbol is missing"
            raise SpecError(f"{problem}; {_HINT}")

    def close(self) -> None:
        token = self.tokens.pop()
        if token != ")":
            problem = f"unexpected {show(token)}" if token else "a '(' is not closed"
            raise SpecError(f"{problem}; {_HINT}")


def _check_growth(postfix: tuple[int | str, ...]) -> None:
    """Refuse a formula whose terms or factors would be huge once it is multiplied out."""
    stack: list[tuple[int, int]] = []
    for item in postfix:
        if item not in _OPERATORS:
            stack.append((1, item if isinstance(item, int) else 1))
            continue
        (right_terms, right_factor), (terms, factor) = stack.pop(), stack.pop()
        if item == "*":
            stack.append((terms * right_terms, check_int64(factor * right_factor)))
        elif item in ("//", "%"):
            stack.append((terms + right_terms, 1))
        else:
            stack.append((terms + right_terms, max(factor, right_factor)))
    [(terms, _)] = stack
    if terms > MAX_FORMULA_TERMS:
        raise SpecError(f"multiplied out, it is past the limit of {MAX_FORMULA_TERMS} terms")


@functools.lru_cache(maxsize=4096)
def _postfix(text: str) -> tuple[int | str, ...]:
    with located(f"formula {show(text)}"):
        if len(text) > MAX_FORMULA_LENGTH:
            raise SpecError(f"it is past the limit of {MAX_FORMULA_LENGTH:,} characters")
        postfix = tuple(_Parser(text).formula())
        _check_growth(postfix)
    return postfix


def symbols_in(size: int | str) -> list[str]:
    """The symbols of a size, in order of first use."""
    if isinstance(size, int):
        return []
    names = (item for item in _postfix(size) if isinstance(item, str) and item not in _OPERATORS)
    return list(dict.fromkeys(names))


def parse_size(value: int | str, symbol: Callable[[str], T]) -> int | T:
    """Work out a size, with `symbol(name)` standing for each symbol in it."""
    if isinstance(value, int):
        return value
    stack: list[int | T] = []
    for item in _postfix(value):
        if isinstance(item, int):
            stack.append(item)
        elif item in _OPERATORS:
            right, left = stack.pop(), stack.pop()
            if item in ("//", "%") and isinstance(right, int) and right == 0:
                raise SpecError(f"formula {show(value)} divides by zero")
            result = _OPERATORS[item](left, right)
            stack.append(check_int64(result) if isinstance(result, int) else result)
        else:
            stack.append(symbol(item))
    return stack[0]


def substitute(size: str, values: Mapping[str, int]) -> int | str:
    """Put values in for symbols. The result is a number once no symbol is left."""
    if all(name in values for name in symbols_in(size)):
        return parse_size(size, values.__getitem__)
    return _SYMBOL.sub(lambda match: str(values.get(match[0], match[0])), size).strip()
