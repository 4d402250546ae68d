"""Oclgrind, the simulator that sees stray accesses, races and uninitialised reads."""

import shutil
from dataclasses import replace
from pathlib import Path

from clgen.harness.workers.jobs import Job
from clgen.harness.workers.process import Worker
from clgen.runtime.errors import DeviceError

from .result import Result

_GAVE_UP = "OCLGRIND FATAL ERROR"  # a limit of the simulator, which says nothing of the kernel
_FINDING_LINES = 14
_NOTE = "not checked for uninitialised values: Oclgrind cannot run that check here"


def require() -> None:
    if shutil.which("oclgrind") is None:
        raise DeviceError("--oclgrind needs the oclgrind program; on Debian: apt install oclgrind")


class OclgrindWorker(Worker):
    """A worker inside the simulator.

    Oclgrind 21.10's check for uninitialised values crashes on some vector code. A job on which
    the simulator fails is therefore passed to a second worker, which makes all the other checks.
    """

    def __init__(self, output: Path, timeout: float, *, uninitialised: bool = True) -> None:
        super().__init__(output, timeout)
        self.log = output.with_name(f"{output.name}.log")
        self.second: OclgrindWorker | None = None
        if uninitialised:
            second_output = output.with_name(f"{output.name}.second")
            self.second = OclgrindWorker(second_output, timeout, uninitialised=False)

    def run(self, job: Job) -> Result:
        result = super().run(job)
        finding = self._finding()
        if finding:
            self._retire()  # One process reports only its first finding.
        if self.second and (_GAVE_UP in finding or result.message.startswith("crashed")):
            result = self.second.run(job)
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
