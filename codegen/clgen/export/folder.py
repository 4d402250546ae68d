"""Writes an output folder: each kernel's files, and the files that the kernels share."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clgen.emit import Artifact
from clgen.emit.json_text import readable_json
from clgen.manifest import Manifest
from clgen.spec import SpecError, load_specs, parse_spec
from clgen.spec.fields import read_name
from clgen.spec.files import is_manifest

from .answers import answers_file
from .candidates import Candidates, candidates_part
from .header import BANNER, fingerprint, kernel_header, render
from .ownership import FileKind, check_replaceable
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
_LIBRARY = ("clgen-ops.h", "clgen-ops.c", f"{_ANSWERS}/clgen-ops.inc")


_GENERATED = FileKind("a file that clgen wrote", (BANNER.encode(),))


class Changes(NamedTuple):
    """What a run does to a folder, besides writing its own kernels."""

    replaced: dict[str, str]
    """By a kernel's name, what differed in the one that it replaces: "spec" or "source"."""
    refreshed: list[Artifact]
    """Other kernels, whose header or answers were behind their source and manifest."""
    shared: list[str]
    """The shared files that change."""


def write_folder(
    artifacts: Sequence[Artifact],
    out: Path,
    *,
    unnamed: Collection[str] = (),
    vet: Callable[[list[Artifact]], None] = lambda refreshed: None,
    library: Mapping[str, str] | None = None,
    candidates: Mapping[str, Candidates] | None = None,
) -> Changes:
    """Add kernels to a folder, or replace those of the same names. Writes all or nothing.

    The kernels in `unnamed` have default names, and replace none of another spec. `vet` gets the
    other kernels whose headers would change, and raises to prevent the run. `library` holds
    the operator library's files, and `candidates` what the self-test may tune each kernel to.
    """
    check_names(artifact.name for artifact in artifacts)
    try:
        with exclusive(out):
            replaced = _replaced(out, artifacts, unnamed)
            kept = _kernels_in(out, {artifact.name for artifact in artifacts})
            files = _changed_files(out, artifacts, kept, library or {}, candidates or {})
            refreshed = [each for each in kept if files.keys() & set(_host_names(each))]
            vet(refreshed)
            replace_files(out, files)
    except OSError as error:
        where = error.filename2 or error.filename or out
        raise SpecError(f"cannot write to {out}: {error.strerror} ({where})") from error
    return Changes(replaced, refreshed, [name for name in _SHARED if name in files])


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


def _changed_files(
    out: Path,
    new: Sequence[Artifact],
    kept: Sequence[Artifact],
    library: Mapping[str, str],
    candidates: Mapping[str, Candidates],
) -> dict[str, bytes]:
    """The files to write. Those that are right already are left out, and keep their times."""
    names = sorted(kernel.name for kernel in [*kept, *new])
    check_names(names, f" in {out}")
    has_library = bool(library) or all(_GENERATED.matches(out / name) for name in _LIBRARY)
    texts = {name: render(name, names=names, has_library=has_library) for name in _SHARED}
    texts |= library
    ours = set()  # These have no banner, and may have been edited.
    # What a kept kernel's header and answers depend on, besides its own two files.
    common = fingerprint(
        render("clgen-support.h"), render("clgen-selftest.c", names=[], has_library=False)
    )
    for kernel in new:
        texts[f"{kernel.name}.json"] = readable_json(kernel.manifest.to_dict()) + "\n"
        texts[f"{kernel.name}.cl"] = kernel.source
        texts |= _host_files(kernel, common, candidates.get(kernel.name, Candidates()))
        if _holds_kernel(out / f"{kernel.name}.json"):
            ours |= {f"{kernel.name}.json", f"{kernel.name}.cl"}
    for kernel in kept:
        texts |= _refreshed(out, kernel, common)

    files = {}
    for name, text in texts.items():
        path = out / name
        if not path.exists() or path.read_bytes() != text.encode():
            if name not in ours:
                check_replaceable(path, _GENERATED)
            if path.is_symlink():
                raise SpecError(f"{path} is a symbolic link, and would be replaced; remove it")
            files[name] = text.encode()
    return files


def _replaced(out: Path, new: Sequence[Artifact], unnamed: Collection[str]) -> dict[str, str]:
    found = {}
    for kernel in new:
        path = out / f"{kernel.name}.json"
        content, source = _read_json(path), path.with_suffix(".cl")
        if not _is_manifest(content, path):
            continue
        if _has_spec(path, kernel):
            if source.is_file() and source.read_bytes() != kernel.source.encode():
                found[kernel.name] = "source"
        elif kernel.name in unnamed:
            raise SpecError(
                f"{path} is the kernel of another spec, and {kernel.name} is this one's default "
                'name too. Give it a name of its own, with --name or the spec\'s "name"; to '
                f"replace that kernel, name it {kernel.name}"
            )
        else:
            found[kernel.name] = "spec"
    return found


def _has_spec(path: Path, kernel: Artifact) -> bool:
    try:
        return load_specs(path)[0].same_kernel_as(parse_spec(kernel.manifest.spec))
    except SpecError:
        return False


def _holds_kernel(path: Path) -> bool:
    """Whether the path is a kernel's manifest, or its place if that is damaged or missing."""
    content = _read_json(path)
    if content is None:
        return _GENERATED.matches(path.with_suffix(".h"))
    return _is_manifest(content, path)


def _stamp(kernel: Artifact, common: str) -> str:
    return fingerprint(kernel.manifest.to_dict(), kernel.source, common)


def _host_names(kernel: Artifact) -> tuple[str, str]:
    return f"{kernel.name}.h", f"{_ANSWERS}/{kernel.name}.inc"


def _host_files(kernel: Artifact, common: str, candidates: Candidates) -> dict[str, str]:
    header, answers = _host_names(kernel)
    return {
        header: kernel_header(kernel.manifest, kernel.source),
        answers: answers_file(kernel.manifest, _stamp(kernel, common), candidates.timed)
        + "\n"
        + candidates_part(kernel, candidates),
    }


def _refreshed(out: Path, kernel: Artifact, common: str) -> dict[str, str]:
    """A kept kernel's header and answers, if an edit or another release has left them behind."""
    header, answers = _host_names(kernel)
    current = FileKind("current answers", (_stamp(kernel, common).encode(),))
    if current.matches(out / answers) and (out / header).exists():
        return {}
    try:
        return _host_files(kernel, common, Candidates())
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise _damaged(out / f"{kernel.name}.json", f"{type(error).__name__}: {error}") from error


def _kernels_in(out: Path, replaced: set[str]) -> list[Artifact]:
    """The folder's other kernels. JSON files that are not manifests are none of our business."""
    kernels = []
    for path in sorted(out.glob("*.json")):
        if path.stem in replaced or not path.is_file():
            continue
        content = _read_json(path)
        if not _is_manifest(content, path):
            if _GENERATED.matches(path.with_suffix(".h")):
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
        kernels.append(Artifact(path.stem, source, manifest, explanation=""))
    return kernels


def _is_manifest(content: Any, path: Path) -> bool:
    return is_manifest(content) and content.get("name") == path.stem


def _read_json(path: Path) -> Any:
    """None if the file is missing or is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None


def _damaged(path: Path, reason: str) -> SpecError:
    return SpecError(f"cannot use {path} ({reason}); generate that kernel again, or remove it")
