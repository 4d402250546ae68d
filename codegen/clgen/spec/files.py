"""Spec and case files: JSON, JSON Lines and TOML."""

import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from clgen.spec.cases import Case
from clgen.spec.errors import SpecError, located, show
from clgen.spec.limits import MAX_FILE_BYTES, MAX_NESTING
from clgen.spec.model import Spec
from clgen.spec.scan import check_lists

_FORMATS = "clgen reads specs as JSON, JSON Lines or TOML (named *.toml), and not as YAML"
_BLANKS = re.compile(r"\s*")


def load_specs(path: str | os.PathLike[str]) -> list[Spec]:
    """Every spec in a file. Of a case or a manifest, only the spec is kept."""
    return [case.spec for case in load_cases(path)]


def load_cases(path: str | os.PathLike[str]) -> list[Case]:
    """Every case in a file. A plain spec gives a case without data."""
    file = Path(path)
    with located(str(file)):
        text = _read_text(file)
        is_toml = file.suffix.lower() == ".toml"
        try:
            check_lists(text, is_toml=is_toml)
            entries = _toml_entries(text) if is_toml else _json_entries(text)
            cases = [_read_entry(where, entry) for where, entry in entries]
        except RecursionError:
            raise SpecError(f"nesting is past the limit of {MAX_NESTING} levels") from None
        except SpecError as error:
            if file.suffix.lower() in (".yaml", ".yml") and _FORMATS not in str(error):
                raise SpecError(f"{error}; {_FORMATS}") from None
            raise
        if not cases:
            raise SpecError("the file holds no spec")
    return cases


def is_manifest(document: object) -> bool:
    """Whether parsed JSON is meant as a kernel's manifest, be it whole or not."""
    return isinstance(document, Mapping) and document.keys() >= {"format", "build_options"}


def _read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SpecError(f"cannot read the file: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise SpecError("the file is past the limit of 64 MiB; split it")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SpecError(f"line {line}: this is not UTF-8 text; save the file as UTF-8") from None


def _read_entry(where: str, entry: object) -> Case:
    with located(where):
        if isinstance(entry, Mapping) and "spec" in entry and "ops" not in entry:
            if is_manifest(entry):
                return Case(spec=Spec.from_dict(entry["spec"]))
            return Case.from_dict(entry)
        return Case(spec=Spec.from_dict(entry))


def _entries_of(document: object, where: str) -> Iterator[tuple[str, object]]:
    """A document is one entry, a list of them, or such a list under "specs"."""
    if isinstance(document, dict) and "specs" in document:
        if beside := [key for key in document if key not in ("specs", "$schema")]:
            raise SpecError(f"key {show(beside[0])} stands beside 'specs'; move it into a spec")
        document = document["specs"]
    if isinstance(document, list):
        for index, entry in enumerate(document):
            yield f"specs[{index}]", entry
    else:
        yield where, document


def _toml_entries(text: str) -> Iterator[tuple[str, object]]:
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        raise SpecError(f"not valid TOML: {error}") from None
    if document:
        yield from _entries_of(document, "spec")


def _json_entries(text: str) -> Iterator[tuple[str, object]]:
    """One JSON document or many in a row, which covers JSON Lines whatever the file's suffix."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
    line, start, end = 1, 0, 0
    while (following := _skip_blanks(text, end)) < len(text):
        line += text.count("\n", start, following)
        start = following
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise SpecError(_syntax_message(error, line)) from None
        except SpecError as error:
            raise SpecError(f"line {line}: {error}") from None
        except ValueError:
            raise SpecError(f"line {line}: a number is past the limit of 64 bits") from None
        yield from _entries_of(document, f"line {line}")


def _syntax_message(error: json.JSONDecodeError, first_line: int) -> str:
    """A missing bracket shows only on a later line, so name the line where the entry starts."""
    found = error.doc[error.pos : error.pos + 20].split("\n")[0]
    message = (
        f"line {error.lineno}, column {error.colno}: not valid JSON: "
        f"{error.msg.removesuffix(' at')} at {show(found) if found else 'the end of the line'}"
    )
    if not re.match(r'\s*(\{|\[\s*[{"0-9\]])', error.doc):
        return f"{message}; {_FORMATS}"
    if error.lineno > first_line:
        message += f" (in the entry that starts on line {first_line})"
    return message


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANKS.match(text, position)
    return blanks.end() if blanks else position


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise SpecError(f"key {show(key)} appears twice in one object; remove one")
    return data
