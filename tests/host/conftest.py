"""Building and running C and C++ programs on generated folders."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from clgen.emit import Artifact, generate
from clgen.export.folder import write_folder
from clgen.manifest import Manifest
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

ROOT = Path(__file__).parents[2]

STRICT = ["-Wall", "-Wextra", "-Werror", "-Wpedantic", "-Wshadow"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

RELAY_SOURCE = """\
__kernel void clgen_relay_in(__global const uint *x, __global uint *t, long n)
{
    if (get_global_id(0) < n) t[n - 1 - get_global_id(0)] = x[get_global_id(0)];
}

__kernel void clgen_relay_out(__global const uint *t, __global uint *y, long n)
{
    if (get_global_id(0) < n) y[get_global_id(0)] = t[get_global_id(0)];
}
"""


class Tools:
    programs = Path(__file__).parent / "programs"
    root = ROOT
    strict = STRICT

    def artifact(self, name, shape=(3, 5), op=None, *, dtype="uint32", target="generic", **more):
        inputs = [{"shape": list(shape), "dtype": dtype}]
        spec = {"name": name, "inputs": inputs, "ops": [op or {"op": "transpose"}], **more}
        return self.generate(spec, target)

    def generate(self, spec, target="generic"):
        return generate(parse_spec(spec), TARGETS[target])

    def relay(self, name="relay"):
        """A reverse in two launches through scratch, which no planner's choice can take away."""
        manifest = self.artifact(name, ["n"], {"op": "reverse", "axes": [0]}).manifest.to_dict()
        launches = [
            {
                "kernel": f"clgen_{name}_{step}",
                "global_size": ["n"],
                "local_size": None,
                "local_bytes": 0,
                "args": [{"buffer": source}, {"buffer": result}, {"type": "long", "value": "n"}],
            }
            for step, source, result in (("in", "x0", "t0"), ("out", "t0", "y0"))
        ]
        manifest["scratch"] = [{"name": "t0", "bytes": ["*", "n", 4]}]
        manifest["variants"] = [{"name": "only", "when": 1, "launches": launches}]
        manifest["fallback"]["launches"] = launches
        return Artifact(name, RELAY_SOURCE.replace("relay", name), Manifest.from_dict(manifest), "")

    def library(self, folder, *names):
        """Some kernels of the ready-made library, generated afresh."""
        specs = map(json.loads, (ROOT / "generated/library/specs.jsonl").read_text().splitlines())
        write_folder([self.generate(spec) for spec in specs if spec["name"] in names], folder)
        return folder

    def run(self, *command, stdin="", check=True, cwd=None, **environment):
        # The real drivers keep memory until the process ends; the fake one does not.
        environment = {"ASAN_OPTIONS": "detect_leaks=0", **os.environ, **environment}
        done = subprocess.run(
            [str(word) for word in command],
            input=stdin,
            env={name: str(value) for name, value in environment.items()},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0 or not check, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def compile(self, out, *arguments, cpp=False, sanitize=True):
        compiler = ["g++", "-std=c++17"] if cpp else ["gcc", "-std=c99"]
        self.run(*compiler, *STRICT, *(SANITIZE if sanitize else []), *arguments, "-o", out)
        return out

    def driver(self, folder, artifacts):
        """A function that sends commands to programs/driver.c, and gives each one's output."""
        write_folder(artifacts, folder)
        names = [artifact.name for artifact in artifacts]
        includes = "".join(f'#include "{name}.h"\n' for name in names)
        listed = " ".join(
            f'X({m.name}, {len(m.tensors)}, "{"".join(m.symbol_types[s][0] for s in m.symbols)}")'
            for m in (artifact.manifest for artifact in artifacts)
        )
        (folder / "kernels.h").write_text(f"{includes}#define KERNELS(X) {listed}\n")
        sources = self.programs / "driver.c", self.programs / "fake_opencl.c"
        program = self.compile(folder / "driver", "-iquote", folder, *sources)

        def send(*commands, **environment):
            text = "".join(f"{command}\n" for command in commands)
            done = self.run(program, stdin=text, ASAN_OPTIONS="detect_leaks=1", **environment)
            return [block.splitlines() for block in done.stdout.split("end\n")[:-1]]

        return send


@pytest.fixture(scope="session")
def tools():
    return Tools()
