"""Which existing files a command may replace: those of the kind it writes, and never an input."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from clgen.spec.errors import SpecError

_HEAD_BYTES = 256


class FileKind(NamedTuple):
    """Files that have all of `marks` in their first `within` bytes, or anywhere if that is -1."""

    description: str
    marks: tuple[bytes, ...]
    within: int = _HEAD_BYTES

    def matches(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(self.within)
        return all(mark in head for mark in self.marks)


def check_replaceable(path: Path, kind: FileKind, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path whose content would be lost. Links count as the file they lead to."""
    if not path.is_file():
        return
    if any(given.exists() and given.samefile(path) for given in inputs):
        raise SpecError(f"{path} is an input of this command, and would be replaced")
    if path.stat().st_size and not kind.matches(path):
        raise SpecError(
            f"{path} is not {kind.description}, and would be replaced; move it, or write elsewhere"
        )
