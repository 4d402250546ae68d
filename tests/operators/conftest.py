"""The operator library, generated once for all tests, and a C program that runs calls on it."""

import os
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from clgen import reference
from clgen.export.folder import write_folder
from clgen.export.library.calls import words
from clgen.export.library.files import companion_files, library_files, reader
from clgen.export.transaction import exclusive
from clgen.schedule import TARGETS

HERE = Path(__file__).parent
FLAGS = ["-Wall", "-Wextra", "-Werror", "-Wpedantic", "-Wshadow", f"-I{HERE.parent}/host/programs"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
GUARD, POISON = 256, 0xA5


class Reply(NamedTuple):
    status: int
    text: str
    buffers: list[np.ndarray]

    @property
    def kernels(self):
        return self.text.split()


class Driver:
    def __init__(self, program):
        self._process = subprocess.Popen(
            [*os.environ.get("CLGEN_TEST_RUNNER", "").split(), program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"ASAN_OPTIONS": "detect_leaks=0", **os.environ},
        )

    def close(self):
        self._process.communicate()
        assert self._process.returncode == 0

    def send(self, settings, data):
        numbers = words(settings)
        blobs = (struct.pack("q", len(blob)) + bytes(blob) for blob in data)
        self._process.stdin.write(np.int64([len(numbers), *numbers]).tobytes() + b"".join(blobs))
        self._process.stdin.flush()
        status, text = self._number(), self._bytes().decode()
        buffers = [np.frombuffer(self._bytes(), np.uint8) for _ in range(self._number())]
        return Reply(status, text, buffers)

    def run(self, call, arrays):
        data = [np.full(x.bytes, 0x3C, np.uint8) for x in call.inputs]
        for buffer, x, array in zip(data, call.inputs, arrays, strict=True):
            buffer.view(array.dtype)[x.places()] = array
        return self.send(call.settings(), data)

    def check(self, call, arrays, results=None):
        """Runs a call, and compares every byte of the outputs' buffers and their guards."""
        reply = self.run(call, arrays)
        if reply.status == 0:
            results = results or call.results(arrays)
            for y, result, got in zip(call.outputs, results, reply.buffers, strict=True):
                assert result.dtype == reference.numpy_dtype(y.dtype)
                expected = np.full(y.bytes + 2 * GUARD, POISON, np.uint8)
                y.write(expected[GUARD:-GUARD], result)
                assert np.array_equal(got, expected), (call, reply.kernels)
        return reply

    def _number(self):
        data = self._process.stdout.read(8)
        assert data, "the driver has crashed"
        return struct.unpack("q", data)[0]

    def _bytes(self):
        return self._process.stdout.read(self._number())


class Library:
    flags = FLAGS

    def __init__(self, folder):
        self.folder = folder

    def build(self, name, *arguments, cpp=False):
        """A program of this folder, with the library, under the sanitizers."""
        compiler = ["g++", "-std=c++17"] if cpp else ["gcc", "-std=c99"]
        program = self.folder / Path(name).stem
        command = [*compiler, *FLAGS, *SANITIZE, "-iquote", self.folder, HERE / name, *arguments]
        subprocess.run([*command, "-o", program], check=True)
        return program


@pytest.fixture(scope="session")
def library(tmp_path_factory, worker_id):
    """For the target CLGEN_TEST_TARGET. Workers share it, since it takes a while to generate."""
    base = tmp_path_factory.getbasetemp()
    parent = (base if worker_id == "master" else base.parent) / "operators"
    made = Library(Path(os.environ.get("CLGEN_TEST_LIBRARY") or parent / "library"))
    with exclusive(parent):
        if not (made.folder / "clgen-ops.c").exists():
            target = TARGETS[os.environ.get("CLGEN_TEST_TARGET", "generic")]
            write_folder([], made.folder, library=library_files(target) | companion_files())
        if not (made.folder / "driver").exists():
            (made.folder / "calls.inc").write_text(reader())
            unit = ["gcc", "-std=c99", *FLAGS, *SANITIZE, "-c", "clgen-ops.c"]
            subprocess.run(unit, cwd=made.folder, check=True)
            made.build("driver.c", made.folder / "clgen-ops.o", "-lOpenCL")
    return made


@pytest.fixture(scope="session")
def driver(library):
    running = Driver(library.folder / "driver")
    yield running
    running.close()
