"""Runs each vendor's compiler on sources, and reads its static counts."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from roots import HERE, cross_compiler, emulated, inside, root, run

_TABLE = re.compile(r"^(__constant \w+) (\w+)\[\] = \{[^}]*\};", re.MULTILINE)


class Job(NamedTuple):
    file: str
    options: str


class Counts(NamedTuple):
    function: str
    instructions: int
    registers: int
    spills: int
    private: int
    more: str


Outcome = list[Counts] | str
"""The counts of all that a build compiled, or else its log."""


def _number(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    return int(found[1]) if found else 0


def _mesa(build: Callable[..., str], jobs: Sequence[Job], read: Callable) -> Iterator[Outcome]:
    """Mesa may compile a kernel twice. The second form is for launches without an offset."""
    logs: list[str] = []
    while left := jobs[len(logs) :]:  # A crash ends a run early.
        logs += re.split(r"^end of .*$", build(*chain(*left)), flags=re.MULTILINE)[: len(left)]
    for text in logs:
        private = dict(re.findall(r"kernel (\w+) has (\d+) private bytes", text))
        shaders = {
            found[1]: shader
            for shader in text.split("shader: MESA_SHADER_KERNEL\n")
            if (found := re.search(r"impl __wrapped_(\w+)", shader))
        }
        if not private or set(private) != set(shaders):
            yield text[-1500:]
        else:
            yield [read(name, shaders[name], int(private[name])) for name in sorted(private)]


def mali(jobs: Sequence[Job], folder: Path) -> Iterator[Outcome]:
    def read(name: str, text: str, private: int) -> Counts:
        instructions, registers = _number(r"(\d+) instrs", text), _number(r"(\d+) registers", text)
        cycles, memory = _number(r"(\d+)\.\d+ cycles", text), _number(r"(\d+)\.\d+ ls", text)
        more = f"{cycles} cycles, {memory} for loads and stores"
        return Counts(name, instructions, registers, _number(r"(\d+):\d+ sp", text), private, more)

    shutil.copytree("/usr/include/CL", folder / "CL", dirs_exist_ok=True)
    loader = root("mesa-arm64") / "usr/lib/aarch64-linux-gnu/libOpenCL.so.1"
    link = [HERE / "build.c", loader, "-I.", "-Wl,--allow-shlib-undefined", "-o", "build"]
    subprocess.run([*cross_compiler("mesa-arm64"), *link], cwd=folder, check=True)
    shim = "LD_PRELOAD=libpanfrost_noop_drm_shim.so"
    command = emulated("mesa-arm64", "-E", shim, "./build")
    settings = {"PAN_GPU_ID": "a867", "BIFROST_MESA_DEBUG": "shaders,shaderdb"}
    for path in (folder / job.file for job in jobs):
        # Mesa's stand-in for the device cannot map a buffer of constants.
        path.write_text(_TABLE.sub(r"#define \2 ((\1 *)4096)", path.read_text()))

    def build(*words: str) -> str:
        return run([*command, *words], folder, RUSTICL_ENABLE="panfrost", **settings).stdout

    return _mesa(build, jobs, read)


def adreno(jobs: Sequence[Job], folder: Path) -> Iterator[Outcome]:
    def read(name: str, text: str, private: int) -> Counts:
        registers = 4 * _number(r"(\d+) full,", text)
        stores = len(re.findall(r"\bstp\.", text))
        waves, width = _number(r"(\d+) max_waves", text), 64 << _number(r"(\d) double_thr", text)
        local = _number(r"shared_size: (\d+)", text)
        more = f"{waves} waves of {width}, {local} local bytes"
        return Counts(name, _number(r"(\d+) non-nops", text), registers, stores, private, more)

    subprocess.run(["gcc", HERE / "build.c", "-lOpenCL", "-o", "build"], cwd=folder, check=True)
    loader = ["/lib64/ld-linux-x86-64.so.2", "--preload", "libfreedreno_noop_drm_shim.so"]
    command = inside("mesa-amd64", *loader, "./build")
    settings = {"FD_GPU_ID": "740", "FD_MESA_DEBUG": "serialc", "IR3_SHADER_DEBUG": "cs"}

    def build(*words: str) -> str:
        return run([*command, *words], folder, RUSTICL_ENABLE="freedreno", **settings).stdout

    return _mesa(build, jobs, read)


def intel(jobs: Sequence[Job], folder: Path) -> Iterator[Outcome]:
    program = f"/usr/bin/{next(root('intel').glob('usr/bin/ocloc*')).name}"
    for job in jobs:
        command = [program, "compile", "-file", job.file, "-options", job.options, "-device", "dg2"]
        output = ["--format", "zebin", "-output", "out", "-output_no_suffix"]
        done = run(inside("intel", *command, *output), folder)
        yield done.stdout if done.returncode else list(_zebin(folder / "out.bin"))


def _zebin(path: Path) -> Iterator[Counts]:
    table, data = run(["readelf", "-SW", path], path.parent).stdout, path.read_bytes()
    sections = {
        name: data[int(start, 16) :][: int(size, 16)]
        for name, start, size in re.findall(r"\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", table)
    }
    for entry in sections[".ze_info"].decode().split("\n  - name:")[1:]:
        name = entry.split()[0]
        if "execution_env" not in entry or not name.startswith("clgen_"):
            continue
        code, at, instructions = sections[f".text.{name}"].rstrip(b"\0"), 0, 0
        while at < len(code):
            at += 8 if int.from_bytes(code[at : at + 4], "little") >> 29 & 1 else 16  # compacted
            instructions += 1
        private = sum(map(int, re.findall(r"usage: +\w+_space\s+size: +(\d+)", entry)))
        registers, spills, own, width = (
            _number(rf"{key}: +(\d+)", entry)
            for key in ("grf_count", "spill_size", "private_size", "simd_size")
        )
        yield Counts(name, instructions, registers, spills, max(private, own), f"SIMD{width}")


def amd(jobs: Sequence[Job], folder: Path) -> Iterator[Outcome]:
    command = ["/usr/bin/clang-15", "-x", "cl", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030"]
    command += ["--rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode", "-O3", "-S"]
    for job in jobs:
        done = run(inside("amd", *command, *job.options.split(), job.file, "-o", "-"), folder)
        yield done.stdout if done.returncode else list(_amdgcn(done.stdout))


def _amdgcn(text: str) -> Iterator[Counts]:
    for name, body in re.findall(r"^(clgen_\w+):(.*?; Occupancy: \d+)", text, re.M | re.S):
        instructions = len(re.findall(r"^\t[a-z]", body, re.MULTILINE))
        spills = _number(rf"(?s)\.name: +{name}\n.*?\.vgpr_spill_count: (\d+)", text)
        registers, private, waves = (
            _number(rf"; {key}: (\d+)", body) for key in ("NumVgprs", "ScratchSize", "Occupancy")
        )
        yield Counts(name, instructions, registers, spills, private, f"{waves} waves")


class Compiler(NamedTuple):
    compile: Callable[[Sequence[Job], Path], Iterator[Outcome]]
    title: str
    root: str
    package: str


COMPILERS = {
    "mali": Compiler(mali, "Mesa for Mali-G610", "mesa-arm64", "mesa-opencl-icd"),
    "adreno": Compiler(adreno, "Mesa for Adreno 740", "mesa-amd64", "mesa-opencl-icd"),
    "intel": Compiler(intel, "Intel's IGC for DG2", "intel", "libigc2"),
    "amd": Compiler(amd, "Clang for gfx1030", "amd", "clang-15"),
}
