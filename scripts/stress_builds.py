"""Builds the same kernels in many processes at once, with PoCL's own cache empty.

    python scripts/stress_builds.py 50

Each round runs twice for each host, Python and the C header: with no binaries stored, and then with
those that the first run left. A failed build, a crash, a wrong result or a drop to the portable
kernel fails the round. The C host needs a C compiler and the OpenCL headers.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path
from threading import Barrier

import numpy as np
from tqdm import trange

import clgen
from clgen.harness.timing.c_host import HeaderKernel, Library, build_library
from clgen.runtime import memory, queue_for, resolve_target, select_device

DTYPES = ("uint8", "int16", "float32", "int64", "complex128")
SPECS = [
    clgen.Spec(inputs=[clgen.Input(shape=[6, 10], dtype=dtype)], ops=[clgen.Transpose()])
    for dtype in DTYPES
]
HUNG_AFTER_SECONDS = 600


def from_python(spec: clgen.Spec, x: np.ndarray, queue: memory.Queue) -> np.ndarray:
    kernel = clgen.compile(spec, queue)
    result = kernel(x)
    assert not kernel.portable_reason, kernel.portable_reason
    return result


def from_c(library: Library, x: np.ndarray, queue: memory.Queue) -> np.ndarray:
    kernel = HeaderKernel(library, queue)
    output = memory.allocate(queue, x.nbytes)
    kernel.bind([memory.upload(queue, x), output], {})
    kernel()
    assert not kernel.portable, kernel.portable
    return memory.download(queue, output, x.nbytes).view(x.dtype).reshape(x.T.shape)


def contend(libraries: list[Library] | None, start: Barrier, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    queue = queue_for(select_device())
    start.wait(HUNG_AFTER_SECONDS)
    for number, dtype in enumerate(DTYPES):
        x = np.arange(60).astype(dtype).reshape(6, 10)
        if libraries:
            result = from_c(libraries[number], x, queue)
        else:
            result = from_python(SPECS[number], x, queue)
        assert np.array_equal(result, x.T), f"a wrong result for {dtype}"


def race(libraries: list[Library] | None, processes: int, folder: Path) -> bool:
    """Whether all the processes succeed, given a new cache for PoCL in `folder`."""
    os.environ["POCL_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    # The server has imported clgen but used no device, which spares each process the imports.
    server = multiprocessing.get_context("forkserver")
    start = server.Barrier(processes)
    arguments = (libraries, start, dict(os.environ))
    crowd = [server.Process(target=contend, args=arguments) for _ in range(processes)]
    for process in crowd:
        process.start()
    for process in crowd:
        process.join(HUNG_AFTER_SECONDS)
        process.kill()
    return all(process.exitcode == 0 for process in crowd)


def one_round(libraries: list[Library] | None, processes: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="clgen-") as name:
        folder = Path(name)
        os.environ["CLGEN_CACHE_DIR"] = str(folder / "cache")
        if libraries:  # The C host keeps binaries beside its library.
            libraries = [
                each._replace(path=Path(shutil.copy(each.path, folder / f"{number}.so")))
                for number, each in enumerate(libraries)
            ]
        return all(race(libraries, processes, folder) for _ in ("cold", "warm"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rounds", type=int)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--host", choices=["python", "c"], help="by default, both")
    options = parser.parse_args()

    multiprocessing.set_forkserver_preload(["clgen.harness.timing.c_host"])
    failures = 0
    for host in [options.host] if options.host else ["python", "c"]:
        with tempfile.TemporaryDirectory(prefix="clgen-") as folder:
            os.environ["CLGEN_CACHE_DIR"] = folder
            libraries = None
            if host == "c":
                os.environ["POCL_CACHE_DIR"] = folder
                queue, (target, _) = queue_for(select_device()), resolve_target("auto")
                libraries = [build_library(queue, spec, target, Path(folder)) for spec in SPECS]
            rounds = trange(options.rounds, desc=host, disable=options.rounds < 2)
            failed = sum(not one_round(libraries, options.processes) for _ in rounds)
        print(f"{host}: {failed} of {options.rounds} rounds failed", flush=True)
        failures += failed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
