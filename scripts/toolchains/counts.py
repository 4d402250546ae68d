"""Static counts for kernels, kept on disk by a hash of all that they depend on."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from compilers import COMPILERS, Counts, Job, Outcome
from roots import HOME, version

from clgen.emit import Artifact
from clgen.manifest.rules import Build, builds_of

# Mesa takes seconds to start, and more under qemu.
_BATCH = 24


def check(target: str, artifacts: Sequence[Artifact]) -> int:
    """Print a line for each function of each build. Gives the number of faults."""
    compiler = COMPILERS[target]
    title = f"{compiler.title}, {version(compiler.root, compiler.package)}"
    print(f"\n{target}: {title}\n{'kernel':64} instructions registers spills private")
    builds = [
        (artifact, build)
        for artifact in artifacts
        for build in builds_of(artifact.manifest)[:2]
        if any(f"{name}(" in artifact.source for name in build.functions)
    ]
    faults = functions = 0
    for start in range(0, len(builds), _BATCH):
        batch = builds[start : start + _BATCH]
        for (artifact, build), outcome in zip(batch, _outcomes(target, title, batch), strict=True):
            if isinstance(outcome, str):
                print(f"{artifact.name} with {build.options}: FAILED\n{outcome}")
                faults += 1
                continue
            for name, *numbers, more in outcome:
                fault = "  SPILLS" if any(numbers[2:]) else ""
                fault += "" if name in build.functions else "  NEVER LAUNCHED"
                row = "{:64} {:12} {:9} {:6} {:7}".format(name.removeprefix("clgen_"), *numbers)
                print(f"{row}  {more}{fault}", flush=True)
                faults, functions = faults + bool(fault), functions + 1
    print(f"{target}: {functions} functions, {faults} faults")
    return faults


def _outcomes(target: str, title: str, batch: list[tuple[Artifact, Build]]) -> Iterator[Outcome]:
    keys = [_key(title, artifact.source, build) for artifact, build in batch]
    store = HOME / "counts"
    store.mkdir(exist_ok=True)
    logs = {}
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for key, (artifact, build) in zip(keys, batch, strict=True):
            if not (store / key).exists():
                Path(folder, key).write_text(artifact.source)
                jobs.append(Job(key, build.options))
        found = COMPILERS[target].compile(jobs, Path(folder)) if jobs else []
        for job, outcome in zip(jobs, found, strict=True):
            if isinstance(outcome, str):
                logs[job.file] = outcome
            else:
                (store / f"{job.file}.new").write_text(json.dumps(outcome))
                (store / f"{job.file}.new").replace(store / job.file)
    for key in keys:
        yield logs.get(key) or [Counts(*row) for row in json.loads((store / key).read_text())]


def _key(title: str, source: str, build: Build) -> str:
    if "-DCLGEN_PORTABLE" in build.options:
        before, _, rest = source.partition("#ifndef CLGEN_PORTABLE")
        source = before + (rest[rest.find("/* For any call") :] if rest else "")
    return hashlib.sha256(repr((title, source, build.options)).encode()).hexdigest() + ".cl"
