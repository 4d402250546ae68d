"""A manifest's conditions, for a search: how far from true they are, and what they depend on."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from clgen.expr import evaluate_json

Form: TypeAlias = Any  # an expression as the manifest stores it
Values: TypeAlias = dict[str, int | float]


class Scope(dict[str, Any]):
    """Symbol values, and the manifest's definitions worked out as they are needed."""

    def __init__(self, values: Values, definitions: Mapping[str, Form]) -> None:
        super().__init__(values)
        self.definitions = definitions

    def __missing__(self, name: str) -> int:
        self[name] = value = self.value(self.definitions[name])
        return value

    def value(self, form: Form) -> int:
        return int(evaluate_json(form, self))


class Miss(NamedTuple):
    """A comparison that is false, and the difference between its sides that has to close."""

    form: Form
    gap: int

    @property
    def cost(self) -> float:
        """Between 1 and 2: a miss counts for more than the size of its gap."""
        bits = self.gap.bit_length()
        return 1 + (bits + self.gap / (1 << bits)) / (bits + 64)


def misses(condition: Form, scope: Scope) -> list[Miss]:
    """The comparisons that must change for a condition to hold; of an `or`, the nearest branch."""
    match condition:
        case str() if condition in scope.definitions:
            return misses(scope.definitions[condition], scope)
        case ["and", *parts]:
            return [miss for part in parts for miss in misses(part, scope)]
        case ["or", *parts]:
            return min((misses(part, scope) for part in parts), key=total_cost)
        case ["==", left, right]:
            gap = abs(scope.value(left) - scope.value(right))
        case ["<=", left, right]:
            gap = scope.value(left) - scope.value(right)
        case ["<", left, right]:
            gap = scope.value(left) - scope.value(right) + 1
        case _:
            gap = 0 if scope.value(condition) else 1
    return [Miss(condition, gap)] if gap > 0 else []


def total_cost(found: list[Miss]) -> float:
    return sum(miss.cost for miss in found)


def leaves(form: Form, definitions: Mapping[str, Form]) -> Iterator[str | int]:
    """The symbols and constants in an expression, looking through definitions."""
    if isinstance(form, list):
        for operand in form[1:]:
            yield from leaves(operand, definitions)
    elif form in definitions:
        yield from leaves(definitions[form], definitions)
    else:
        yield form


def symbols_in(form: Form, definitions: Mapping[str, Form]) -> list[str]:
    """The distinct symbols in an expression, in order of appearance."""
    return [leaf for leaf in dict.fromkeys(leaves(form, definitions)) if isinstance(leaf, str)]
