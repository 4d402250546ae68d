"""The tile that spans any number of run-time axes, on shapes that other variants would take too."""

import math
import random
from dataclasses import replace

import pytest

from clgen.emit import generate
from clgen.harness.check.validate import validate_artifact
from clgen.manifest import resolve
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

EXTENTS = [1, 2, 3, 5, 8, 16, 17, 31, 48, 67, 130, 200, 1100]


def transpose(shape, perm, dtype, **fields):
    inputs = [{"shape": list(shape), "dtype": dtype, **fields}]
    return {"inputs": inputs, "ops": [{"op": "transpose", "perm": perm}]}


def only_packed(data, target):
    artifact = generate(parse_spec(data), TARGETS[target])
    variants = [v for v in artifact.manifest.variants if v.name.endswith("packed")]
    return replace(artifact, manifest=replace(artifact.manifest, variants=variants))


def shapes(names, count, most):
    """Small enough to check quickly, and with the elements of at least one vector."""
    rng = random.Random(len(names))
    drawn = iter(lambda: {name: rng.choice(EXTENTS) for name in names}, None)
    kept = (values for values in drawn if 16 <= math.prod(values.values()) <= most)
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
        ([0, 2, 1], "float32", "amd"),
        ([2, 1, 0, 3], "uint8", "generic"),
        ([2, 1, 0], "float64", "nvidia"),
        ([1, 3, 0, 2], "complex128", "generic"),
    ],
)
def test_any_shape(queue, perm, dtype, target):
    names = "abcde"[: len(perm)]
    check(queue, only_packed(transpose(names, perm, dtype), target), shapes(names, 25, 300_000))


def test_fixed_axes_and_offsets(queue):
    data = transpose(["a", 3, "b", 2], [3, 2, 1, 0], "uint8", offset=5)
    artifact = only_packed({**data, "outputs": [{"offset": 3}]}, "generic")
    check(queue, artifact, shapes("ab", 12, 50_000))


def test_tables_beside_other_parts_keep_the_barriers_outside_branches(queue):
    data = {
        "inputs": [{"name": "x", "shape": ["a", "b", "c"], "dtype": "int16"}],
        "ops": [
            {"op": "reverse", "axes": [0], "in": ["x"], "out": ["r"]},
            {"op": "transpose", "perm": [2, 1, 0], "in": ["x"], "out": ["p"]},
            {"op": "transpose", "perm": [0, 2, 1], "in": ["x"], "out": ["q"]},
        ],
        "outputs": [{"name": "r"}, {"name": "p"}, {"name": "q"}],
    }
    artifact = only_packed(data, "generic")
    assert artifact.source.count("barrier(") == artifact.source.count("\n    barrier(")
    calls = shapes("abc", 8, 50_000)
    assert len(resolve(artifact.manifest, calls[0]).launches) == 1
    check(queue, artifact, calls)
