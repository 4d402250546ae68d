"""A kernel's source and manifest, built for a device and launched on raw buffers."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from clgen.manifest import Call, Choice, Launch, Manifest, Scalar, Scope, Scratch, Tensor, resolve
from clgen.manifest.rules import NOT_TUNED, TOO_LARGE_FOR_INT32, builds_of, narrowed
from clgen.runtime import images, memory
from clgen.runtime.errors import DeviceError, driver_errors
from clgen.runtime.limits import REFUSALS, DeviceBuild, Fallbacks, lacks_int64
from clgen.runtime.opencl import Program, cl
from clgen.runtime.program import build_program
from clgen.spec.errors import SpecError

Buffers = Sequence[images.Memory]
Events = Sequence[cl.Event] | None

# For an empty tensor. Not every pyopencl takes None for a null pointer.
_NO_BUFFER = struct.pack("P", 0)


class Executable:
    """Runs what a manifest describes. Safe to share between threads.

    A call that the device cannot take runs the manifest's portable fallback, unless it forces a
    variant. With `cache=False`, binaries are neither read from the disk cache nor written to it.

    A failed build or a refused launch is an error, which checks and timings must not miss. A user's
    kernel passes `fallbacks`, and then these fall back too.
    """

    def __init__(
        self,
        source: str,
        manifest: Manifest,
        queue: cl.CommandQueue,
        *,
        cache: bool = True,
        fallbacks: Fallbacks | None = None,
    ) -> None:
        if any(tensor.image for tensor in manifest.tensors):
            images.check_support(queue.device, manifest.name)
        is_narrow = lacks_int64(queue.device)
        self.manifest = narrowed(manifest) if is_narrow else manifest
        self._portable_when = manifest.fallback.int32_when if is_narrow else 0
        self.queue = queue
        self.fallbacks = fallbacks
        self._compile = partial(build_program, queue, source, cached=cache)
        tuned, wide, narrow = builds_of(manifest)
        self._portable_build = narrow if is_narrow else wide
        self._tuned = DeviceBuild(tuned, queue.device, self._compile)
        # A compiler may refuse a whole program for one function that is past a limit.
        if self._tuned.failure and not (fallbacks or self._tuned.ruled_out):
            raise self._tuned.failure
        if self._tuned.failure or 0 < len(self._tuned.ruled_out) == len(tuned.functions):
            for name in self._portable_build.functions:
                self._require(self._portable.misfit(name))

    def enqueue(
        self,
        inputs: Buffers,
        outputs: Buffers,
        values: Mapping[str, object] | None = None,
        variant: Choice | None = None,
        wait_for: Events = None,
        scratch: Buffers | None = None,
    ) -> cl.Event | None:
        """Enqueue one call, and return its last event, or None if it launches nothing."""
        bound = self.bind(values, variant)
        buffers = self._buffers(bound.call, inputs, outputs, scratch)
        return bound.enqueue(self.queue, buffers, wait_for)

    def prepare(
        self,
        inputs: Buffers,
        outputs: Buffers,
        values: Mapping[str, object] | None = None,
        variant: Choice | None = None,
        wait_for: Events = None,
        scratch: Buffers | None = None,
    ) -> Callable[[], cl.Event | None]:
        """A function that enqueues this call at no cost beyond the driver's, for timing."""
        call = self.bind(values, variant).call
        buffers = self._buffers(call, inputs, outputs, scratch)
        if not call.launches:
            return lambda: None
        program = self.build_for(call).program
        with driver_errors(f"prepare {self.manifest.name}"):
            return _PreparedCall(self.queue, program, call, buffers, wait_for)

    def bind(
        self, values: Mapping[str, object] | None = None, variant: Choice | None = None
    ) -> "BoundCall":
        """All of a call that does not depend on its buffers. `.call.variant` says what runs."""
        if variant == "fallback":
            return self.bind_portable(values, None)
        call = resolve(self.manifest, values, variant)
        if call.variant == self.manifest.general:
            return self.bind_portable(values, NOT_TUNED if variant is None else None)
        reason = self.misfit(call)
        if reason and variant is None:
            return self.bind_portable(values, reason)
        self._require(reason)
        return BoundCall(self, call, values, None)

    def bind_portable(self, values: Mapping[str, Any] | None, reason: str | None) -> "BoundCall":
        call = resolve(self.manifest, values, "fallback")
        scope = Scope(values or {}, self.manifest.definitions)
        if self._portable_when and not scope.value(self._portable_when):
            self._require(TOO_LARGE_FOR_INT32)
        self._require(self.misfit(call))
        return BoundCall(self, call, values, reason)

    def misfit(self, call: Call) -> str | None:
        """Why the device cannot run the call's launches, or None if it can."""
        reasons = (self.build_for(call).misfit(launch.kernel) for launch in call.launches)
        return next(filter(None, reasons), None)

    def build_for(self, call: Call) -> DeviceBuild:
        is_portable = call.variant in ("fallback", self.manifest.general)
        return self._portable if is_portable else self._tuned

    @cached_property
    def _portable(self) -> DeviceBuild:
        build = DeviceBuild(self._portable_build, self.queue.device, self._compile)
        if build.failure:
            raise build.failure
        return build

    def _require(self, misfit: str | None) -> None:
        if misfit:
            device = self.queue.device.name.strip()
            raise DeviceError(f"{device} cannot run {self.manifest.name}: {misfit}")

    def _buffers(
        self, call: Call, inputs: Buffers, outputs: Buffers, scratch: Buffers | None
    ) -> Buffers:
        if scratch is None:
            scratch = [memory.allocate(self.queue, each.bytes) for each in call.scratch]
        _check_buffers("input", call.inputs, inputs)
        _check_buffers("output", call.outputs, outputs)
        _check_buffers("scratch", call.scratch, scratch)
        return [*inputs, *outputs, *scratch]


