"""Measure what a warm Python call on device arrays adds to the raw OpenCL enqueue.

Usage: python scripts/call_overhead.py

It runs on the default device, or on CLGEN_DEVICE. The raw enqueue is clEnqueueNDRangeKernel through
pyopencl, with the arguments already set. Only the host's time counts: each round is enqueued behind
a closed gate, so that a CPU device does not compete with the loop that is being timed.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

import clgen
from clgen.manifest import Manifest
from clgen.runtime import Executable, device_of

CALLS_PER_ROUND = 100
ROUNDS = 100
SHAPE = (1, 16, 16, 4)


def microseconds_per_call(queue: cl.CommandQueue, call: Callable[[], object]) -> float:
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    start = time.perf_counter()
    for _ in range(CALLS_PER_ROUND):
        call()
    elapsed = time.perf_counter() - start
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    return 1e6 * elapsed / CALLS_PER_ROUND


def measure(label: str, shape: list[int | str], values: dict[str, int]) -> None:
    spec: dict[str, Any] = {
        "inputs": [{"shape": shape, "dtype": "float32"}],
        "ops": [{"op": "transpose", "perm": [0, 3, 1, 2]}],
    }
    kernel = clgen.compile(spec)
    queue = kernel.queue
    data = np.random.default_rng(0).random(SHAPE, np.float32)
    x = cl_array.to_device(queue, data)
    y = kernel(x)
    np.testing.assert_array_equal(y.get(), data.transpose(0, 3, 1, 2))
    executable = Executable(kernel.source, Manifest.from_dict(kernel.manifest), queue)
    raw = executable.prepare([x.base_data], [y.base_data], values)

    rounds = [
        (microseconds_per_call(queue, raw), microseconds_per_call(queue, lambda: kernel(x, out=y)))
        for _ in range(ROUNDS)
    ]
    raw_time, call_time = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(
        f"{label:15} raw {raw_time:5.1f} µs   call {call_time:5.1f} µs   "
        f"added {call_time - raw_time:5.1f} µs   on {device_of(queue).name}"
    )


if __name__ == "__main__":
    measure("fixed shape", list(SHAPE), {})
    measure("run-time shape", list("nhwc"), dict(zip("nhwc", SHAPE, strict=True)))
