"""The specs that the checks compile: the suites, and both libraries."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from roots import HERE

from clgen.emit import Artifact
from clgen.export.library.archive import trimmed
from clgen.export.library.kernels import kernels
from clgen.harness.timing.open_extents import open_extents
from clgen.harness.timing.storages import with_storage
from clgen.harness.timing.workloads import Workload
from clgen.runtime import artifact_for
from clgen.schedule import TARGETS
from clgen.spec import Spec, load_specs, parse_spec

_PROJECT = HERE.parents[1]


class Case(NamedTuple):
    group: str
    spec: Spec


def cases(patterns: Sequence[str], every: int = 1) -> list[Case]:
    """Of those whose `GROUP/NAME` matches a pattern, every so many."""
    found = [
        (group, spec)
        for group, spec in _all()
        if any(fnmatchcase(f"{group}/{spec.name}", pattern) for pattern in patterns)
    ]
    return [Case(group, _FORMS.get(group, lambda x: x)(spec)) for group, spec in found[::every]]


def has_library(chosen: Sequence[Case]) -> bool:
    return any(case.group == "operators" for case in chosen)


def artifacts(chosen: Sequence[Case], target: str) -> list[Artifact]:
    """With their default schedules, whatever tuning records lie about."""
    library = {kernel.name: kernel for kernel in kernels()}
    made = (artifact_for(case.spec, TARGETS[target], HERE / "no records") for case in chosen)
    return [
        trimmed(library[artifact.name], artifact) if case.group == "operators" else artifact
        for case, artifact in zip(chosen, made, strict=True)
    ]


def _with_extents(spec: Spec) -> Spec:
    return open_extents(spec)[0].replace(name=f"{spec.name}_extents")


def _in_images(spec: Spec) -> Spec:
    stored = with_storage(Workload(spec), "mnn-image", lambda _: (1 << 20, 1 << 20), 4)
    return stored.spec.replace(name=f"{spec.name}_images")


_FORMS: dict[str, Callable[[Spec], Spec]] = {"extents": _with_extents, "images": _in_images}
_ALSO = {"networks": ["extents"], "packed": ["extents", "images"]}


def _all() -> Iterator[Case]:
    for path in sorted(_PROJECT.glob("scripts/bench/*.jsonl")):
        specs = load_specs(path)
        for group in [path.stem, *_ALSO.get(path.stem, [])]:
            yield from (Case(group, spec) for spec in specs)
    for spec in load_specs(_PROJECT / "generated/library/specs.jsonl"):
        yield Case("library", spec)
    for kernel in kernels():
        yield Case("operators", parse_spec(kernel.spec | {"name": kernel.name}))
