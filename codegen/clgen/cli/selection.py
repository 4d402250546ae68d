"""Reads the specs and the symbols' values that a command's arguments name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from clgen.spec import Spec, SpecError, load_specs, symbol_kinds
from clgen.spec.errors import show, unknown


def select_specs(files: Sequence[Path], only: Sequence[str] | None) -> list[tuple[Path, Spec]]:
    """The specs in the files that match one of the `--only` patterns, each with its file."""
    found = [(file, spec) for file in files for spec in load_specs(file)]
    for pattern in only or ():
        if not any(fnmatchcase(spec.name, pattern) for _, spec in found):
            raise SpecError(f"--only: {unknown('spec', pattern, [s.name for _, s in found])}")
    return [
        (file, spec)
        for file, spec in found
        if any(fnmatchcase(spec.name, pattern) for pattern in only or ["*"])
    ]


def symbol_values(settings: Sequence[str] | None, specs: Sequence[Spec]) -> dict[str, int | float]:
    """The values that `--set` gives, each for a symbol of at least one of the specs."""
    kinds = {name: kind for spec in specs for name, kind in symbol_kinds(spec).items()}
    values: dict[str, int | float] = {}
    for setting in filter(str.strip, ",".join(settings or ()).split(",")):
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise SpecError(f"--set: {show(setting)} is not of the form name=value, as in n=8")
        if not kinds:
            raise SpecError(f"--set: there is no symbol {show(name)}, nor any other")
        if name not in kinds:
            raise SpecError(f"--set: {unknown('symbol', name, kinds)}")
        if name in values:
            raise SpecError(f"--set: {name} is given twice")
        try:
            values[name] = float(text) if kinds[name] == "float" else int(text)
        except ValueError:
            needed = "a number" if kinds[name] == "float" else "a whole number"
            raise SpecError(f"--set: {name} must be {needed}, not {show(text)}") from None
    return values
