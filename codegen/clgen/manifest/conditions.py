"""A manifest's conditions, for a search: how far from true they are, and what they depend on."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from clgen.expr import evaluate_json

Form: TypeAlias = Any  # an expression as the manifest stores it
Values: TypeAlias = dict[str, int | float]


def definitions_of(manifest: Mapping[str, Any]) -> dict[str, Form]:
    return {entry["name"]: entry["value"] for entry in manifest.get("definitions", [])}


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
            return [] if scope[condition] else misses(scope.definitions[condition], scope)
        case ["and", *parts]:
            return [miss for part in parts for miss in misses(part, scope)]
        case ["or", *parts]:
            if scope.value(condition):
                return []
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


def leaves(form: Form, definitions: Mapping[str, Form]) -> list[str | int]:
    """The distinct symbols and constants in an expression, looking through definitions."""
    seen: dict[str | int, None] = {}
    waiting = [form]
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += reversed(part[1:])
        elif part not in seen:
            seen[part] = None
            if isinstance(part, str) and part in definitions:
                waiting.append(definitions[part])
    return [leaf for leaf in seen if leaf not in definitions]


def symbols_in(form: Form, definitions: Mapping[str, Form]) -> list[str]:
    return [leaf for leaf in leaves(form, definitions) if isinstance(leaf, str)]
