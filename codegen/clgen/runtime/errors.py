"""The errors of devices and drivers. Importing this module does not load OpenCL."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

NO_DEVICE_ADVICE = "`clgen emit` and `clgen build` need no device with --no-validate."

_is_forked = False


class DeviceError(RuntimeError):
    """There is no usable OpenCL device, or its driver failed."""


class NoDeviceError(DeviceError):
    """No device was asked for, and there is none to take by default."""


@cache
def watch_for_forks() -> None:
    """Call this when the drivers are first used. A child that is forked earlier loads its own."""

    def note() -> None:
        global _is_forked
        _is_forked = True

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=note)


def check_process() -> None:
    """Refuse OpenCL in a forked child, which would wait for ever on the driver's threads."""
    if _is_forked:
        raise DeviceError(
            "this process was forked from one that had used OpenCL, and drivers do not survive "
            'a fork. Start it with spawn, as in multiprocessing.get_context("spawn").'
        )


@contextmanager
def driver_errors(action: str) -> Iterator[None]:
    """Report a failed OpenCL call as a `DeviceError`. `action` completes "could not ..."."""
    from clgen.runtime.opencl import cl

    check_process()
    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"the OpenCL driver could not {action}: {error}") from error
