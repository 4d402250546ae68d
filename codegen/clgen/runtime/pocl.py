"""What PoCL, the CPU driver that comes with clgen, needs from the machine."""

import atexit
import os
import shutil
import tempfile
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import metadata
from pathlib import Path

from clgen.runtime.errors import NO_DEVICE_ADVICE, DeviceError
from clgen.runtime.opencl import cl, default_variable

PLATFORM_NAME = "Portable Computing Language"

_ROOM_TO_BUILD = 64 << 20
_BITCODE_MAGIC = b"BC\xc0\xde"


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


def may_have_raced(log: str) -> bool:
    """Whether a failed build is worth another try.

    When two processes build one source, the later removes the bitcode from PoCL's cache and writes
    it again. A build that looks for it in between fails with these words.
    """
    return "failed to build the program" in log


def is_torn(binary: bytes) -> bool:
    """Whether a binary was taken in that same gap. It lacks the bitcode, and would crash PoCL."""
    return binary.startswith(b"poclbin") and _BITCODE_MAGIC not in binary


def work_folder() -> AbstractContextManager[None]:
    """PoCL builds under the home folder. If that is read-only or full, lend it a temporary one.

    PoCL reads the variable once, when its devices are first listed.
    """
    folder = _spare_folder()
    return default_variable("POCL_CACHE_DIR", folder) if folder else nullcontext()


@cache
def _spare_folder() -> str | None:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pocl/kcache")
    nearest = next(path for path in (usual, *usual.parents) if os.path.exists(path))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    has_room = is_writable and shutil.disk_usage(nearest).free >= _ROOM_TO_BUILD
    if has_room or "POCL_CACHE_DIR" in os.environ:
        return None
    folder, owner = tempfile.mkdtemp(prefix="clgen-pocl-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a forked child
            shutil.rmtree(folder, ignore_errors=True)

    return folder


@cache
def _built_in_version() -> str | None:
    try:
        return metadata.version("pocl-binary-distribution")
    except metadata.PackageNotFoundError:
        return None
