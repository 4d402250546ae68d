"""What PoCL, the CPU driver that comes with clgen, needs from the machine."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from importlib import metadata
from pathlib import Path

import pyopencl as cl

from clgen.runtime.errors import NO_DEVICE_ADVICE, DeviceError

PLATFORM_NAME = "Portable Computing Language"

_ROOM_TO_BUILD = 64 << 20


def is_pocl_cpu(device: cl.Device) -> bool:
    return device.platform.name == PLATFORM_NAME and bool(device.type & cl.device_type.CPU)


def is_built_in(device: cl.Device) -> bool:
    """Whether this is the PoCL that pip installed with clgen. Only its version tells."""
    return is_pocl_cpu(device) and device.driver_version.split("-")[0] == _built_in_version()


def is_too_old(device: cl.Device) -> bool:
    """Whether PoCL predates this CPU. It then calls it `generic`, which clang refuses on x86."""
    return (
        is_pocl_cpu(device) and "x86_64" in device.version and device.version.endswith("-generic")
    )


def check_can_build(device: cl.Device) -> None:
    """Name the cause, where PoCL would fail obscurely or, without a linker, abort the process."""
    if is_too_old(device):
        cause = (
            f"PoCL {device.driver_version} is older than this CPU and cannot build kernels for it. "
            "Use PoCL 3.1 or later (Debian and Ubuntu: apt install pocl-opencl-icd)."
        )
    elif is_pocl_cpu(device) and shutil.which("ld") is None:
        cause = (
            "PoCL needs the linker `ld`, which is not on the PATH. Install binutils (Debian and "
            "Ubuntu: apt install binutils)."
        )
    else:
        return
    raise DeviceError(f"{cause} {NO_DEVICE_ADVICE}")


@cache
def provide_work_folder() -> None:
    """PoCL builds under the home folder. If that is read-only or full, lend it a temporary one."""
    if "POCL_CACHE_DIR" in os.environ:
        return
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pocl/kcache")
    nearest = next(path for path in (usual, *usual.parents) if os.path.exists(path))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    if not is_writable or shutil.disk_usage(nearest).free < _ROOM_TO_BUILD:
        folder = os.environ["POCL_CACHE_DIR"] = tempfile.mkdtemp(prefix="clgen-pocl-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


@cache
def _built_in_version() -> str | None:
    try:
        return metadata.version("pocl-binary-distribution")
    except metadata.PackageNotFoundError:
        return None
