"""clgen beside other processes: forks, children, the environment, and PoCL's shared cache."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import clgen
from clgen.runtime import cache, pocl, program
from clgen.runtime.opencl import cl

FLIP = {"inputs": [{"shape": [4, 6], "dtype": "float32"}], "ops": [{"op": "transpose"}]}
X = np.arange(24, dtype=np.float32).reshape(4, 6)


def python(script, **variables):
    environment = {name: value for name, value in (os.environ | variables).items() if value}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.device
def test_a_forked_child_is_told_to_spawn():
    script = f"""
import os, signal, sys
import numpy as np
import clgen
kernel = clgen.compile({FLIP})
from pyopencl.array import to_device
x = np.ones((4, 6), np.float32)
on_device = to_device(kernel.queue, x)
out = kernel(on_device)
out.finish()
if os.fork() == 0:
    signal.alarm(30)
    for call in (
        lambda: kernel(x),
        lambda: kernel(on_device, out=out),
        lambda: clgen.compile({FLIP}),
        lambda: clgen.compile({FLIP}, kernel.queue),
    ):
        try:
            call()
        except clgen.DeviceError as error:
            print(error)
    sys.exit()
assert os.wait()[1] == 0
assert kernel(x).shape == (6, 4)
"""
    assert ["spawn" in line for line in python(script).splitlines()] == [True] * 4


@pytest.mark.device
def test_the_environment_is_left_alone(tmp_path):
    """Even with no home to write to, which makes clgen lend PoCL a folder."""
    (tmp_path / "home").touch()
    (tmp_path / "flip.json").write_text(json.dumps(FLIP))
    (tmp_path / "records.json").touch()
    script = f"""
import contextlib, os
os.chdir({str(tmp_path)!r})
before = dict(os.environ)
import numpy as np
import clgen.cli
clgen.compile({FLIP})(np.ones((4, 6), np.float32))
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(None):
    clgen.cli.main(["explain", "flip.json", "--records", "records.json"])
print(*sorted({{name for name, _ in os.environ.items() ^ before.items()}}))
"""
    unset = dict.fromkeys(["XDG_CACHE_HOME", "POCL_CACHE_DIR", "PYOPENCL_NO_CACHE"], "")
    changed = python(script, HOME=str(tmp_path / "home"), **unset).split()
    assert set(changed) <= {"PYOPENCL_HOME"}  # Importing pyopencl sets that.


def test_kernels_are_the_same_in_any_process(tmp_path):
    script = """
import hashlib, json, random
from clgen.emit import generate
from clgen.export.header import kernel_header
from clgen.harness.random.specs import random_spec
from clgen.schedule import TARGETS
from clgen.spec import parse_spec
cases = list(enumerate([*TARGETS.values()] * 2))
random.shuffle(cases)
for number, target in cases:
    spec = random_spec(random.Random(number), views=True, symbolic=number % 3 == 0)
    made = generate(parse_spec(spec), target)
    header = kernel_header(made.manifest, made.source)
    text = json.dumps([made.source, made.manifest.to_dict(), made.explanation, header])
    print(number, hashlib.sha256(text.encode()).hexdigest())
"""
    first, second = (sorted(python(script, PYTHONHASHSEED=seed).splitlines()) for seed in "12")
    assert first == second != []


def test_a_build_that_loses_pocls_race_is_tried_again(queue, cache_dir, monkeypatch):
    class Loser:
        def _build(self, **_):
            raise cl.Error("clBuildProgram failed")

        def get_build_info(self, *_):
            return "Device pthread failed to build the program\n"

    losers, real = [Loser(), Loser()], program.Program
    monkeypatch.setattr(program, "Program", lambda *a: losers.pop() if losers else real(*a))
    assert np.array_equal(clgen.compile(FLIP, queue)(X), X.T)
    assert not losers


def test_a_binary_taken_during_pocls_race_is_not_loaded(queue, tmp_path, cache_dir):
    """The first process finds the bitcode gone, as it is while another one writes it again."""
    if not pocl.is_pocl_cpu(queue.device):
        pytest.skip("only PoCL has this race")
    run = f"import clgen, numpy; print(clgen.compile({FLIP})(numpy.ones((4, 6), 'f4')).sum())"
    race = f"""
import pathlib
from clgen.runtime import program
binary_of = program._binary_of
def in_the_gap(*arguments):
    [bitcode] = pathlib.Path({str(tmp_path / "first")!r}).rglob("program.bc")
    bitcode.unlink()
    return binary_of(*arguments)
program._binary_of = in_the_gap
"""
    assert python(race + run, POCL_CACHE_DIR=str(tmp_path / "first")) == "24.0\n"
    assert "binaries" in [entry.kind for entry in cache.entries()]
    assert python(run, POCL_CACHE_DIR=str(tmp_path / "second")) == "24.0\n"
