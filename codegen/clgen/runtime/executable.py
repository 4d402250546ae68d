"""A kernel's source and manifest, built for a device and launched on raw buffers."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pyopencl as cl

from clgen.manifest import Call, Choice, Launch, Manifest, Scalar, Scratch, Tensor, resolve
from clgen.runtime import memory
from clgen.runtime.errors import DeviceError, driver_errors
from clgen.runtime.limits import device_misfit, kernel_misfit
from clgen.runtime.program import Program, build_program
from clgen.spec.errors import SpecError

Buffers = Sequence[memory.Buffer | None]
Events = Sequence[cl.Event] | None


class Executable:
    """Runs what a manifest describes. Safe to share between threads.

    A call that the device cannot take runs the manifest's portable fallback, unless it forces a
    variant. With `cache=False`, binaries are neither read from the disk cache nor written to it.
    """

    def __init__(
        self, source: str, manifest: Manifest, queue: cl.CommandQueue, *, cache: bool = True
    ) -> None:
        _check_extensions(manifest, queue.device)
        self.manifest = manifest
        self.queue = queue
        self._build = partial(build_program, queue, source, cached=cache)
        self._programs: dict[str, Program] = {}
        self._kernels: dict[tuple[str, str], _SharedKernel] = {}
        self._lock = threading.RLock()

        # A compiler may refuse a whole program for one kernel with too much local memory.
        self._fallback_only = any(
            each.local_bytes > queue.device.local_mem_size for each in manifest.launches
        )
        self._program("fallback" if self._fallback_only else None)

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
        with driver_errors(f"prepare {self.manifest.name}"):
            return _PreparedCall(self.queue, self._program(call.variant), call, buffers, wait_for)

    def bind(
        self, values: Mapping[str, object] | None = None, variant: Choice | None = None
    ) -> "BoundCall":
        """All of a call that does not depend on its buffers. `.call.variant` says what runs."""
        call = resolve(self.manifest, values, variant)
        reason = self.misfit(call)
        if reason and variant is None:
            call = resolve(self.manifest, values, "fallback")
            reason = self.misfit(call)
        if reason:
            raise DeviceError(
                f"{self.queue.device.name.strip()} cannot run {self.manifest.name}: {reason}. "
                "Generate it for this device, with the target auto."
            )
        return BoundCall(call, [self._kernel(call.variant, each.kernel) for each in call.launches])

    def misfit(self, call: Call) -> str | None:
        """Why the device cannot run the call's launches, or None if it can."""
        device = self.queue.device
        for launch in call.launches:
            if reason := device_misfit(launch, device):
                return reason
            if self._fallback_only and call.variant != "fallback":
                return "another of its variants needs more local memory than the device has"
            kernel = self._kernel(call.variant, launch.kernel)
            if reason := kernel_misfit(launch, kernel.handle, device):
                return reason
        return None

    def _options(self, variant: Choice | None) -> str:
        return (self.manifest.fallback if variant == "fallback" else self.manifest).build_options

    def _program(self, variant: Choice | None) -> Program:
        options = self._options(variant)
        with self._lock:
            if options not in self._programs:
                self._programs[options] = self._build(options)
            return self._programs[options]

    def _kernel(self, variant: Choice | None, name: str) -> "_SharedKernel":
        key = self._options(variant), name
        with self._lock:
            if key not in self._kernels:
                with driver_errors(f"create the kernel {name}"):
                    self._kernels[key] = _SharedKernel(cl.Kernel(self._program(variant), name))
            return self._kernels[key]

    def _buffers(
        self, call: Call, inputs: Buffers, outputs: Buffers, scratch: Buffers | None
    ) -> Buffers:
        if scratch is None:
            scratch = [memory.allocate(self.queue, each.bytes) for each in call.scratch]
        _check_buffers("input", call.inputs, inputs)
        _check_buffers("output", call.outputs, outputs)
        _check_buffers("scratch", call.scratch, scratch)
        return [*inputs, *outputs, *scratch]


class _SharedKernel:
    """An OpenCL kernel object. It holds its arguments, so one thread at a time may use it."""

    def __init__(self, handle: cl.Kernel) -> None:
        self.handle = handle
        self.lock = threading.Lock()
        self.scalars: object = None  # The list of scalar arguments that is set now.


class BoundCall:
    """The launches for one set of values, ready for any buffers."""

    def __init__(self, call: Call, kernels: Sequence[_SharedKernel]) -> None:
        self.call = call
        slots = _slots(call)
        self._steps = [
            (kernel, launch, _scalar_arguments(launch), _buffer_arguments(launch, slots))
            for kernel, launch in zip(kernels, call.launches, strict=True)
        ]

    def enqueue(
        self, queue: cl.CommandQueue, buffers: Buffers, wait_for: Events
    ) -> cl.Event | None:
        """Launch on the inputs', outputs' and scratch buffers, in that order, unchecked."""
        event = None
        for kernel, launch, scalars, buffer_slots in self._steps:
            handle = kernel.handle
            try:
                with kernel.lock:
                    if kernel.scalars is not scalars:
                        kernel.scalars = None
                        for position, packed in scalars:
                            handle.set_arg(position, packed)
                        kernel.scalars = scalars
                    for position, slot in buffer_slots:
                        handle.set_arg(position, buffers[slot])
                    event = cl.enqueue_nd_range_kernel(
                        queue, handle, launch.global_size, launch.local_size, None, wait_for
                    )
            except cl.Error as error:  # Not `driver_errors`, which costs a microsecond or two.
                raise _launch_failure(launch, error) from error
            wait_for = [event]  # The queue may be out of order.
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
                kernel.set_arg(position, buffers[slot])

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


def _check_extensions(manifest: Manifest, device: cl.Device) -> None:
    if missing := set(manifest.extensions) - set(device.extensions.split()):
        raise DeviceError(
            f"{manifest.name} needs {', '.join(sorted(missing))}, "
            f"which {device.name.strip()} does not have"
        )


def _check_buffers(role: str, needs: Sequence[Tensor | Scratch], buffers: Buffers) -> None:
    if len(buffers) != len(needs):
        raise SpecError(f"expected {len(needs)} {role} buffers, got {len(buffers)}")
    for need, buffer in zip(needs, buffers, strict=True):
        size = 0 if buffer is None else buffer.size
        if size < need.bytes:
            raise SpecError(
                f"{role} {need.name!r} needs a buffer of {need.bytes:,} bytes, got {size:,}"
            )
