"""The GPU kernel for moves that compute or repeat: when it is chosen, and that it is right."""

import pytest

from clgen.emit import generate
from clgen.harness.check.validate import validate_artifact
from clgen.manifest import Scope, resolve
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

NORMALISE = [
    {"op": "gather", "axis": -1, "indices": [2, 1, 0]},
    {"op": "cast", "dtype": "float32"},
    {"op": "divide", "value": [58.395, 57.12, 57.375]},
    {"op": "cast", "dtype": "float16"},
]


def frame(shape, strides, *ops):
    inputs = [{"shape": shape, "dtype": "uint8", "strides": strides}]
    return {"inputs": inputs, "ops": [*NORMALISE, *ops]}


def to(layout):
    return {"op": "relayout", "from": "HWC", "to": layout}


INT4 = {
    "inputs": [{"shape": [296, 64], "dtype": "int8"}, {"shape": [296, 4], "dtype": "float16"}],
    "ops": [
        {"op": "unpack_int4", "in": ["x0"], "out": ["q"]},
        {"op": "dequantize", "dtype": "float16", "axis": 1, "block_size": 32, "in": ["q", "x1"]},
        {"op": "transpose"},
    ],
}
UPSAMPLE = {
    "inputs": [{"shape": [3, 5, "w"], "dtype": "int8"}, {"shape": [2, 10, "2*w"], "dtype": "int8"}],
    "ops": [
        {"op": "resize_nearest", "axes": [1, 2], "scales": [2, 2], "in": ["x0"], "out": ["up"]},
        {"op": "concat", "axis": 0, "in": ["up", "x1"]},
    ],
}
LETTERBOX = {"op": "pad", "paddings": [[0, 0], [2, 1], [8, 0]]}


def test_weights_with_full_blocks_are_replayed_along_their_outer_axis(queue):
    tensor = {"shape": ["o", "i", 3, 3], "dtype": "int8"}
    ops = [{"op": "relayout", "from": "OIHW", "to": "OIHW4i16o4i"}]
    spec = parse_spec({"inputs": [tensor], "ops": ops, "schedule": {"family": "replay"}})
    artifact, values = generate(spec, TARGETS["nvidia"]), {"o": 208, "i": 48}
    assert Scope(values, artifact.manifest.definitions).value("repeats") > 1
    assert validate_artifact(artifact, queue, pinned=values, fallback=False).status == "passed"


@pytest.mark.parametrize(
    ("spec", "values", "variant"),
    [
        (frame([5, 24, 4], [96, 4, 1], to("CHW"), LETTERBOX), {}, "fixed"),
        (frame([5, "w", 3], ["pitch", 3, 1], to("CHW")), {"w": 24, "pitch": 80}, "patch8"),
        (frame([5, 24, 3], ["pitch", 3, 1], to("CHW4c")), {"pitch": 75}, "patch8"),
        (frame([2, "w", 3], None), {"w": 700}, "pixels"),
        (INT4, {}, "fixed"),
        (UPSAMPLE, {"w": 16}, "patch16"),
    ],
)
def test_whole_words_are_stored_and_right(queue, spec, values, variant):
    artifact = generate(parse_spec(spec), TARGETS["nvidia"])
    call = resolve(artifact.manifest, values)
    assert artifact.manifest.variants[call.variant].name == variant
    assert len(call.launches) == 1
    assert variant == "pixels" or "lanes[lane] =" in artifact.source
    result = validate_artifact(artifact, queue, pinned=values, fallback=False)
    assert (result.status, result.notes) == ("passed", ())
