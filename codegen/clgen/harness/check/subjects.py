"""The things that `clgen validate` checks: cases in files, exported kernels and random graphs."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from clgen.emit import Artifact, generate
from clgen.export.transaction import is_unfinished
from clgen.harness.random.images import with_images
from clgen.harness.random.specs import random_spec
from clgen.manifest import Manifest, Values
from clgen.runtime.records import tuned
from clgen.schedule import Target
from clgen.spec import Case, Spec, SpecError, load_cases, parse_spec
from clgen.spec.files import is_manifest

_SYMBOLIC_SHARE = 0.2
_IMAGE_SHARE = 0.3
_ELEMENTS = 100_000
_SMALL_ELEMENTS = 6_000
_LARGEST_FILE = 64 << 20


@dataclass(frozen=True)
class Listed:
    """The spec or case at a position in a file, counted from 1."""

    path: Path
    number: int
    case: Case

    @property
    def name(self) -> str:
        return f"{self.path}:{self.number} {self.case.spec.name}"

    @property
    def arguments(self) -> list[str]:
        return [_argument(self.path), "--case", str(self.number)]

    @property
    def spec(self) -> Spec:
        return self.case.spec

    def artifact(self, target: Target, records: Path | None) -> Artifact:
        return generate(tuned(self.spec, target, records), target)


@dataclass(frozen=True)
class Drawn:
    """One graph of a random sweep. A `small` one suits a simulator."""

    seed: int
    number: int
    small: bool = False

    @property
    def name(self) -> str:
        return f"random:{self.number}"

    @property
    def arguments(self) -> list[str]:
        return ["--random", str(self.number), "--case", str(self.number)]

    @property
    def spec(self) -> Spec:
        rng = random.Random(f"{self.seed}:{self.number}")
        symbolic = rng.random() < _SYMBOLIC_SHARE
        limit = _SMALL_ELEMENTS if self.small else _ELEMENTS
        spec = random_spec(rng, views=True, symbolic=symbolic, max_elements=limit)
        return parse_spec(with_images(rng, spec) if rng.random() < _IMAGE_SHARE else spec)

    def artifact(self, target: Target, records: Path | None) -> Artifact:
        return generate(self.spec, target)


@dataclass(frozen=True)
class Exported:
    """A manifest and the source beside it, as they are on disk."""

    path: Path
    stored: Artifact

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def arguments(self) -> list[str]:
        return [_argument(self.path)]

    @property
    def spec(self) -> Spec:
        return parse_spec(self.stored.manifest.spec)

    def artifact(self, target: Target, records: Path | None) -> Artifact:
        return self.stored


Subject: TypeAlias = Listed | Drawn | Exported


def subjects_in(path: Path) -> Sequence[Subject]:
    """What a folder, a kernel's source, a manifest or a file of specs or cases holds."""
    if path.is_dir():
        if is_unfinished(path):
            raise SpecError(f"a build into {path} has not finished; if it was killed, run it again")
        sources = sorted(path.glob("*.cl"))
        manifests = {source.with_suffix(".json") for source in sources}
        manifests |= {file for file in path.glob("*.json") if _is_manifest(file)}
        if not manifests:
            raise SpecError(f"{path} holds no exported kernels; to check spec files, name them")
        return [_exported(manifest) for manifest in sorted(manifests)]
    if path.suffix == ".h":
        raise SpecError(f"{path}: the C self-test checks headers; name the .cl file or its folder")
    if path.suffix == ".cl" or _is_manifest(path):
        return [_exported(path.with_suffix(".json"))]
    return [Listed(path, number, case) for number, case in enumerate(load_cases(path), start=1)]


def _is_manifest(path: Path) -> bool:
    if path.suffix != ".json" or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        return False
    data, has_source = path.read_bytes(), path.with_suffix(".cl").exists()
    if not has_source and b'"build_options"' not in data:
        return False  # Parsing a large spec file here would delay its refusal.
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return has_source
    return is_manifest(document)


def _exported(path: Path) -> Exported:
    try:
        manifest = Manifest.from_dict(json.loads(path.read_bytes()))
        parse_spec(manifest.spec)
        if Path(manifest.source).name != manifest.source:
            raise SpecError("its source must be a file in the same folder")
        source = path.with_name(manifest.source).read_text("utf-8-sig", errors="replace")
        return Exported(path, Artifact(manifest.name, source, manifest, explanation=""))
    except SpecError as error:
        raise SpecError(f"{path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise SpecError(damaged(path, error)) from error


def example_values(artifact: Artifact) -> Values | None:
    """The symbol values with which a random graph was drawn."""
    values: Values | None = (artifact.manifest.meta or {}).get("values")
    return values


def damaged(path: Path, error: Exception) -> str:
    """The message for a manifest that does not have a manifest's structure."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return f"{path} is not a valid manifest: {cause}"


def _argument(path: Path) -> str:
    """The path in a form that no command takes for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
