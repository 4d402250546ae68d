"""Oclgrind, the simulator that sees stray accesses, races and uninitialised reads."""

import shutil
from pathlib import Path

from clgen.runtime.errors import DeviceError

DEVICE = "Oclgrind"
GAVE_UP = "OCLGRIND FATAL ERROR"  # a limit of the simulator, which says nothing of the kernel

_FINDING_LINES = 14


def require() -> None:
    if shutil.which("oclgrind") is None:
        raise DeviceError("--oclgrind needs the oclgrind program; on Debian: apt install oclgrind")


def wrapper(log: Path) -> list[str]:
    """The start of a command line that runs a program under Oclgrind, with findings in `log`."""
    log.write_bytes(b"")
    checks = ["--data-races", "--uninitialized", "--max-errors", "1"]
    # As much local memory as any target assumes; the workers supply the parallelism.
    limits = ["--local-mem-size", "65536", "--num-threads", "1"]
    # The optimiser emits instructions that the check for uninitialised values cannot follow.
    build = ["--build-options", "-cl-opt-disable"]
    return ["oclgrind", *checks, *limits, *build, "--log", str(log)]


def first_finding(log: Path) -> str:
    """The start of the log, or "" if Oclgrind has found nothing."""
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    lines = [line for line in lines if "suppressing further errors" not in line]
    return "Oclgrind: " + "\n".join(lines[:_FINDING_LINES]) if lines else ""
