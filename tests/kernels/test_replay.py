"""The replayed tile, pinned, on calls that other kernels would take too."""

import math
import random

import pytest

from clgen.emit import generate
from clgen.harness.check.validate import validate_artifact
from clgen.manifest import resolve
from clgen.schedule import TARGETS
from clgen.spec import SpecError, parse_spec

EXTENTS = [1, 2, 3, 5, 8, 16, 17, 31, 48, 67, 130, 200, 1100]


def replayed(inputs, ops, target="generic", **fields):
    data = {"inputs": inputs, "ops": ops, "schedule": {"family": "replay"}, **fields}
    return generate(parse_spec(data), TARGETS[target])


def tensor(shape, dtype, **fields):
    return {"shape": list(shape), "dtype": dtype, **fields}


def shapes(names, count, most):
    """Small enough to check quickly."""
    rng = random.Random(len(names))
    drawn = iter(lambda: {name: rng.choice(EXTENTS) for name in names}, None)
    kept = (values for values in drawn if math.prod(values.values()) <= most)
    return [next(kept) for _ in range(count)]


def check(queue, artifact, calls):
    for values in calls:
        result = validate_artifact(artifact, queue, pinned=values, fallback=False)
        assert result.status == "passed", (values, result.message)


@pytest.mark.parametrize(
    ("perm", "dtype", "target"),
    [
        ([3, 1, 0, 2], "uint8", "nvidia"),
        ([4, 2, 0, 3, 1], "float16", "adreno"),
        ([2, 1, 0], "float64", "generic"),
        ([1, 3, 0, 2], "complex128", "generic"),
    ],
)
def test_transposes_of_any_shape(queue, perm, dtype, target):
    names = "abcde"[: len(perm)]
    artifact = replayed([tensor(names, dtype)], [{"op": "transpose", "perm": perm}], target)
    calls = shapes(names, 15, 200_000)
    assert {x.family for c in calls for x in resolve(artifact.manifest, c).launches} == {"replay"}
    check(queue, artifact, calls)


TO_NCHW = {"op": "transpose", "perm": [0, 3, 1, 2]}
BORDER = [[0, 0], [1, 2], ["p", 1], [0, 3]]


@pytest.mark.parametrize(
    ("dtype", "ops", "parameters"),
    [
        ("uint8", [TO_NCHW, {"op": "pad", "paddings": BORDER, "value": 7}], {"p": 2}),
        ("float16", [{"op": "pad", "paddings": BORDER, "mode": "edge"}], {"p": 5}),
        ("int8", [{"op": "roll", "axes": [1, 2], "shifts": ["p", -1]}, TO_NCHW], {"p": 3}),
        ("uint8", [TO_NCHW, {"op": "cast", "dtype": "float32"}], {}),
        (
            "float32",
            [{"op": "reverse", "axes": [1]}, {"op": "quantize", "dtype": "int8", "scale": 0.1}],
            {},
        ),
    ],
)
def test_chains(queue, dtype, ops, parameters):
    artifact = replayed([tensor("nhwc", dtype)], ops)
    check(queue, artifact, [{**each, **parameters} for each in shapes("nhwc", 10, 60_000)])


def test_several_sources(queue):
    inputs = [tensor(["n", "h", c], "uint8", name=f"in_{c}") for c in "abc"]
    join = {"op": "concat", "axis": 2, "in": [each["name"] for each in inputs]}
    artifact = replayed(inputs, [join, {"op": "transpose", "perm": [0, 2, 1]}])
    check(queue, artifact, shapes("nhabc", 10, 300_000))


def test_views(queue):
    inputs = [tensor("abc", "int16", strides="runtime")]
    ops = [{"op": "transpose", "perm": [2, 0, 1]}]
    artifact = replayed(inputs, ops, outputs=[{"strides": "runtime"}])
    check(queue, artifact, shapes("abc", 5, 20_000))


def test_a_fixed_shape_with_offsets(queue):
    ops = [{"op": "transpose", "perm": [3, 2, 1, 0]}]
    artifact = replayed([tensor([67, 3, 130, 2], "uint8", offset=5)], ops, outputs=[{"offset": 3}])
    check(queue, artifact, [{}])


def test_a_tile_that_overflows_its_stage(queue):
    """The planner takes a sparse input for dense if another source is."""
    inputs = [tensor([40, 9, 1], "uint8", name="a"), tensor([40, 9, 4000], "uint8", name="b")]
    ops = [
        {"op": "strided_slice", "in": ["b"], "out": ["thin"], "strides": [1, 1, 17]},
        {"op": "concat", "axis": 2, "in": ["a", "thin"]},
        {"op": "pad", "paddings": [[0, 0], [0, 0], [0, 1]], "value": 9},
    ]
    ops[0].update(begin=[0, 0, 0], end=[40, 9, 4000])
    check(queue, replayed(inputs, ops), [{}])


@pytest.mark.parametrize("batch", [16, "n"])
def test_a_batch_that_is_cut_in_two_ways_still_repeats(queue, batch):
    ops = [{"op": "space_to_batch", "block": [3, 3]}, {"op": "batch_to_space", "block": [2, 2]}]
    artifact = replayed([tensor([batch, 12, 12, 35], "uint8")], ops)
    check(queue, artifact, [{"n": 16}] if batch == "n" else [{}])


def test_several_results_are_refused():
    with pytest.raises(SpecError, match="replay cannot run this spec"):
        replayed([tensor([8, 8], "uint8")], [{"op": "split", "axis": 1, "sizes": [3, 5]}])
