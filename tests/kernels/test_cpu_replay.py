"""The replayed tile on a CPU: its results, and the calls that take it."""

import json
import math
import random
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from clgen.emit import generate
from clgen.harness.check.validate import validate_artifact
from clgen.manifest import resolve
from clgen.spec import SpecError, parse_spec

from .cpu_checks import CPU, Checker, spec_of

# With one core, a work-item meets many tiles, so that patterns are both kept and replaced.
ONE_CORE = replace(CPU, compute_units=1)
PINNED = {"family": "replay"}
REPLAY = {"replay"}

TO_NCHW = {"op": "transpose", "perm": [0, 3, 1, 2]}
PAD = {"op": "pad", "paddings": [[0, 0], [0, 3], ["p", 1], [1, 2]], "value": 7}
ROLL = {"op": "roll", "axes": [1, 2], "shifts": ["p", -1]}
MIRROR = {"op": "pad", "paddings": [[0, 0], [1, 2], ["p", 1], [0, 0]], "mode": "edge"}
PACK = {"op": "relayout", "from": "NHWC", "to": "CHWN4c"}


def calls(names, count):
    rng = random.Random(names)
    extents = [1, 2, 3, 5, 8, 16, 17, 31, 48, 67, 130, 700]
    drawn = iter(lambda: {name: rng.choice(extents) for name in names}, None)
    kept = (values for values in drawn if math.prod(values.values()) <= 300_000)
    return [next(kept) for _ in range(count)]


@pytest.mark.parametrize(
    ("dtype", "ops"),
    [
        ("uint8", [TO_NCHW, PAD]),
        ("float16", [ROLL, PACK]),
        ("float32", [MIRROR, {"op": "reverse", "axes": [3]}]),
        ("uint8", [ROLL, TO_NCHW, {"op": "cast", "dtype": "float32"}]),
    ],
)
def test_chains_with_run_time_shapes_and_parameters(queue, dtype, ops):
    kernel = Checker(queue, spec_of("nhwc", dtype, *ops, schedule=PINNED), ONE_CORE)
    for number, values in enumerate(calls("nhwc", 25)):
        assert kernel.run(**values, p=number % 4) == REPLAY
    assert kernel.run(n=0, h=2, w=3, c=4, p=1) == set()


def joined(shapes, dtype, *ops):
    inputs = [{"shape": list(shape), "dtype": dtype} for shape in shapes]
    return {"inputs": inputs, "ops": [{"op": "concat", "axis": 2}, *ops], "schedule": PINNED}


def test_several_sources_of_which_some_are_tiny_or_empty(queue):
    turn = {"op": "transpose", "perm": [0, 2, 1]}
    kernel = Checker(queue, joined(["nha", "nhb", "nhc"], "uint8", turn), ONE_CORE)
    for values in calls("nha", 12):
        for b, c in [(1, 40), (0, 3)]:
            assert kernel.run(**values, b=b, c=c) == REPLAY


def test_the_gaps_of_a_view_stay_untouched(queue):
    views = {"outputs": [{"strides": [9000, 170, 2], "offset": 3}], "schedule": PINNED}
    spec = spec_of([9, 50, 81], "float16", {"op": "reverse", "axes": [1, 2]}, **views)
    spec["inputs"][0] |= {"strides": [-5000, 90, 1], "offset": 40_001}
    assert Checker(queue, spec, ONE_CORE).run() == REPLAY


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_cpus_without_avx_512(queue, dtype):
    artifact = generate(parse_spec(spec_of("nhwc", dtype, ROLL, PACK, schedule=PINNED)), ONE_CORE)
    older = replace(artifact, source=artifact.source.replace("__AVX512BW__", "NOT_DEFINED"))
    for values in calls("nhwc", 6):
        result = validate_artifact(older, queue, pinned={**values, "p": 2}, fallback=False)
        assert result.status == "passed", (values, result.message)


def test_the_host_replays_short_rows_that_repeat_often():
    manifest = generate(parse_spec(spec_of("nhwc", "uint8", ROLL)), ONE_CORE).manifest

    def family(n, h, w, c):
        [launch] = resolve(manifest, {"n": n, "h": h, "w": w, "c": c, "p": 3}).launches
        return launch.family

    assert family(500, 56, 56, 3) == "replay"
    assert family(1, 56, 56, 3) == "direct"
    assert family(500, 56, 56, 4096) == "direct"


def test_wide_elements_are_refused():
    spec = spec_of([8, 8], "float64", {"op": "reverse", "axes": [1]}, schedule=PINNED)
    with pytest.raises(SpecError, match="replay cannot run this spec"):
        generate(parse_spec(spec), CPU)


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
def test_no_race_and_no_access_out_of_bounds(tmp_path):
    pad = {**PAD, "paddings": [[0, 0], [0, 1], [2, 1], [1, 2]]}
    specs = [
        spec_of([2, 5, 11, 19], "uint8", TO_NCHW, pad, schedule=PINNED),
        spec_of([9, 3, 5, 6], "float32", PACK, schedule=PINNED),
        spec_of([151, 29], "float32", {"op": "reverse", "axes": [1]}, schedule=PINNED),
        joined([[3, 70, 1], [3, 70, 21]], "float16", {"op": "reverse", "axes": [1]}),
    ]
    file = tmp_path / "specs.json"
    file.write_text(json.dumps([{**spec, "name": f"s{k}"} for k, spec in enumerate(specs)]))
    options = ["--target", "cpu", "--oclgrind", "--no-fallback"]
    command = [sys.executable, "-m", "clgen", "validate", file, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, "4 of 4 passed" in result.stdout) == (0, True), result.stdout
