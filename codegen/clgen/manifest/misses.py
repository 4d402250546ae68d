"""How far a manifest's condition is from true, which steers the search for valid calls."""

from typing import NamedTuple

from .model import Form
from .scope import Scope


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
