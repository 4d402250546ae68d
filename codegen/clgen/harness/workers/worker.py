"""The worker process: jobs in on standard input, results out on standard output."""

import os
import pickle
import queue
import sys
import threading
from typing import BinaryIO

from .jobs import Job


def _receive(stream: BinaryIO, jobs: "queue.SimpleQueue[Job]") -> None:
    """Take jobs until the parent goes away, then end the process, even in mid-kernel."""
    try:
        while True:
            jobs.put(pickle.load(stream))
    finally:
        os._exit(0)


def main() -> None:
    # Drivers and kernels print to standard output, so results get a descriptor of their own.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(sys.stdin.buffer, jobs), daemon=True).start()
    results.write(b"\n")
    results.flush()
    while True:
        pickle.dump(jobs.get().run(), results)
        results.flush()


if __name__ == "__main__":
    main()
