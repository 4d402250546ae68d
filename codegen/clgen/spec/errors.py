"""The error that all bad input raises, and helpers for its messages."""

import difflib
import reprlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class SpecError(ValueError):
    """A spec, file or argument is wrong. The message names the cause and, if it can, the fix."""


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxlist = self.maxtuple = 12
        self.maxstring = self.maxother = 80

    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if x.bit_length() <= 128 else f"a number of {x.bit_length()} bits"


def show(value: object) -> str:
    """A user's value, quoted and cut short enough for a message."""
    return _ShortRepr().repr(value)


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 kernel", "2 kernels"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def nearest(name: object, valid: Collection[str]) -> str | None:
    """The valid name that `name` is most likely a misspelling of, or short for."""
    if not isinstance(name, str):
        return None
    by_lower = {choice.lower(): choice for choice in valid}
    typed = name[:100].lower()
    matches = [choice for choice in by_lower if len(typed) > 2 and choice.startswith(typed)]
    if len(matches) != 1:
        matches = difflib.get_close_matches(typed, by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def unknown(what: str, name: object, valid: Collection[str]) -> SpecError:
    """The error for a name that is not among `valid`: it offers the nearest, or else the list."""
    if match := nearest(name, valid):
        return SpecError(f"unknown {what} {show(name)}; did you mean {match!r}?")
    choices = list(valid)
    listed = ", ".join(choices[:24]) + (", ..." if len(choices) > 24 else "")
    return SpecError(f"unknown {what} {show(name)}; choose from {listed}")


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put `where` before the message of any SpecError raised inside."""
    try:
        yield
    except SpecError as error:
        raise SpecError(f"{where}: {error}") from None
