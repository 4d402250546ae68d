"""Writes an output folder: each kernel's files, and the files that the kernels share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clgen.emit import Artifact
from clgen.emit.json_text import readable_json
from clgen.manifest import Manifest
from clgen.spec.errors import SpecError
from clgen.spec.fields import read_name
from clgen.spec.files import is_manifest

from .answers import answers_file
from .header import BANNER, fingerprint, kernel_header, render
from .transaction import exclusive, replace_files

_ANSWERS = "clgen-answers"

# No kernel's file can have one of these names, since a kernel's name has no hyphen.
_SHARED = (
    "clgen-support.h",
    "clgen-acl.h",
    "clgen-acl.hpp",
    "clgen-selftest.c",
    "clgen-kernels.cmake",
    "CMakeLists.txt",
)


class _Kernel(NamedTuple):
    name: str
    manifest: Manifest
    source: str


def write_folder(artifacts: Sequence[Artifact], out: Path) -> list[Path]:
    """Add kernels to a folder, or replace those of the same names. Writes all or nothing.

    Returns the paths of the kernels' files and the shared ones.
    """
    check_names(artifact.name for artifact in artifacts)
    new = [_Kernel(artifact.name, artifact.manifest, artifact.source) for artifact in artifacts]
    files = {}
    for kernel in new:
        files[f"{kernel.name}.cl"] = kernel.source
        files[f"{kernel.name}.json"] = readable_json(kernel.manifest.to_dict()) + "\n"

    try:
        with exclusive(out):
            _check_ownership(out, [kernel.name for kernel in new])
            kept = _kernels_in(out, {kernel.name for kernel in new})
            names = sorted(kernel.name for kernel in [*kept, *new])
            check_names(names, f" in {out}")
            files |= {name: render(name, names=names) for name in _SHARED}

            # What a kept kernel's header and answers depend on, besides its own two files.
            common = fingerprint(render("clgen-support.h"), render("clgen-selftest.c", names=[]))
            for kernel in new:
                files |= _host_files(kernel, common)
            for kernel in kept:
                files |= _refreshed(out, kernel, common)
            replace_files(out, {name: text.encode() for name, text in files.items()})
    except OSError as error:
        where = error.filename2 or error.filename or out
        raise SpecError(f"cannot write to {out}: {error.strerror} ({where})") from error
    return [out / name for name in files]


def check_names(names: Iterable[str], where: str = "") -> None:
    """Refuse names whose files would be the same ones on any common file system."""
    seen: dict[str, str] = {}
    for name in map(read_name, names):
        other = seen.get(name.lower())
        if other == name:
            raise SpecError(f"two kernels are named {name!r}; give each spec its own name")
        if other:
            raise SpecError(
                f"the kernels {other!r} and {name!r}{where} would differ only in letter case, "
                "which some file systems ignore; rename or remove one"
            )
        seen[name.lower()] = name


def _stamp(kernel: _Kernel, common: str) -> str:
    return fingerprint(kernel.manifest.to_dict(), kernel.source, common)


def _host_files(kernel: _Kernel, common: str) -> dict[str, str]:
    return {
        f"{kernel.name}.h": kernel_header(kernel.manifest, kernel.source),
        f"{_ANSWERS}/{kernel.name}.inc": answers_file(kernel.manifest, _stamp(kernel, common)),
    }


def _refreshed(out: Path, kernel: _Kernel, common: str) -> dict[str, str]:
    """A kept kernel's header and answers, if an edit or another release has left them behind."""
    current = _starts_with(out / _ANSWERS / f"{kernel.name}.inc", _stamp(kernel, common))
    if current and (out / f"{kernel.name}.h").exists():
        return {}
    try:
        return _host_files(kernel, common)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise _damaged(out / f"{kernel.name}.json", f"{type(error).__name__}: {error}") from error


def _kernels_in(out: Path, replaced: set[str]) -> list[_Kernel]:
    """The folder's other kernels. JSON files that are not manifests are none of our business."""
    kernels = []
    for path in sorted(out.glob("*.json")):
        if path.stem in replaced or not path.is_file():
            continue
        content = _read_json(path)
        if not _is_manifest(content, path):
            if _starts_with(path.with_suffix(".h"), BANNER):
                raise _damaged(path, "it is not the manifest of that kernel")
            continue
        try:
            manifest = Manifest.from_dict(content)
        except SpecError as error:
            raise SpecError(f"cannot use {path}: {error}") from error
        try:
            source = path.with_suffix(".cl").read_text(encoding="utf-8-sig")
        except (FileNotFoundError, UnicodeError) as error:
            raise _damaged(path, f"{path.stem}.cl is missing or is not UTF-8") from error
        kernels.append(_Kernel(path.stem, manifest, source))
    return kernels


def _check_ownership(out: Path, names: Sequence[str]) -> None:
    """Refuse to replace a file that clgen did not write, such as a project's CMakeLists.txt."""
    foreign = [name for name in _SHARED if not _starts_with(out / name, BANNER)]
    for name in names:
        path = out / f"{name}.json"
        content = _read_json(path)
        has_manifest = _is_manifest(content, path)
        has_header = _starts_with(out / f"{name}.h", BANNER)
        if not has_manifest and (content is not None or not has_header):
            foreign.append(f"{name}.json")
        if not has_manifest and not has_header:
            foreign += [f"{name}.cl", f"{name}.h"]
    for name in foreign:
        if (out / name).is_file() and (out / name).stat().st_size:
            raise SpecError(
                f"{out / name} was not written by clgen, and would be replaced; "
                "move it, or write to another folder"
            )


def _is_manifest(content: Any, path: Path) -> bool:
    return is_manifest(content) and content.get("name") == path.stem


def _read_json(path: Path) -> Any:
    """None if the file is missing or is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None


def _starts_with(path: Path, text: str) -> bool:
    """Whether the text is in the file's first few lines."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return text.encode() in file.read(256)


def _damaged(path: Path, reason: str) -> SpecError:
    return SpecError(f"cannot use {path} ({reason}); generate that kernel again, or remove it")
