"""Runs jobs in worker processes, so that a driver's crash or hang costs only one case."""

import queue
import tempfile
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from clgen.harness.check.oclgrind import OclgrindWorker
from clgen.harness.check.result import Result

from .jobs import Job
from .process import Worker


class Outcome(NamedTuple):
    job: Job
    result: Result
    seconds: float


def run_jobs(
    jobs: Sequence[Job], *, workers: int, timeout: float, simulate: bool = False
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each job's position and outcome as it ends. `simulate` runs them under Oclgrind."""
    with tempfile.TemporaryDirectory(prefix="clgen-") as folder:
        kind = OclgrindWorker if simulate else Worker
        crew = [kind(Path(folder, str(number)), timeout) for number in range(workers)]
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
                worker.cancel()
            threads.shutdown()
            for worker in crew:
                worker.close()
