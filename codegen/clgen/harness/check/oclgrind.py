"""Oclgrind, the simulator that sees stray accesses, races and uninitialised reads."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from clgen.ops import lower
from clgen.runtime.errors import DeviceError

from .jobs import Job, JobWorker
from .result import Result

_GAVE_UP = "OCLGRIND FATAL ERROR"  # a limit of the simulator, which says nothing of the kernel
# Its check for uninitialised values loses track of vectors of 64-bit elements that a call takes.
_FALSE_ALARM = re.compile(
    r"depends on uninitialized value.* call [^\n]*\(<\d+ x (i64|double)>", re.S
)
_FINDING_LINES = 14
_NOTE = "not checked for uninitialised values: Oclgrind cannot run that check here"


def require() -> None:
    if shutil.which("oclgrind") is None:
        raise DeviceError("--oclgrind needs the oclgrind program; on Debian: apt install oclgrind")


def _misread(job: Job, finding: str) -> bool:
    """The same check also loses track of what an image holds."""
    is_about_values = "ninitialized value" in finding
    return is_about_values and any(tensor.image for tensor in lower(job.subject.spec).inputs)


class OclgrindWorker(JobWorker):
    """A worker inside the simulator.

    Oclgrind 21.10's check for uninitialised values crashes or errs on some vector code. A job on
    which it does is therefore passed to a second worker, which makes all the other checks.
    """

    def __init__(self, output: Path, timeout: float, *, uninitialised: bool = True) -> None:
        super().__init__(output, timeout)
        self.log = output.with_name(f"{output.name}.log")
        self.second: OclgrindWorker | None = None
        if uninitialised:
            second_output = output.with_name(f"{output.name}.second")
            self.second = OclgrindWorker(second_output, timeout, uninitialised=False)

    def check(self, job: Job) -> Result:
        result = super().check(job)
        finding = self._finding()
        if finding:
            self.retire()  # One process reports only its first finding.
        failed = _GAVE_UP in finding or result.message.startswith("crashed")
        if self.second and (failed or _FALSE_ALARM.search(finding) or _misread(job, finding)):
            result = self.second.check(job)
            return replace(result, notes=(*result.notes, _NOTE))
        if _GAVE_UP in finding:
            return Result("driver", finding)
        return Result("wrong", f"{finding}\n{result.message}".strip()) if finding else result

    def cancel(self) -> None:
        super().cancel()
        if self.second:
            self.second.cancel()

    def close(self) -> None:
        super().close()
        if self.second:
            self.second.close()

    def _command(self) -> list[str]:
        # As much local memory as any target assumes; the workers supply the parallelism.
        options = ["--local-mem-size", "65536", "--num-threads", "1"]
        options += ["--data-races", "--max-errors", "1", "--log", str(self.log)]
        if self.second:
            # The optimiser emits instructions that this check cannot follow.
            options += ["--uninitialized", "--build-options", "-cl-opt-disable"]
        self.log.write_bytes(b"")
        return ["oclgrind", *options, *super()._command()]

    def _finding(self) -> str:
        """The start of the log, or "" if Oclgrind has found nothing."""
        lines = self.log.read_text(errors="replace").splitlines()
        lines = [line for line in lines if line.strip() and "suppressing further" not in line]
        return "Oclgrind: " + "\n".join(lines[:_FINDING_LINES]) if lines else ""
