"""Searches for the fastest schedule of a spec on a device, and keeps it in a records file."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from clgen.emit import Artifact
from clgen.harness.check.result import WrongResult
from clgen.harness.timing.builder import Builder, Built
from clgen.ops import lower
from clgen.runtime import DeviceError, queue_for
from clgen.runtime.records import recorded_schedule, save_record
from clgen.schedule import candidates
from clgen.spec import Schedule, SpecError

from .bench import Failure
from .copy_speed import PlainCopy
from .pools import DevicePool
from .stage import Checked, Stage
from .workloads import Workload

# Even on a quiet device, a smaller gain does not repeat from one run to the next.
LEAST_GAIN = 0.02
_QUICK_ROUNDS = 3
_DUELS = 2


@dataclass
class Search:
    """The state of one spec's search. `best` is None while the default schedule leads."""

    name: str
    candidates: int
    copy_seconds: float
    default_seconds: float
    best_seconds: float
    best: Schedule | None = None
    removed: Schedule | None = None
    """A recorded schedule that no longer beats the default."""
    tried: int = 0
    out_of_time: bool = False
    """Whether the budget ended the search, with candidates left."""
    failures: list[tuple[Schedule, Failure]] = field(default_factory=list)


def beats(challenger: Sequence[float], holder: Sequence[float]) -> bool:
    """Whether one kernel's rounds are faster than another's by more than the noise.

    Noise only ever adds time, so the challenger's typical round must beat the holder's best one.
    """
    return median(challenger) < min(holder) * (1 - LEAST_GAIN)


class Tuner:
    """Tunes workloads on the builder's device. Each new leader is saved as soon as it is found."""

    def __init__(self, builder: Builder, records: Path) -> None:
        self._builder = builder
        self._records = records
        self._pool = DevicePool(queue_for(builder.device))
        self._copy = PlainCopy(builder.device, self._pool)

    def tune(self, workload: Workload, budget: float, progress: Callable[[Search], None]) -> Search:
        """Try candidates until none is left or `budget` seconds have passed; one at the least."""
        deadline = time.monotonic() + budget
        spec, target = workload.spec, self._builder.target
        recorded = recorded_schedule(self._records, spec, target)
        schedules = [recorded] if recorded else []
        schedules += [each for each in candidates(lower(spec), target) if each != recorded]

        [default] = self._builder.build([spec])
        if isinstance(default, Exception):
            raise default
        stage = Stage(workload, default, self._builder.device, self._pool, full_check=True)
        leader = stage.check(default)
        seconds = min(stage.time(leader))
        copy_seconds = self._copy.seconds(workload.moved_bytes, stage.call)
        search = Search(spec.name, len(schedules), copy_seconds, seconds, seconds)
        progress(search)

        seen = {_code(default)}
        for schedule, built in self._built(workload, schedules):
            winner = None
            try:
                if isinstance(built, Exception):
                    raise built
                if _code(built) not in seen:
                    seen.add(_code(built))
                    kernel = stage.check(built)
                    winner = kernel if _takes_lead(stage, kernel, leader, search) else None
            except (SpecError, DeviceError, WrongResult) as error:
                search.failures.append((schedule, Failure.of(error)))
            if winner:
                self._save(workload, search, schedule)
                leader, search.best = winner, schedule
            elif schedule == recorded:
                self._save(workload, search, None)
                search.removed = recorded
            search.tried += 1
            progress(search)
            if time.monotonic() > deadline:
                search.out_of_time = search.tried < search.candidates
                break
        return search

    def _built(
        self, workload: Workload, schedules: list[Schedule]
    ) -> Iterator[tuple[Schedule, Built]]:
        """Build in batches, so that none is under way while a kernel is timed."""
        for start in range(0, len(schedules), self._builder.workers):
            batch = schedules[start : start + self._builder.workers]
            specs = [workload.spec.replace(schedule=schedule) for schedule in batch]
            yield from zip(batch, self._builder.build(specs), strict=True)

    def _save(self, workload: Workload, search: Search, schedule: Schedule | None) -> None:
        measured = {
            "device": str(self._builder.device),
            "default_microseconds": round(search.default_seconds * 1e6, 2),
            "tuned_microseconds": round(search.best_seconds * 1e6, 2),
            **({"values": workload.values} if workload.values else {}),
        }
        save_record(self._records, workload.spec, self._builder.target, schedule, measured)


def _takes_lead(stage: Stage, kernel: Checked, leader: Checked, search: Search) -> bool:
    """A kernel that looks faster is timed in turns with the leader, since load comes and goes."""
    if min(stage.time(kernel, _QUICK_ROUNDS)) >= search.best_seconds:
        return False
    holder, challenger = [search.best_seconds], []
    for _ in range(_DUELS):
        holder += stage.time(leader)
        challenger += stage.time(kernel)
    search.best_seconds = min(holder)
    if search.best is None:
        search.default_seconds = search.best_seconds
    if not beats(challenger, holder):
        return False
    search.best_seconds = min(challenger)
    return True


def _code(artifact: Artifact) -> str:
    """What runs. Many schedules come to the same kernels."""
    return repr([artifact.source, artifact.manifest.variants])
