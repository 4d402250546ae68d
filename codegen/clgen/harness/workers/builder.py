"""Generates and builds many kernels ahead of timing them, on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import partial
from typing import Self, TypeAlias, TypeVar

from clgen.emit import Artifact, generate
from clgen.runtime import Device, DeviceError, Executable, Queue, list_devices, queue_for
from clgen.runtime.targets import target_of
from clgen.schedule import Target
from clgen.spec import Spec, SpecError

Built: TypeAlias = Artifact | SpecError | DeviceError
Item = TypeVar("Item")
Made = TypeVar("Made")

_MOST_WORKERS = 16
# A worker takes about as long to start as this many kernels take to build.
_WORTH_A_POOL = 8


class Builder:
    """Its workers leave the binaries in the disk cache, where `Executable` then finds them."""

    def __init__(self, device: Device, target: Target | None = None) -> None:
        self.device = device
        self.target = target or target_of(device)
        self.workers = min(max((os.cpu_count() or 1) - 1, 1), _MOST_WORKERS)
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def build(self, specs: Sequence[Spec]) -> list[Built]:
        """Each spec's kernel, or why there is none. Tuning records are not applied."""
        return self.each(partial(_build, target=self.target), specs)

    def each(
        self, make: Callable[[Queue, Item], Made], items: Sequence[Item]
    ) -> list[Made | SpecError | DeviceError]:
        """What `make` gives or raises for each item, on a queue of the device."""
        jobs = [partial(_attempt, make, item, self.device.index) for item in items]
        if self._pool is None:
            if self.workers == 1 or len(jobs) < min(_WORTH_A_POOL, self.workers):
                return [job() for job in jobs]
            # A forked child could not use the driver that this process has opened.
            self._pool = ProcessPoolExecutor(
                self.workers,
                multiprocessing.get_context("spawn"),
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_DFL),  # Ctrl-C ends them at once, quietly.
            )
        futures = [self._pool.submit(job) for job in jobs]
        return [self._result(future) for future in futures]

    def _result(self, future: Future[Made]) -> Made | DeviceError:
        try:
            return future.result()
        except BrokenExecutor:
            self._close()
            return DeviceError("the OpenCL compiler crashed on this kernel or one built beside it")

    def _close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def _attempt(
    make: Callable[[Queue, Item], Made], item: Item, device_index: int
) -> Made | SpecError | DeviceError:
    try:
        return make(queue_for(list_devices()[device_index]), item)
    except (SpecError, DeviceError) as error:
        return error


def _build(queue: Queue, spec: Spec, target: Target) -> Artifact:
    artifact = generate(spec, target)
    Executable(artifact.source, artifact.manifest, queue)
    return artifact
