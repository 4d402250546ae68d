"""The kernels of a spec's candidate schedules, for a tuner that has no Python."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from clgen.emit import Artifact, generate
from clgen.export.candidates import Candidates
from clgen.export.header import fingerprint
from clgen.ops import lower
from clgen.runtime.records import recorded_schedule, stored_spec
from clgen.schedule import Target, candidates
from clgen.spec import Schedule, Spec, SpecError


def candidates_for(
    spec: Spec, built: Artifact, target: Target, records: Path, count: int
) -> Candidates:
    """The default, and up to `count` others that differ in their code, the recorded one first."""
    if count == 0 or spec.schedule is not None:
        return Candidates()
    recorded = recorded_schedule(records, spec, target)
    others = (each for each in candidates(lower(spec), target) if each != recorded)
    schedules = [None, *filter(None, [recorded]), *others]
    kernels = islice(_distinct(spec, built, target, schedules), count + 1)
    return Candidates(stored_spec(spec), list(kernels))


def _distinct(
    spec: Spec, built: Artifact, target: Target, schedules: list[Schedule | None]
) -> Iterator[Artifact]:
    seen = set()
    for number, schedule in enumerate(schedules):
        with suppress(SpecError):  # The planner may refuse a candidate.
            kernel = built
            if built.manifest.spec.get("schedule") != (schedule and schedule.to_dict()):
                name = f"candidate{number}_{fingerprint(spec.name)[2:10]}"
                kernel = generate(spec.replace(name=name, schedule=schedule), target)
            code = repr([kernel.source.partition("*/")[2], kernel.manifest.variants])
            code = code.replace(f"clgen_{kernel.name}", "")
            if code not in seen or kernel is built:
                seen.add(code)
                yield kernel
