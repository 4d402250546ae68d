"""The values of a manifest's expressions, and what they depend on."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from clgen.expr import evaluate_json

from .model import Form

Values: TypeAlias = dict[str, int | float]


class Scope(dict[str, Any]):
    """Symbols' values, and a manifest's definitions worked out as they are needed.

    Raises KeyError for a symbol with no value, and OverflowError past 64 bits.
    """

    def __init__(self, values: Mapping[str, int | float], definitions: Mapping[str, Form]) -> None:
        super().__init__(values)
        self.definitions = definitions

    def __missing__(self, name: str) -> int:
        self[name] = value = self.value(self.definitions[name])
        return value

    def value(self, form: Form) -> int:
        return int(evaluate_json(form, self))


def parts(form: Form, definitions: Mapping[str, Form]) -> Iterator[Form]:
    """Each operation and each distinct symbol and constant, looking through definitions."""
    seen = set()
    waiting = [form]
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += reversed(part[1:])
            yield part
        elif part not in seen:
            seen.add(part)
            if part in definitions:
                waiting.append(definitions[part])
            else:
                yield part


def symbols_in(form: Form, definitions: Mapping[str, Form]) -> list[str]:
    return [part for part in parts(form, definitions) if isinstance(part, str)]
