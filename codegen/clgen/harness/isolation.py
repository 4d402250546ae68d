"""Runs jobs in worker processes, so that a driver's crash or hang costs only one case."""

import contextlib
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from clgen.harness import oclgrind
from clgen.harness.jobs import Job
from clgen.harness.result import Result

_LOG_LINES = 12


class Outcome(NamedTuple):
    job: Job
    result: Result
    seconds: float


def run_jobs(
    jobs: Sequence[Job], *, workers: int, timeout: float, simulate: bool = False
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each job's position and outcome as it ends. `simulate` runs them under Oclgrind."""
    with tempfile.TemporaryDirectory(prefix="clgen-") as folder:
        crew = [Worker(Path(folder, str(number)), timeout, simulate) for number in range(workers)]
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in crew:
            idle.put(worker)

        def run(job: Job) -> Outcome:
            worker = idle.get()
            start = time.perf_counter()
            try:
                return Outcome(job, worker.run(job), time.perf_counter() - start)
            finally:
                idle.put(worker)

        threads = ThreadPoolExecutor(workers)
        try:
            positions = {threads.submit(run, job): n for n, job in enumerate(jobs)}
            for future in as_completed(positions):
                yield positions[future], future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in crew:
                worker.kill()
            threads.shutdown()
            for worker in crew:
                worker.stop()


class Worker:
    """A process that runs jobs one after another. It is replaced after any job that fails.

    A wrong kernel may have damaged the process's heap or the driver's context, and Oclgrind
    reports only so many errors in one process.
    """

    def __init__(self, stem: Path, timeout: float, simulate: bool) -> None:
        self.timeout = timeout
        self.output = stem.with_suffix(".out")
        self.findings = stem.with_suffix(".log") if simulate else None
        self.process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job) -> Result:
        result = self._exchange(self.process or self._start(), job)
        if self.findings and (finding := oclgrind.first_finding(self.findings)):
            if oclgrind.GAVE_UP in finding:
                result = Result("driver", finding)
            else:
                result = Result("wrong", f"{finding}\n{result.message}".strip())
        if result.status not in ("passed", "refused"):
            self.stop()
        return result

    def kill(self) -> None:
        if process := self.process:
            process.kill()

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        wrapper = oclgrind.wrapper(self.findings) if self.findings else []
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, "-P", "-m", "clgen.harness.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
            )
        assert self.process.stdout
        self.process.stdout.read(1)  # It is ready: its imports do not count against the timeout.
        return self.process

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
            self.stop()  # The watchdog may have struck just after the answer.
        return result

    def _death(self, status: int, late: bool, logged: int) -> Result:
        if late:
            cause = f"hung: no answer in {self.timeout:g} s (if it is only slow, raise --timeout)"
        elif status < 0:
            cause = f"crashed: {signal.strsignal(-status)}"
        else:
            cause = f"crashed: exit status {status}"
        last_words = self.output.read_bytes()[logged:].decode(errors="replace").splitlines()
        return Result("driver", "\n".join([cause, *last_words[-_LOG_LINES:]]))
