"""Specs at the edges of what the planner can do, with no device."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from clgen.emit import generate
from clgen.manifest import resolve
from clgen.ops import lower
from clgen.schedule import TARGETS, plan
from clgen.spec import SpecError, parse_spec

HERE = Path(__file__).parent
HARD = {
    spec["name"]: spec
    for spec in map(json.loads, (HERE / "hard_specs.jsonl").read_text().splitlines())
}


def generated(shape, *ops, target="nvidia", dtype="uint8", **more):
    spec = {"inputs": [{"shape": shape, "dtype": dtype}], "ops": list(ops), **more}
    return generate(parse_spec(spec), TARGETS[target])


@pytest.mark.parametrize("name", ["slice_then_transpose", "pinned_tile_small_bounds"])
def test_extents_that_may_be_tiny_get_a_tile(name):
    manifest = generate(parse_spec(HARD[name]), TARGETS["nvidia"]).manifest
    assert {"local_tile", "replay"} & {launch.family for launch in manifest.launches}


@pytest.mark.parametrize("between", [[], [{"op": "reverse", "axes": [0]}]])
@pytest.mark.parametrize("target", ["nvidia", "cpu"])
def test_the_source_grows_slowly_with_rolls(target, between):
    ops = [op for roll in HARD["fourteen_rolls"]["ops"] for op in (roll, *between)]
    few, many = (generated(["h", "w"], *some, target=target).source for some in (ops[:2], ops))
    assert len(many) < 7 * len(few)


def test_random_graphs_with_symbols_plan_without_an_internal_error():
    script = HERE.parents[1] / "scripts" / "plan_random.py"
    command = [sys.executable, script, "56", "--jobs", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) > 40


@pytest.mark.parametrize("side", [46250, 46295])
def test_the_portable_counter_takes_its_last_step_within_32_bits(side):
    spec = {"inputs": [{"shape": [side, side], "dtype": "uint8"}], "ops": [{"op": "transpose"}]}
    [kernel] = plan(lower(parse_spec(spec)), TARGETS["mali"]).portable
    assert kernel.index_bits == 32
    assert side * side + kernel.groups * kernel.local_size < 1 << 31


@pytest.mark.parametrize("target", ["nvidia", "mali"])
def test_a_vector_width_that_the_shape_forbids_is_refused(target):
    reverse = {"op": "reverse", "axes": [0]}
    assert generated([9, 64], reverse, target=target, schedule={"vector_width": 16})
    with pytest.raises(SpecError, match=r"vector_width.*at most 8"):
        generated([9, 60], reverse, target=target, schedule={"vector_width": 16})


def test_no_variant_has_bounds_that_contradict():
    manifest = generated([1, "h", "w", 3], {"op": "transpose", "perm": [0, 3, 1, 2]}).manifest
    assert "interleave" not in [variant.name for variant in manifest.variants]
    assert resolve(manifest, {"h": 224, "w": 224}).launches[0].family == "local_tile"


def test_the_header_comment_names_an_output_s_offset():
    outputs = [{"name": "y", "strides": [8, 1], "offset": 37}]
    source = generated([3, 5], {"op": "transpose", "out": ["y"]}, outputs=outputs).source
    assert "offset 37" in source.partition("*/")[0]
