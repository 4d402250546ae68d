"""Working out symbols from what a call's arguments show."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from clgen.spec.errors import SpecError

from .model import Form
from .scope import Scope, Values, parts

_SEARCHED = range(1 << 48)


class Equation(NamedTuple):
    """A manifest expression, and the value that an argument shows for it."""

    form: Form
    value: int


class Solver:
    """The values known so far for one manifest's symbols."""

    def __init__(self, values: Values, definitions: Mapping[str, Form]) -> None:
        self.values = dict(values)
        self._definitions = definitions

    def evaluate(self, forms: Iterable[Form]) -> tuple[int, ...] | None:
        """The expressions' values, or None if they need a symbol that is not known."""
        scope = Scope(self.values, self._definitions)
        try:
            return tuple(map(scope.value, forms))
        except KeyError:
            return None
        except OverflowError:
            raise SpecError("the symbols' values make a size too large for 64 bits") from None

    def solve(self, equations: Iterable[Equation]) -> None:
        """Learn each symbol that some equation leaves one value for. Nothing is checked."""
        pending = []
        for equation in equations:
            if isinstance(equation.form, str) and equation.form not in self._definitions:
                self.values.setdefault(equation.form, equation.value)
            elif not isinstance(equation.form, int):
                pending.append(equation)
        while True:
            unused = [equation for equation in pending if not self._learn(equation)]
            if len(unused) == len(pending):
                return
            pending = unused

    def _learn(self, equation: Equation) -> bool:
        found = list(parts(equation.form, self._definitions))
        unknown = {part for part in found if isinstance(part, str)} - self.values.keys()
        operators = {part[0] for part in found if isinstance(part, list)}
        if len(unknown) != 1 or not operators <= {"+", "-", "*"}:
            return False
        name = unknown.pop()
        root = self._root(name, equation)
        if root is not None:
            self.values[name] = root
        return root is not None

    def _root(self, name: str, equation: Equation) -> int | None:
        """The one value from 0 up that solves an equation which rises or falls with it."""

        def error(candidate: int) -> int:
            scope = Scope({**self.values, name: candidate}, self._definitions)
            return scope.value(equation.form) - equation.value

        def rising_error(candidate: int) -> float:
            try:
                return -error(candidate) if error(1) < error(0) else error(candidate)
            except OverflowError:
                return math.inf

        root = bisect_left(_SEARCHED, 0.0, key=rising_error)
        return root if rising_error(root) == 0 != rising_error(root + 1) else None
