"""Runs a folder's self-test on other drivers, and the tuning round trip on aarch64."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from roots import Command, cross_compiler, emulated, inside, root, run

from clgen.harness.timing.workloads import Workload, with_batch
from clgen.ops import lower
from clgen.spec import Spec, SpecError, parse_spec

_SOURCE = ["-O2", "clgen-selftest.c", "-o", "selftest"]
_MOST_BYTES = 16 << 20
# Neither driver can tell what the machine is from inside its root.
_MACHINE = {"HWLOC_SYNTHETIC": "numa:1(memory=2GB) pu:1", "POCL_CACHE_DIR": "pocl"}

Driver = Callable[[Path, Sequence[str]], subprocess.CompletedProcess[str]]


def _must(command: Command, folder: Path) -> str:
    done = run(command, folder)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def _clgen(folder: Path, *arguments: str) -> str:
    return _must([sys.executable, "-m", "clgen", *arguments, "--out", "."], folder)


def llvmpipe(folder: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    _must(["gcc", *_SOURCE, "-lOpenCL"], folder)
    command = inside("mesa-amd64", "./selftest", *arguments)
    return run(command, folder, RUSTICL_ENABLE="llvmpipe", CLGEN_DEVICE="llvmpipe")


def pocl32(folder: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    _must(inside("pocl-i386", "/usr/bin/gcc", *_SOURCE, "-lOpenCL"), folder)
    return run(inside("pocl-i386", "./selftest", *arguments), folder, CLGEN_DEVICE="", **_MACHINE)


def aarch64(folder: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Built as for Android, to load OpenCL at run time. PoCL links with the host's cross linker."""
    compiler = cross_compiler("pocl-arm64")
    _must([*compiler, "-DCLGEN_LOAD_OPENCL", *_SOURCE, "-ldl"], folder)
    found = (_must([*compiler, f"-print-file-name={x}"], folder) for x in ("libgcc.a", "libc.so"))
    paths = shlex.join(f"-L{Path(file.strip()).parent}" for file in found)
    linker = folder / "bin/aarch64-unknown-linux-gnu-ld"
    linker.parent.mkdir(exist_ok=True)
    real = shutil.which("aarch64-linux-gnu-ld")
    linker.write_text(f'#!/bin/sh\nunset LD_LIBRARY_PATH\nexec {real} {paths} "$@"\n')
    linker.chmod(0o755)
    libraries = f"LD_LIBRARY_PATH={root('pocl-arm64')}/usr/lib/aarch64-linux-gnu"
    command = emulated("pocl-arm64", "-E", libraries, "./selftest", *arguments)
    return run(command, folder, PATH=f"{linker.parent}:/usr/bin:/bin", CLGEN_DEVICE="", **_MACHINE)


def self_test(driver: Driver, target: str, specs: Sequence[Spec], *, library: bool) -> int:
    """Fixed cases run at batch 1, and are left out if they are large even so."""
    print(f"\n{driver.__name__}: the self-test for {target}", flush=True)
    small = [spec for spec in map(_small, specs) if spec]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if small:
            _write_specs(folder, small)
            _clgen(folder, "build", "specs.jsonl", "--target", target, "--no-validate")
        if library:
            _clgen(folder, "library", "--target", target)
        if not small and not library:
            return 0
        done = driver(folder, [])
    print(done.stdout, end="", flush=True)
    return int(done.returncode != 0)


def _small(spec: Spec) -> Spec | None:
    if lower(spec).symbols:
        return spec
    try:
        workload = with_batch(Workload(spec), 1)
        return workload.spec if workload.moved_bytes <= _MOST_BYTES else None
    except SpecError:
        return None


def _write_specs(folder: Path, specs: Sequence[Spec]) -> None:
    (folder / "specs.jsonl").write_text("".join(json.dumps(x.to_dict()) + "\n" for x in specs))


def round_trip(driver: Driver) -> int:
    """Build with candidates, tune through the self-test, and build again from its records."""
    print(f"\n{driver.__name__}: the tuning round trip for mali", flush=True)
    tensor = {"shape": [1, 56, 56, 64], "dtype": "uint8"}
    spec = {
        "name": "to_nchw",
        "inputs": [tensor],
        "ops": [{"op": "transpose", "perm": [0, 3, 1, 2]}],
    }
    build = ["build", "specs.jsonl", "--target", "mali", "--no-validate"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_specs(folder, [parse_spec(spec)])
        _clgen(folder, *build, "--candidates", "3")
        done = driver(folder, ["--tune", "tuned.json", "--budget", "900", "--report", "found.json"])
        print(done.stdout, end="")
        if done.returncode:
            return 1
        print(_clgen(folder, *build, "--records", "tuned.json"), end="")
        tuned, found, built = (
            json.loads((folder / f"{stem}.json").read_text())
            for stem in ("tuned", "found", "to_nchw")
        )
    schedule = next((record["schedule"] for record in tuned["records"]), None)
    return int(not found["complete"] or built["spec"].get("schedule") != schedule)
