"""Refuses a call that is too large to check, before anything is allocated."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from clgen.manifest import Call, Scratch, Tensor
from clgen.runtime import Device, DeviceError
from clgen.spec import SpecError

_ADVICE = "try a smaller shape (emit and build can skip the check with --no-validate)"
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_capacity(call: Call, device: Device, guard: int) -> None:
    """The call's buffers must fit the device, and their copies the host."""
    buffers: list[Tensor | Scratch] = [*call.inputs, *call.outputs, *call.scratch]
    for buffer in buffers:
        if buffer.bytes + 2 * guard > device.max_allocation:
            raise DeviceError(
                f"{buffer.name} is too large for {device.name}: it needs "
                f"{_size(buffer.bytes + 2 * guard)} with its guard bytes, and the device allows "
                f"{_size(device.max_allocation)} in one buffer; {_ADVICE}"
            )
    on_device = sum(buffer.bytes for buffer in buffers)
    if on_device > device.memory:
        raise DeviceError(
            f"the tensors are too large for {device.name}: they need {_size(on_device)}, and the "
            f"device has {_size(device.memory)}; {_ADVICE}"
        )

    inputs = sum(tensor.bytes for tensor in call.inputs)
    outputs = sum(tensor.bytes for tensor in call.outputs)
    on_host = inputs + max(2 * outputs, on_device if device.kind == "cpu" else 0)
    available = _available_memory()
    if on_host > available:
        raise SpecError(
            f"the tensors are too large for this host: checking them needs {_size(on_host)}, and "
            f"{_size(available)} is free; {_ADVICE}"
        )


def _available_memory() -> int:
    """The host's free memory, or what a container's limit or `ulimit -v` leaves this process."""
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
        with suppress(OSError, ValueError):  # No such file, or it says "max".
            room.append(int(_CONTAINER_LIMIT.read_text()) - used.rss)
    return max(min(room), 0)


def _size(count: int) -> str:
    return f"{count / (1 << 20):,.1f} MiB"
