"""Working out symbols from what a call's arguments show."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple

from clgen.expr import evaluate_json
from clgen.runtime.call import Manifest, Values
from clgen.spec.errors import SpecError

_SEARCHED = range(1 << 48)


class Equation(NamedTuple):
    """A manifest expression, and the value that an argument shows for it."""

    form: Any
    value: int


class _Scope(dict[str, Any]):
    """Symbols' values, to which a manifest's definitions are added as they are asked for."""

    def __init__(self, values: Values, definitions: dict[str, Any]) -> None:
        super().__init__(values)
        self._definitions = definitions

    def __missing__(self, name: str) -> Any:
        self[name] = evaluate_json(self._definitions[name], self)
        return self[name]


class Solver:
    """The values known so far for one manifest's symbols."""

    def __init__(self, manifest: Manifest, values: Values) -> None:
        self.values = dict(values)
        self._definitions = {
            definition["name"]: definition["value"]
            for definition in manifest.get("definitions", [])
        }

    def evaluate(self, forms: Iterable[Any]) -> tuple[int, ...] | None:
        """The expressions' values, or None if they need a symbol that is not known."""
        scope = _Scope(self.values, self._definitions)
        try:
            return tuple(evaluate_json(form, scope) for form in forms)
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
        names, operators = self._parts(equation.form)
        unknown = names - self.values.keys()
        if len(unknown) != 1 or not operators <= {"+", "-", "*"}:
            return False
        name = unknown.pop()
        root = self._root(name, equation)
        if root is not None:
            self.values[name] = root
        return root is not None

    def _parts(self, form: Any) -> tuple[set[str], set[str]]:
        """The names and the operators in an expression, looking through definitions."""
        names, operators = set(), set()
        stack = [form]
        while stack:
            item = stack.pop()
            if isinstance(item, list):
                operators.add(item[0])
                stack += item[1:]
            elif isinstance(item, str) and item not in names:
                names.add(item)
                stack.append(self._definitions.get(item))
        return names - self._definitions.keys(), operators

    def _root(self, name: str, equation: Equation) -> int | None:
        """The one value from 0 up that solves an equation which rises or falls with it."""

        def error(candidate: int) -> int:
            scope = _Scope({**self.values, name: candidate}, self._definitions)
            return int(evaluate_json(equation.form, scope)) - equation.value

        def rising_error(candidate: int) -> float:
            try:
                return -error(candidate) if error(1) < error(0) else error(candidate)
            except OverflowError:
                return math.inf

        root = bisect_left(_SEARCHED, 0.0, key=rising_error)
        return root if rising_error(root) == 0 != rising_error(root + 1) else None
