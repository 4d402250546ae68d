"""The parent's side of a worker process."""

import contextlib
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from clgen.harness.check.result import Result

from .jobs import Job

_LOG_LINES = 12


class Worker:
    """A process that runs jobs one after another. Its output goes to the file `output`.

    It is replaced after a job fails, since a wrong kernel may have damaged the process's heap or
    the driver's context.
    """

    def __init__(self, output: Path, timeout: float) -> None:
        self.output = output
        self.timeout = timeout
        self.process: subprocess.Popen[bytes] | None = None
        self.cancelled = False

    def run(self, job: Job) -> Result:
        result = self._exchange(self.process or self._start(), job)
        if result.status not in ("passed", "refused"):
            self._retire()
        return result

    def cancel(self) -> None:
        """From any thread: end the job that is running, and any that follows."""
        self.cancelled = True
        if process := self.process:
            process.kill()

    def close(self) -> None:
        self._retire()

    def _command(self) -> list[str]:
        return [sys.executable, "-P", "-m", "clgen.harness.workers.worker"]

    def _retire(self) -> None:
        if process := self.process:
            self.process = None
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        with self.output.open("wb") as output:
            process = self.process = subprocess.Popen(
                self._command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output
            )
        if self.cancelled:
            process.kill()
        assert process.stdout
        process.stdout.read(1)  # It is ready: its imports do not count against the timeout.
        return process

    def _exchange(self, process: "subprocess.Popen[bytes]", job: Job) -> Result:
        assert process.stdin and process.stdout
        logged = self.output.stat().st_size
        deadline = time.monotonic() + self.timeout
        watchdog = threading.Timer(self.timeout, process.kill)
        watchdog.start()
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            result: Result = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            process.wait()
            return self._death(process.returncode, time.monotonic() >= deadline, logged)
        finally:
            watchdog.cancel()
        if time.monotonic() >= deadline:
            self._retire()  # The watchdog may have struck just after the answer.
        return result

    def _death(self, status: int, late: bool, logged: int) -> Result:
        if late:
            cause = f"hung: no answer in {self.timeout:g} s (if it is only slow, raise --timeout)"
        elif sys.platform != "win32" and status == -signal.SIGKILL:
            cause = "killed: the host may have run out of memory"
        elif status < 0:
            cause = f"crashed: {signal.strsignal(-status)}"
        else:
            cause = f"crashed: exit status {status}"
        last_words = self.output.read_bytes()[logged:].decode(errors="replace").splitlines()
        return Result("driver", "\n".join([cause, *last_words[-_LOG_LINES:]]))
