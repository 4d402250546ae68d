"""The errors of devices and drivers. Importing this module does not load OpenCL."""

from collections.abc import Iterator
from contextlib import contextmanager

NO_DEVICE_ADVICE = "`clgen emit` and `clgen build` need no device with --no-validate."


class DeviceError(RuntimeError):
    """There is no usable OpenCL device, or its driver failed."""


class NoDeviceError(DeviceError):
    """No device was asked for, and there is none to take by default."""


@contextmanager
def driver_errors(action: str) -> Iterator[None]:
    """Report a failed OpenCL call as a `DeviceError`. `action` completes "could not ..."."""
    import pyopencl as cl

    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"the OpenCL driver could not {action}: {error}") from error
