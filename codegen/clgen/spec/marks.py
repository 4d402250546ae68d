"""Notes in a parameter's type, from which its symbols, its flag and its manual entry follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic.fields import FieldInfo

T = TypeVar("T")
# A "size" is never negative. An "element" is an int or a float, as its tensor's dtype is.
SymbolKind = Literal["size", "int", "float", "element"]


@dataclass(frozen=True)
class Symbolic:
    """The value may be a symbol of this kind."""

    kind: SymbolKind


@dataclass(frozen=True)
class Metavar:
    """The word that stands for the value in a command's help."""

    word: str


class Flag:
    """The names of the parameter's flag, if it is not named after the parameter."""

    def __init__(self, *names: str) -> None:
        self.names = names


def mark(field: FieldInfo, kind: type[T]) -> T | None:
    """The outermost note of this kind in a field's type."""
    return next((part for part in _parts(field) if isinstance(part, kind)), None)


def choices(field: FieldInfo) -> tuple[str, ...]:
    """The words that a field takes, if it takes only those."""
    return next((get_args(part) for part in _parts(field) if get_origin(part) is Literal), ())


def _parts(field: FieldInfo) -> Iterator[Any]:
    pending = [field.annotation, *field.metadata]
    while pending:
        yield (part := pending.pop())
        pending += get_args(part)
