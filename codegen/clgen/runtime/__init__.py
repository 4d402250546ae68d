"""Devices, building, the cache and launching. No other package imports pyopencl."""

from typing import TYPE_CHECKING

from clgen._lazy import lazy_exports

if TYPE_CHECKING:
    from clgen.runtime.artifacts import artifact_for as artifact_for
    from clgen.runtime.devices import Device as Device
    from clgen.runtime.devices import device_of as device_of
    from clgen.runtime.devices import list_devices as list_devices
    from clgen.runtime.devices import queue_for as queue_for
    from clgen.runtime.devices import select_device as select_device
    from clgen.runtime.errors import DeviceError as DeviceError
    from clgen.runtime.executable import Executable as Executable
    from clgen.runtime.kernel import Kernel as Kernel
    from clgen.runtime.kernel import compile as compile
    from clgen.runtime.memory import Buffer as Buffer
    from clgen.runtime.memory import Queue as Queue
    from clgen.runtime.targets import resolve_target as resolve_target
else:
    __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "clgen.runtime.artifacts": ["artifact_for"],
            "clgen.runtime.devices": [
                "Device",
                "device_of",
                "list_devices",
                "queue_for",
                "select_device",
            ],
            "clgen.runtime.errors": ["DeviceError"],
            "clgen.runtime.executable": ["Executable"],
            "clgen.runtime.kernel": ["Kernel", "compile"],
            "clgen.runtime.memory": ["Buffer", "Queue"],
            "clgen.runtime.targets": ["resolve_target"],
        },
    )
