"""The specs that the checks compile: the suites, and both libraries."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from roots import HERE

from clgen.emit import Artifact
from clgen.export.library.kernels import kernels
from clgen.harness.timing.open_extents import open_extents
from clgen.runtime import artifact_for
from clgen.schedule import TARGETS
from clgen.spec import Spec, load_specs, parse_spec

_PROJECT = HERE.parents[1]


class Case(NamedTuple):
    group: str
    spec: Spec


def cases(patterns: Sequence[str]) -> list[Case]:
    """Those whose `GROUP/NAME` matches a pattern."""
    return [x for x in _all() if any(fnmatchcase(f"{x.group}/{x.spec.name}", p) for p in patterns)]


def has_library(chosen: Sequence[Case]) -> bool:
    return any(case.group == "operators" for case in chosen)


def artifacts(chosen: Sequence[Case], target: str) -> list[Artifact]:
    """With their default schedules, whatever tuning records lie about."""
    return [artifact_for(case.spec, TARGETS[target], HERE / "no records") for case in chosen]


def _all() -> Iterator[Case]:
    for path in sorted(_PROJECT.glob("scripts/bench/*.jsonl")):
        for spec in load_specs(path):
            yield Case(path.stem, spec)
            if path.stem in ("networks", "packed"):
                yield Case("extents", open_extents(spec)[0].replace(name=f"{spec.name}_extents"))
    for spec in load_specs(_PROJECT / "generated/library/specs.jsonl"):
        yield Case("library", spec)
    for kernel in kernels():
        yield Case("operators", parse_spec(kernel.spec | {"name": kernel.name}))