class BoundCall:
    """The launches for one set of values, ready for any buffers."""

    def __init__(
        self,
        executable: Executable,
        call: Call,
        values: Mapping[str, object] | None,
        reason: str | None,
    ) -> None:
        images.check_limits(executable.queue.device, call)
        self.call = call
        self._executable = executable
        self._values = values
        self._reason = reason
        self._portable: dict[str, BoundCall] = {}
        build, slots = executable.build_for(call), _slots(call)
        self._steps = [
            (build.function(x.kernel), x, _scalar_arguments(x), _buffer_arguments(x, slots))
            for x in call.launches
        ]

    def portable(self, reason: str) -> "BoundCall":
        """The same call in the portable form."""
        if self.call.variant == "fallback":
            return self
        if reason not in self._portable:
            self._portable[reason] = self._executable.bind_portable(self._values, reason)
        return self._portable[reason]

    def enqueue(
        self, queue: cl.CommandQueue, buffers: Buffers, wait_for: Events
    ) -> cl.Event | None:
        """Launch on the inputs', outputs' and scratch buffers, in that order, unchecked."""
        fallbacks = self._executable.fallbacks
        for function, _, _, _ in self._steps:
            if function.misfit:
                return self.portable(function.misfit).enqueue(queue, buffers, wait_for)
        event = None
        for function, launch, scalars, buffer_slots in self._steps:
            handle = function.handle
            try:
                with function.lock:
                    if function.scalars is not scalars:
                        function.scalars = None
                        for position, packed in scalars:
                            handle.set_arg(position, packed)
                        function.scalars = scalars
                    for position, slot in buffer_slots:
                        handle.set_arg(position, buffers[slot] or _NO_BUFFER)
                    event = cl.enqueue_nd_range_kernel(
                        queue, handle, launch.global_size, launch.local_size, None, wait_for
                    )
            except cl.Error as error:  # Not `driver_errors`, which costs a microsecond or two.
                failure = _launch_failure(launch, error)
                if not fallbacks or error.code not in REFUSALS or self.call.variant == "fallback":
                    raise failure from error
                function.misfit = str(failure)
                return self.enqueue(queue, buffers, wait_for)
            wait_for = [event]  # The queue may be out of order.
        if fallbacks and fallbacks.latest is not self._reason:
            fallbacks.note(self._executable.manifest.name, self._reason)
        return event


class _PreparedCall:
    """Launches with kernel objects of their own, whose arguments are set once."""

    def __init__(
        self, queue: cl.CommandQueue, program: Program, call: Call, buffers: Buffers, events: Events
    ) -> None:
        self._queue = queue
        self._events = events
        self._buffers = buffers  # A kernel object does not keep its arguments alive.
        self._steps = [(cl.Kernel(program, launch.kernel), launch) for launch in call.launches]
        slots = _slots(call)
        for kernel, launch in self._steps:
            for position, packed in _scalar_arguments(launch):
                kernel.set_arg(position, packed)
            for position, slot in _buffer_arguments(launch, slots):
                kernel.set_arg(position, buffers[slot] or _NO_BUFFER)

    def __call__(self) -> cl.Event | None:
        event, wait_for = None, self._events
        for kernel, launch in self._steps:
            try:
                event = cl.enqueue_nd_range_kernel(
                    self._queue, kernel, launch.global_size, launch.local_size, None, wait_for
                )
            except cl.Error as error:
                raise _launch_failure(launch, error) from error
            wait_for = [event]
        return event


def _slots(call: Call) -> dict[str, int]:
    """Where each buffer stands in the list of all of them."""
    entries: list[Tensor | Scratch] = [*call.inputs, *call.outputs, *call.scratch]
    return {entry.name: slot for slot, entry in enumerate(entries)}


def _scalar_arguments(launch: Launch) -> list[tuple[int, bytes]]:
    return [(at, arg.packed()) for at, arg in enumerate(launch.args) if isinstance(arg, Scalar)]


def _buffer_arguments(launch: Launch, slots: dict[str, int]) -> list[tuple[int, int]]:
    names = {at: arg for at, arg in enumerate(launch.args) if isinstance(arg, str)}
    if unknown := set(names.values()) - slots.keys():
        raise SpecError(f"the manifest passes {launch.kernel} an unknown buffer {min(unknown)!r}")
    return [(at, slots[name]) for at, name in names.items()]


def _launch_failure(launch: Launch, error: cl.Error) -> DeviceError:
    return DeviceError(f"the OpenCL driver could not launch {launch.kernel}: {error}")


def _check_buffers(role: str, needs: Sequence[Tensor | Scratch], buffers: Buffers) -> None:
    if len(buffers) != len(needs):
        raise SpecError(f"expected {len(needs)} {role} buffers, got {len(buffers)}")
    for need, buffer in zip(needs, buffers, strict=True):
        if isinstance(need, Tensor) and need.image_size:
            continue
        size = 0 if buffer is None else buffer.size
        if size < need.bytes:
            raise SpecError(
                f"{role} {need.name!r} needs a buffer of {need.bytes:,} bytes, got {size:,}"
            )
