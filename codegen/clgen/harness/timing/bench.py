"""Times kernels against a plain copy of the same bytes, after checking their results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from clgen.harness.check.result import Status, WrongResult
from clgen.harness.timing.builder import Builder, Built
from clgen.runtime import DeviceError, queue_for
from clgen.runtime.records import find_records, tuned
from clgen.schedule import NAIVE
from clgen.spec import Spec, SpecError

from .c_host import Library, build_library
from .clock import ROUNDS
from .copy_speed import PlainCopy
from .pools import DevicePool
from .stage import Checked, Stage
from .workloads import Workload

Kind = Literal["default", "c", "tuned", "baseline"]
"""The kind `c` is the default kernel, launched by its C header."""
Kernels = dict[Kind, Built | Library]

_BASELINE_ROUNDS = 2
_TURNS = 9


class Timing(NamedTuple):
    """One kernel's time per call, its fraction of copy speed, and the family of each launch."""

    seconds: float
    fraction: float
    families: list[str]
    portable: str | None
    """Why the portable kernel ran, if it did."""


class Failure(NamedTuple):
    status: Status
    message: str

    @classmethod
    def of(cls, error: SpecError | DeviceError | WrongResult) -> "Failure":
        if isinstance(error, WrongResult):
            return cls("wrong", str(error))
        return cls("refused" if isinstance(error, SpecError) else "driver", str(error))


@dataclass
class Measurement:
    """The outcome of one case. Each kind of kernel has either a timing or a failure."""

    name: str
    moved_bytes: int | None = None
    copy_seconds: float | None = None
    timings: dict[Kind, Timing] = field(default_factory=dict)
    failures: dict[Kind, Failure] = field(default_factory=dict)


class Summary(NamedTuple):
    geometric_mean: float
    worst: float
    worst_case: str
    cases: int
    portable: int


class Benchmark:
    """Measures workloads on the builder's device."""

    def __init__(
        self,
        builder: Builder,
        kinds: Sequence[Kind] = ("default", "baseline"),
        *,
        full_check: bool = False,
        small: bool = False,
        records: Path | None = None,
    ) -> None:
        self._records = find_records(records)
        self._builder = builder
        self._kinds = kinds
        self._full_check = full_check
        self._is_small = small
        self._libraries = TemporaryDirectory(prefix="clgen-")
        self._pool = DevicePool(queue_for(builder.device))
        self.copy = PlainCopy(builder.device, self._pool, kernel_only=small)

    def run(
        self, workloads: Sequence[Workload], kinds: Sequence[Kind] = ()
    ) -> Iterator[Measurement]:
        """Measure each workload in turn. Nothing is being built while anything is timed."""
        # With several workers, building everything first keeps them all busy.
        batch = max(len(workloads), 1) if self._builder.workers > 1 else 1
        for start in range(0, len(workloads), batch):
            some = workloads[start : start + batch]
            for workload, kernels in zip(some, self.build(some, kinds), strict=True):
                yield self.measure(workload, kernels)

    def build(self, workloads: Sequence[Workload], kinds: Sequence[Kind] = ()) -> list[Kernels]:
        """Each workload's kernels of the given kinds; by default, of the benchmark's."""
        header = partial(
            build_library, target=self._builder.target, parent=Path(self._libraries.name)
        )
        cases: list[Kernels] = [{} for _ in workloads]
        for kind in kinds or self._kinds:
            wanted = [(n, s) for n, each in enumerate(workloads) if (s := self._spec(each, kind))]
            specs = [spec for _, spec in wanted]
            built = self._builder.each(header, specs) if kind == "c" else self._builder.build(specs)
            for (number, _), kernel in zip(wanted, built, strict=True):
                cases[number][kind] = kernel
        return cases

    def measure(self, workload: Workload, kernels: Kernels) -> Measurement:
        result = Measurement(workload.spec.name)
        device, stage = self._builder.device, None
        for kind, kernel in kernels.items():
            try:
                if isinstance(kernel, Exception):
                    raise kernel
                if stage is None:
                    first = kernel.artifact if isinstance(kernel, Library) else kernel
                    stage = Stage(workload, first, device, self._pool, full_check=self._full_check)
                checked = stage.check(kernel)
                moved = result.moved_bytes = result.moved_bytes or workload.moved_bytes
                if self._is_small:
                    copy, seconds = self._in_turns(stage, checked, moved)
                else:
                    copy = result.copy_seconds or self.copy.seconds(moved, checked.call)
                    rounds = _BASELINE_ROUNDS if kind == "baseline" else ROUNDS
                    seconds = min(stage.time(checked, rounds))
                result.copy_seconds = result.copy_seconds or copy
            except (SpecError, DeviceError, WrongResult) as error:
                result.failures[kind] = Failure.of(error)
                if kind == "default":
                    return result
            else:
                timing = Timing(seconds, copy / seconds, checked.families, checked.portable)
                result.timings[kind] = timing
        if "tuned" in self._kinds and "tuned" not in kernels:
            result.timings["tuned"] = result.timings["default"]
        return result

    def _in_turns(self, stage: Stage, kernel: Checked, moved_bytes: int) -> tuple[float, float]:
        """The copy's and the kernel's time in the median turn: a launch's cost comes and goes."""
        copy = partial(self.copy.seconds, moved_bytes, kernel.call)
        turns = [(copy(), min(stage.time(kernel))) for _ in range(_TURNS)]
        return sorted(turns, key=lambda turn: turn[0] / turn[1])[_TURNS // 2]

    def _spec(self, workload: Workload, kind: Kind) -> Spec | None:
        """None for a tuned kernel to which no record applies."""
        if kind == "tuned":
            best = tuned(workload.spec, self._builder.target, self._records)
            return None if best is workload.spec else best
        return workload.spec.replace(schedule=NAIVE) if kind == "baseline" else workload.spec


def summarise(measurements: Sequence[Measurement], kind: Kind) -> Summary | None:
    """The geometric mean and the worst of the fractions, over the cases that have one."""
    found = [(m.timings[kind].fraction, m.name) for m in measurements if kind in m.timings]
    if not found:
        return None
    portable = sum(bool(m.timings[kind].portable) for m in measurements if kind in m.timings)
    mean = geometric_mean(fraction for fraction, _ in found)
    return Summary(mean, *min(found), len(found), portable)
