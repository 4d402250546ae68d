"""Puts one workload on a device, so that its kernels can be checked and timed."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clgen.emit import Artifact
from clgen.runtime import Call, Device, Executable, memory, queue_for, resolve
from clgen.spec import SpecError, symbol_kinds

from .capacity import check_capacity
from .compare import against_reference, converts
from .data import Bytes, view
from .describe import describe
from .pools import DevicePool, content_for
from .result import WrongResult
from .sampling import against_sample
from .timing import ROUNDS, Action, time_rounds
from .workloads import Workload

_POISON = 0xA5
# Results with up to this many elements are always compared in full.
_SMALL_ELEMENTS = 1 << 20


class Checked(NamedTuple):
    """A kernel that gave the right result on a stage."""

    enqueue: Action
    call: Call


class Stage:
    """The buffers of one workload. `artifact` is any of its kernels: all have the same tensors."""

    def __init__(
        self,
        workload: Workload,
        artifact: Artifact,
        device: Device,
        pool: DevicePool,
        *,
        full_check: bool,
    ) -> None:
        self._workload = workload
        self._queue = queue_for(device)
        self._call = call = resolve(artifact.manifest, workload.values)
        written = sum(math.prod(tensor.shape) for tensor in call.outputs)
        if written == 0:
            raise SpecError("the result is empty, so there is nothing to time")
        check_capacity(call, device, guard=0)
        self._full_check = full_check or written <= _SMALL_ELEMENTS
        self._right_images: list[Bytes] | None = None

        numbers = converts(workload.spec)
        requests = [
            (content_for(tensor.dtype, numbers=numbers), number, tensor.bytes)
            for number, tensor in enumerate(call.inputs)
        ]
        self._inputs = [pool.input(*request) for request in requests]
        self._outputs = [pool.output(n, tensor.bytes) for n, tensor in enumerate(call.outputs)]
        pairs = zip(requests, call.inputs, strict=True)
        self._arrays = [view(pool.host.take(*request), tensor) for request, tensor in pairs]

    def check(self, artifact: Artifact) -> Checked:
        """Run a kernel once on poisoned outputs. Raises WrongResult unless the result is right."""
        executable = Executable(artifact.source, artifact.manifest, self._queue)
        values = self._workload.values
        enqueue = executable.prepare(self._inputs, self._outputs, values)
        outputs = list(zip(self._outputs, self._call.outputs, strict=True))
        for buffer, tensor in outputs:
            memory.fill(self._queue, buffer, _POISON, tensor.bytes)
        enqueue()
        self._compare([memory.download(self._queue, buffer, y.bytes) for buffer, y in outputs])
        return Checked(enqueue, executable.bind(values).call)

    def time(self, kernel: Checked, rounds: int = ROUNDS) -> list[float]:
        """The seconds per call in each round."""
        return time_rounds(kernel.enqueue, partial(memory.finish, self._queue), rounds)

    def _compare(self, images: Sequence[Bytes]) -> None:
        if self._right_images and all(map(np.array_equal, images, self._right_images)):
            return
        spec = self._workload.spec
        values = {name: self._workload.values[name] for name in symbol_kinds(spec)}
        outputs = list(map(view, images, self._call.outputs))
        compare = against_reference if self._full_check else against_sample
        if mismatch := compare(spec, values, self._arrays, outputs):
            note = "" if self._full_check else "in a sample, "
            raise WrongResult(note + describe(mismatch, spec, values, self._call, _POISON))
        if self._full_check:
            self._right_images = list(images)
