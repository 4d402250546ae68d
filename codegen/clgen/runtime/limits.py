"""Which of a kernel's functions a device can run, by the rules in `clgen.manifest.rules`."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from clgen.manifest import rules
from clgen.runtime.errors import DeviceError, driver_errors
from clgen.runtime.opencl import Program, cl

REFUSALS = {getattr(cl.status_code, name.removeprefix("CL_")) for name in rules.REFUSALS}

logger = logging.getLogger(__name__)


class Fallbacks:
    """Where a user's calls note why they ran the portable form. Each reason is logged once."""

    def __init__(self) -> None:
        self.latest: str | None = None
        self._logged: set[str] = set()

    def note(self, name: str, reason: str | None) -> None:
        self.latest = reason
        if reason and reason not in self._logged:
            self._logged.add(reason)
            logger.warning("%s runs its slower, portable form: %s", name, reason)


class Function:
    """An OpenCL kernel object. It holds its arguments, so one thread at a time may use it."""

    def __init__(self, handle: cl.Kernel) -> None:
        self.handle = handle
        self.lock = threading.Lock()
        self.scalars: object = None  # The list of scalar arguments that is set now.
        self.misfit: str | None = None


class DeviceBuild:
    """A build on a device. The source is compiled only if the device may run some function."""

    def __init__(
        self, build: rules.Build, device: cl.Device, compile: Callable[[str], Program]
    ) -> None:
        self._build = build
        self._device = device
        self._functions: dict[str, Function] = {}
        self._lock = threading.Lock()
        ask = partial(_ask, device, None)
        self.ruled_out = {name: why for name in build.functions if (why := build.misfit(name, ask))}
        self.failure: DeviceError | None = None
        if len(self.ruled_out) < len(build.functions):
            try:
                self.program = compile(build.options)
            except DeviceError as error:
                self.failure = error

    def misfit(self, name: str) -> str | None:
        """Why the device cannot run a function, or None if it can."""
        if name in self.ruled_out or self.failure:
            return self.ruled_out.get(name) or str(self.failure)
        return self.function(name).misfit

    def function(self, name: str) -> Function:
        with self._lock:
            if name not in self._functions:
                with driver_errors(f"create the kernel {name}"):
                    function = Function(cl.Kernel(self.program, name))
                ask = partial(_ask, self._device, function.handle)
                function.misfit = self._build.misfit(name, ask)
                self._functions[name] = function
            return self._functions[name]


def lacks_int64(device: cl.Device) -> bool:
    return rules.lacks_int64(partial(_ask, device, None))


def _ask(device: cl.Device, kernel: cl.Kernel | None, query: str) -> Any:
    _, subject, name = query.split("_", 2)
    try:
        if subject == "KERNEL":
            what = getattr(cl.kernel_work_group_info, name)
            return kernel and kernel.get_work_group_info(what, device)
        answer = device.get_info(getattr(cl.device_info, name))
    except cl.Error:
        return None
    return answer[0] if isinstance(answer, list) else answer
