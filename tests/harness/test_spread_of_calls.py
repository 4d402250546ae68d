"""The calls chosen for a run-time-shape kernel. No device is needed."""

import math

import pytest

from clgen.emit import generate
from clgen.harness.check.spread import spread
from clgen.manifest import Variant, resolve
from clgen.manifest.stride_styles import OUTPUT_STYLES, Placement
from clgen.schedule import TARGETS
from clgen.spec import SpecError, parse_spec

BUDGET = 1 << 17


def build(shape, op, target="nvidia", strides=None):
    tensor = {"shape": shape, "dtype": "uint8", "strides": strides}
    spec = parse_spec({"inputs": [tensor], "ops": [op], "outputs": [{"strides": strides}]})
    return generate(spec, TARGETS[target]).manifest, spec


def calls(manifest, spec, seed=0, **pinned):
    trials, unreached = spread(manifest, spec, seed=seed, budget=BUDGET, pinned=pinned)
    return [resolve(manifest, *trial) for trial in trials], unreached


@pytest.mark.parametrize("target", ["nvidia", "cpu", "mali"])
@pytest.mark.parametrize("strides", [None, "runtime"])
def test_a_transpose_reaches_every_variant_and_an_empty_shape(target, strides):
    manifest, spec = build(list("nhwc"), {"op": "transpose", "perm": [0, 3, 1, 2]}, target, strides)
    found, unreached = calls(manifest, spec)
    assert unreached == []
    launched = {call.variant for call in found if call.launches}
    assert launched >= {"fallback", *range(len(manifest.variants))}
    sizes = [math.prod(call.inputs[0].shape) for call in found]
    assert {0, 1} <= set(sizes)
    assert max(sizes) > 1000


def test_run_time_strides_of_every_style():
    found, _ = calls(*build(list("abc"), {"op": "transpose"}, strides="runtime"))
    inputs = [call.inputs[0] for call in found if min(call.inputs[0].shape) > 1]
    assert any(t.strides == (t.shape[1] * t.shape[2], t.shape[2], 1) for t in inputs)
    assert any(t.strides[2] == 1 and t.strides[1] > t.shape[2] for t in inputs)
    assert any(min(t.strides) < 0 for t in inputs)
    assert any(0 in t.strides for t in inputs)


@pytest.mark.parametrize("seed", range(5))
def test_requirements_that_tie_symbols_together_are_met(seed):
    op = {"op": "space_to_batch", "block": ["p", "q"], "paddings": [["a", "b"], ["c", "d"]]}
    found, _ = calls(*build(["n", "h", "w", 3], op), seed=seed)
    assert any(c.outputs[0].shape[0] > c.inputs[0].shape[0] > 0 for c in found)


def test_the_search_follows_a_condition_and_reports_one_that_cannot_hold():
    manifest, spec = build(["m", "n"], {"op": "transpose"})
    general = manifest.variants[-1]
    rare = ["and", ["==", ["%", "m", 37], 0], ["<", 100, "m"], ["==", "n", ["+", "m", 11]]]
    manifest.variants[:] = [
        Variant("rare", rare, general.launches),
        Variant("never", ["<", "m", 0], general.launches),
        general,
    ]
    found, unreached = calls(manifest, spec)
    assert unreached == ["never"]
    assert {call.variant for call in found} == {0, 2, "fallback"}


def test_pinned_symbols_stay_and_may_pass_the_budget():
    found, _ = calls(*build(["m", "n"], {"op": "transpose"}), m=1_000_003)
    assert {call.inputs[0].shape[0] for call in found} == {1_000_003}
    assert any(call.inputs[0].shape[1] > 1 for call in found)


def test_pinned_symbols_that_break_a_requirement_are_refused():
    manifest, spec = build([1, "h", 4, 1], {"op": "space_to_depth", "block_size": 2})
    with pytest.raises(SpecError, match="space_to_depth"):
        calls(manifest, spec, h=5)


@pytest.mark.parametrize("style", OUTPUT_STYLES)
def test_an_output_never_overlaps_itself_or_starts_before_its_buffer(style):
    shape = (3, 1, 4, 5)
    for seed in range(20):
        strides, offset = Placement(style, seed).place(shape)
        places = [offset]
        for extent, stride in zip(shape, strides, strict=True):
            places = [place + i * stride for place in places for i in range(extent)]
        assert min(places) >= 0
        assert len(set(places)) == len(places)


def test_fixed_output_strides_limit_the_extents():
    outputs = [{"strides": [8, 1]}]
    inputs = [{"shape": ["m", "n"], "dtype": "int8"}]
    spec = parse_spec({"inputs": inputs, "ops": [{"op": "transpose"}], "outputs": outputs})
    found, _ = calls(generate(spec, TARGETS["generic"]).manifest, spec)
    shapes = [call.outputs[0].shape for call in found]
    assert any(rows > 1 and columns > 1 for rows, columns in shapes)
    assert all(rows <= 1 or columns <= 8 for rows, columns in shapes)


def test_the_search_finds_a_multiple_just_past_a_bound():
    manifest, spec = build(["m", 64], {"op": "transpose"})
    when = ["and", ["<=", 1025, "m"], ["==", ["%", "m", 16], 0]]
    manifest.variants.insert(0, Variant("rare", when, manifest.variants[-1].launches))
    assert "rare" not in calls(manifest, spec)[1]
