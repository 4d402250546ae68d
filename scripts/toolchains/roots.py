"""Debian's builds of other vendors' compilers, each in a folder of its own outside the project."""

import os
import subprocess
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
HOME = Path(os.environ.get("CLGEN_TOOLCHAINS") or Path.home() / ".cache/clgen-toolchains").resolve()

_MESA = "trixie-backports mesa-opencl-icd mesa-drm-shim ocl-icd-libopencl1"
_POCL = "bookworm pocl-opencl-icd ocl-icd-opencl-dev"
_CONTENTS = {
    "mesa-amd64": f"amd64 {_MESA}",
    "mesa-arm64": f"arm64 {_MESA}",
    "qemu": "amd64 trixie qemu-user",
    "intel": "amd64 sid intel-ocloc libigdfcl2 libigc2",
    "amd": "amd64 bookworm clang-15 rocm-device-libs",
    "pocl-i386": f"i386 {_POCL} gcc libc6-dev",
    "pocl-arm64": f"arm64 {_POCL}",
}

# The mounts belong to a namespace that ends with the command.
_ENTER = """
root=$1; shift
mount --rbind /dev "$root/dev"; mount --rbind /proc "$root/proc"; mount --bind . "$root/work"
exec unshare --root="$root" --wd=/work "$@"
"""

Command = list[str | Path]


@cache
def root(name: str) -> Path:
    """The folder, which is downloaded on first use."""
    folder = HOME / name
    if not folder.exists():
        print(f"Unpacking {_CONTENTS[name]} into {folder}", flush=True)
        subprocess.run([HERE / "unpack", folder, *_CONTENTS[name].split()], check=True)
    return folder


def version(name: str, package: str) -> str:
    lines = (root(name) / "packages.txt").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.split()[0].split(":")[0] == package)


def inside(name: str, *command: str | Path) -> Command:
    """A command that runs in a root, where it sees the working directory as its own."""
    namespace = ["unshare", "--map-root-user", "--mount"]
    return [*namespace, "sh", "-ec", _ENTER, "sh", root(name), *command]


def emulated(name: str, *command: str | Path) -> Command:
    """A command for aarch64, which gets its libraries and its OpenCL driver from a root."""
    qemu = root("qemu") / "usr/bin/qemu-aarch64"
    vendors = f"OCL_ICD_VENDORS={root(name)}/etc/OpenCL/vendors"
    return [qemu, "-cpu", "max,sve=off,pauth=off", "-L", root(name), "-E", vendors, *command]


def cross_compiler(name: str) -> Command:
    """The start of a command that compiles for aarch64. OpenCL's headers come from the root."""
    return ["aarch64-linux-gnu-gcc", "-idirafter", root(name) / "usr/include"]


def run(command: Command, folder: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    """Both streams come back as `stdout`."""
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"MESA_SHADER_CACHE_DISABLE": "1", "TMPDIR": "/tmp"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
