"""Runs a kernel through its generated C header, on this process's queue and buffers."""

import ctypes
import inspect
import os
import shlex
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clgen.emit import Artifact, generate
from clgen.export.header import fields_of, kernel_header, render
from clgen.runtime import DeviceError, memory
from clgen.runtime.images import Memory
from clgen.schedule import Target
from clgen.spec import Spec, SpecError


class Library(NamedTuple):
    """A header compiled into a shared library. Device binaries are cached beside it."""

    artifact: Artifact
    path: Path
    call: Sequence[int] = ()
    """If the operator library is compiled in place of a header: the call, as its words."""


def compiler() -> list[str]:
    """The C compiler and its flags, from CC and CFLAGS."""
    command = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(command[0]):
        raise SpecError(
            f"timing a C header needs a C compiler, and {command[0]} was not found; set CC"
        )
    return [*command, "-O2", *shlex.split(os.environ.get("CFLAGS", ""))]


def compile_shared(files: Mapping[str, str], folder: Path, subject: str) -> Path:
    """Write the files, and compile the one named bench.c."""
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    shared = folder / "bench.so"
    command = [*compiler(), "-shared", "-fPIC", str(folder / "bench.c"), "-o", str(shared)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise DeviceError(f"the C compiler failed on {subject}:\n{done.stderr.strip()}")
    return shared


def build_library(queue: memory.Queue, spec: Spec, target: Target, parent: Path) -> Library:
    """Compile a spec's header in a new folder, and create its kernel once to fill the cache."""
    artifact = generate(spec, target)
    folder = Path(tempfile.mkdtemp(dir=parent))
    files = {
        "clgen-support.h": render("clgen-support.h"),
        f"{artifact.name}.h": kernel_header(artifact.manifest, artifact.source),
        "bench.c": render("bench.c", name=artifact.name, fields=fields_of(artifact.manifest)),
    }
    library = Library(artifact, compile_shared(files, folder, f"{artifact.name}.h"))
    HeaderKernel(library, queue)
    return library


class _Loaded:
    def __init__(self, library: Library, queue: memory.Queue) -> None:
        # The library links to no OpenCL: it calls the loader that made the queue.
        ctypes.CDLL(inspect.getfile(type(queue)), ctypes.RTLD_GLOBAL)
        self._c = ctypes.CDLL(str(library.path))
        self._c.bench_error.restype = ctypes.c_char_p

    def _require(self, status: int) -> None:
        if status:
            raise DeviceError(self._c.bench_error().decode(errors="replace"))


class HeaderKernel(_Loaded):
    """The kernel that a header's `create` gives. Calling it is the header's `enqueue`."""

    kernels: Sequence[str] = ()

    def __init__(self, library: Library, queue: memory.Queue) -> None:
        super().__init__(library, queue)
        self._c.bench_portable.restype = ctypes.c_char_p
        self._symbols = list(fields_of(library.artifact.manifest).symbols)
        self._buffers: Sequence[Memory] = ()
        handles = (ctypes.c_void_p(each.int_ptr) for each in (queue.context, queue.device, queue))
        self._require(self._c.bench_create(*handles, os.fsencode(library.path.parent)))
        weakref.finalize(self, self._c.bench_release)

    def bind(self, buffers: Sequence[Memory], values: Mapping[str, float]) -> None:
        """Set the arguments: the inputs' and outputs' buffers, and the symbols."""
        self._buffers = buffers
        handles = [ctypes.c_void_p(buffer.int_ptr if buffer else None) for buffer in buffers]
        numbers = [values[name] for name in self._symbols]
        self._c.bench_bind(
            (ctypes.c_void_p * len(handles))(*handles), (ctypes.c_double * len(numbers))(*numbers)
        )

    def __call__(self) -> None:
        self._require(self._c.bench_enqueue())

    @property
    def portable(self) -> str | None:
        """Why the portable kernel runs, if it does."""
        reason: bytes | None = self._c.bench_portable()
        return None if reason is None else reason.decode(errors="replace")


class OperatorKernel(_Loaded):
    """A plan of the operator library. Calling it is `clgen_enqueue`."""

    def __init__(self, library: Library, queue: memory.Queue) -> None:
        super().__init__(library, queue)
        self._c.bench_kernels.restype = self._c.clgen_plan_portable_reason.restype = ctypes.c_char_p
        self._plan, self._queue = ctypes.c_void_p(), ctypes.c_void_p(queue.int_ptr)
        handles = (ctypes.c_void_p(each.int_ptr) for each in (queue.context, queue.device))
        words = (ctypes.c_int64 * len(library.call))(*library.call)
        folder = os.fsencode(library.path.parent)
        self._require(self._c.bench_configure(*handles, folder, words, ctypes.byref(self._plan)))
        weakref.finalize(self, self._c.clgen_plan_release, self._plan)

    def bind(self, buffers: Sequence[Memory], _: Mapping[str, float]) -> None:
        self._buffers = buffers
        handles = [buffer.int_ptr if buffer else None for buffer in buffers]
        self._handles = (ctypes.c_void_p * len(handles))(*handles)

    def __call__(self) -> None:
        self._require(self._c.bench_enqueue(self._plan, self._queue, self._handles))

    @property
    def portable(self) -> str | None:
        reason: bytes | None = self._c.clgen_plan_portable_reason(self._plan)
        return None if reason is None else reason.decode(errors="replace")

    @property
    def kernels(self) -> Sequence[str]:
        names: bytes = self._c.bench_kernels(self._plan, self._handles)
        return names.decode().split()
