"""Puts one workload on a device, so that its kernels can be checked and timed."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clgen.emit import Artifact
from clgen.harness.check.capacity import check_capacity
from clgen.harness.check.compare import Mismatch, against_reference, converts, describe
from clgen.harness.check.data import Array, Bytes, view
from clgen.harness.check.result import WrongResult
from clgen.harness.check.sampling import Readable, against_sample
from clgen.manifest import Call, Tensor, resolve
from clgen.reference import index_extents, numpy_dtype
from clgen.runtime import Device, Executable, memory, queue_for
from clgen.runtime.images import Staged, check_limits
from clgen.spec import SpecError, symbol_kinds

from .c_host import HeaderKernel, Library, OperatorKernel
from .clock import ROUNDS, Action, time_rounds
from .pools import DevicePool, content_for
from .workloads import Workload

_POISON = 0xA5
# Results with up to this many elements are always compared in full.
_SMALL_ELEMENTS = 1 << 20


class Checked(NamedTuple):
    """A kernel that gave the right result on a stage."""

    enqueue: Action
    call: Call
    portable: str | None
    """Why the portable kernel ran instead of `call`, if it did."""
    kernels: Sequence[str] = ()
    """The operator library's kernels, if those ran."""

    @property
    def families(self) -> list[str]:
        if self.kernels:
            return list(self.kernels)
        return ["portable"] if self.portable else [str(each.family) for each in self.call.launches]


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
        self._symbols = {name: workload.values[name] for name in symbol_kinds(workload.spec)}
        self._queue = queue_for(device)
        self._pool = pool
        self.call = call = resolve(artifact.manifest, workload.values)
        written = sum(math.prod(tensor.shape) for tensor in call.outputs)
        if written == 0:
            raise SpecError("the result is empty, so there is nothing to time")
        check_limits(device.handle, call)
        check_capacity(call, device, guard=0)
        self._full_check = full_check or written <= _SMALL_ELEMENTS
        self._right_images: list[Bytes] | None = None

        numbers = converts(workload.spec) or call.has_images  # An image may change a NaN.
        extents = index_extents(workload.spec, self._symbols)
        requests = [
            (content_for(x.dtype, numbers=numbers, below=extents.get(number)), number, x.bytes)
            for number, x in enumerate(call.inputs)
        ]
        self._inputs = [pool.input(*request) for request in requests]
        self._outputs = [pool.output(n, tensor.bytes) for n, tensor in enumerate(call.outputs)]
        updated = artifact.manifest.updated
        self._originals = {output: self._inputs[source] for output, source in updated.items()}
        self._sources = Staged(self._queue, call.inputs, self._inputs).send()
        self._targets = Staged(self._queue, call.outputs, self._outputs)
        for output, source in updated.items():
            self._sources.objects[source] = self._targets.objects[output]
        self._results = list(zip(self._outputs, call.outputs, strict=True))
        pairs = zip(requests, call.inputs, strict=True)
        self._arrays = [view(pool.host.take(*request), tensor) for request, tensor in pairs]

    def check(self, built: Artifact | Library) -> Checked:
        """Run a kernel once on poisoned outputs. Raises WrongResult unless the result is right."""
        values = self._workload.values
        artifact = built.artifact if isinstance(built, Library) else built
        call = resolve(artifact.manifest, values)
        if isinstance(built, Library):
            header = (OperatorKernel if built.call else HeaderKernel)(built, self._queue)
            header.bind([*self._sources.objects, *self._targets.objects], values)
            self._check(header)
            return Checked(header, call, header.portable, header.kernels)
        executable = Executable(artifact.source, artifact.manifest, self._queue)
        enqueue = executable.prepare(self._sources.objects, self._targets.objects, values)
        self._check(enqueue)
        return Checked(enqueue, call, executable.misfit(call))

    def time(self, kernel: Checked, rounds: int = ROUNDS) -> list[float]:
        """The seconds per call in each round."""
        return time_rounds(kernel.enqueue, partial(memory.finish, self._queue), rounds)

    def _check(self, enqueue: Action) -> None:
        for number, (buffer, tensor) in enumerate(self._results):
            if number in self._originals:
                memory.copy(self._queue, buffer, self._originals[number], tensor.bytes)
            else:
                memory.fill(self._queue, buffer, _POISON, tensor.bytes)
        self._targets.send()
        enqueue()
        self._targets.fetch()
        mismatch = self._compare_all() if self._full_check else self._compare_sample()
        if mismatch:
            note = "" if self._full_check else "in a sample, "
            words = describe(mismatch, self._workload.spec, self._symbols, self.call, _POISON)
            raise WrongResult(note + words)

    def _compare_all(self) -> Mismatch | None:
        """The reference is slow, so a result with the bytes of a right one skips it."""
        images = [memory.download(self._queue, buffer, y.bytes) for buffer, y in self._results]
        if self._right_images and all(map(np.array_equal, images, self._right_images)):
            return None
        outputs = list(map(view, images, self.call.outputs))
        mismatch = against_reference(self._workload.spec, self._symbols, self._arrays, outputs)
        if mismatch is None:
            self._right_images = images
        return mismatch

    def _compare_sample(self) -> Mismatch | None:
        outputs = [Readable(y.shape, partial(self._pick, buffer, y)) for buffer, y in self._results]
        return against_sample(self._workload.spec, self._symbols, self._arrays, outputs)

    def _pick(self, buffer: memory.Buffer | None, tensor: Tensor, indices: Array) -> Array:
        dtype = numpy_dtype(tensor.dtype)
        elements = tensor.offset + indices @ np.array(tensor.strides, np.int64)
        places = elements[:, None] * dtype.itemsize + np.arange(dtype.itemsize)
        return self._pool.pick(buffer, places).view(dtype)
