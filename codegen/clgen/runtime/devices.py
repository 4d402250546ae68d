"""Finding OpenCL devices and choosing one."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from clgen.runtime import pocl
from clgen.runtime.errors import (
    NO_DEVICE_ADVICE,
    DeviceError,
    NoDeviceError,
    check_process,
    driver_errors,
    watch_for_forks,
)
from clgen.runtime.opencl import cl

_SIMULATOR_WORDS = ("oclgrind", "simulator", "emulation", "emulator")
_INSTALL_ADVICE = (
    "Install your GPU's OpenCL driver, or PoCL for the CPU (Debian and Ubuntu: "
    f"apt install pocl-opencl-icd). {NO_DEVICE_ADVICE}"
)


@dataclass(frozen=True)
class Device:
    """An OpenCL device. Sizes are in bytes."""

    index: int
    handle: cl.Device = field(repr=False)

    @property
    def name(self) -> str:
        return self.handle.name.strip()

    @property
    def platform(self) -> str:
        name = self.handle.platform.name.strip()
        if name != pocl.PLATFORM_NAME:
            return name
        return f"{name} (built-in PoCL)" if pocl.is_built_in(self.handle) else f"{name} (PoCL)"

    @property
    def driver(self) -> str:
        return self.handle.driver_version.strip()

    @property
    def kind(self) -> Literal["gpu", "cpu", "other"]:
        if self.is_simulator:  # Oclgrind claims to be of every type.
            return "other"
        if self.handle.type & cl.device_type.GPU:
            return "gpu"
        return "cpu" if self.handle.type & cl.device_type.CPU else "other"

    @property
    def is_simulator(self) -> bool:
        names = f"{self.name} {self.handle.platform.name}".lower()
        return any(word in names for word in _SIMULATOR_WORDS)

    @property
    def max_allocation(self) -> int:
        return self.handle.max_mem_alloc_size

    @property
    def memory(self) -> int:
        return self.handle.global_mem_size

    def __str__(self) -> str:
        return f"{self.name} [{self.platform}, driver {self.driver}]"


def list_devices() -> list[Device]:
    """All devices, best first: GPUs, CPUs (a working built-in PoCL first), the rest, simulators."""
    check_process()
    watch_for_forks()
    with pocl.work_folder():
        handles = [handle for platform in _platforms() for handle in _devices_on(platform)]
    return [Device(index, handle) for index, handle in enumerate(sorted(handles, key=_rank))]


def select_device(choice: str | None = None) -> Device:
    """The device that `choice` or else CLGEN_DEVICE names, or else the default one."""
    choice = (choice or os.environ.get("CLGEN_DEVICE", "")).strip()
    devices = list_devices()
    if not choice:
        return _default(devices)
    if not devices:
        raise DeviceError(f"no OpenCL device was found. {_INSTALL_ADVICE}")
    matches = _matching(devices, choice)
    if not matches:
        raise DeviceError(f"no device matches {choice!r}. The devices are:\n{_listing(devices)}")
    if len(matches) > 1:
        raise DeviceError(
            f"the device {choice!r} is ambiguous. Give one of these indices:\n{_listing(matches)}"
        )
    return matches[0]


def device_of(queue: cl.CommandQueue) -> Device:
    """The device of a queue. Its index is -1 if it is not listed, as for a sub-device."""
    listed = (device for device in list_devices() if device.handle == queue.device)
    return next(listed, Device(-1, queue.device))


# Intel's CPU runtime voids a context that is released, even while a queue still uses it.
_queues: dict[cl.Device, tuple[cl.Context, cl.CommandQueue]] = {}
_queues_lock = threading.Lock()


def queue_for(device: Device) -> cl.CommandQueue:
    """The in-order queue that this process keeps for the device."""
    with driver_errors(f"open {device.name}"), _queues_lock:
        if device.handle not in _queues:
            context = cl.Context([device.handle])
            _queues[device.handle] = context, cl.CommandQueue(context)
        return _queues[device.handle][1]


def _platforms() -> list[cl.Platform]:
    """Each platform once, though two ICD files may name the same driver."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # How the loader says that there is none.
        return []
    unique: dict[tuple[str, str, str], cl.Platform] = {}
    for platform in platforms:
        unique.setdefault((platform.vendor, platform.name, platform.version), platform)
    return list(unique.values())


def _devices_on(platform: cl.Platform) -> Sequence[cl.Device]:
    try:
        return platform.get_devices()
    except cl.Error:  # One broken driver must not hide the others.
        return []


def _rank(handle: cl.Device) -> tuple[bool, int, bool, bool]:
    device = Device(-1, handle)
    kind_order = ("gpu", "cpu", "other").index(device.kind)
    return device.is_simulator, kind_order, pocl.is_too_old(handle), not pocl.is_built_in(handle)


def _default(devices: list[Device]) -> Device:
    if not devices:
        raise NoDeviceError(f"no OpenCL device was found. {_INSTALL_ADVICE}")
    if devices[0].kind == "other":
        raise NoDeviceError(
            f"no OpenCL GPU or CPU was found. {_INSTALL_ADVICE} "
            f"These are used only when --device names one:\n{_listing(devices)}"
        )
    return devices[0]


def _matching(devices: list[Device], choice: str) -> list[Device]:
    if choice.isdecimal() and len(choice) <= 2:  # A longer number is a model, as in "4090".
        return [device for device in devices if device.index == int(choice)]
    text = choice.casefold()
    exact = [device for device in devices if device.name.casefold() == text]
    return exact or [device for device in devices if text in str(device).casefold()]


def _listing(devices: list[Device]) -> str:
    return "\n".join(f"  {device.index}: {device}" for device in devices)
