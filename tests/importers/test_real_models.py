"""Whole networks: every spec must reproduce the tensors of ONNX Runtime or LiteRT."""

import math
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from clgen.importers import import_model
from clgen.importers.check import check_model, on_device

from .checks import device_sample, groups, in_numpy, instances
from .onnx_tools import save

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
# Each model, with the dimensions that the import fixes.
MODELS = [
    ("light_shufflenet.onnx", {}),
    ("light_densenet121.onnx", {}),
    ("light_inception_v1.onnx", {}),
    ("light_inception_v2.onnx", {}),
    ("nmp.onnx", {"batch": 1}),
    ("nmp.onnx", {}),
    ("nmp.tflite", {"batch": 2}),
    ("nmp.tflite", {}),
    ("face_detection_short_range.tflite", {}),
    ("face_detection_full_range_sparse.tflite", {}),
]


def with_random_weights(model):
    """The light models' weights are all alike, so a wrong channel order would not show."""
    rng = np.random.default_rng(0)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in [node for node in model.graph.node if node.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(constants[node.input[0]]).tolist()
        weights = rng.random(shape, np.float32)
        weights = (
            weights + 0.5 if len(shape) == 1 else (weights - 0.5) / math.prod(shape[1:]) ** 0.5
        )
        model.graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        model.graph.node.remove(node)
    model.ir_version = 4
    return model


@pytest.fixture(scope="module", params=MODELS, ids=lambda entry: "-".join([entry[0], *entry[1]]))
def network(request, tmp_path_factory):
    name, dims = request.param
    if name.startswith("light"):
        path = save(tmp_path_factory.mktemp("model"), with_random_weights(onnx.load(LIGHT / name)))
    else:
        path = request.getfixturevalue("shared") / "models" / name
    start = time.process_time()
    imported = import_model(path, dims)
    seconds = time.process_time() - start
    assert imported.summary["dynamic"] == (name.startswith("nmp") and not dims)
    return imported, path, dims, seconds


def test_specs_equal_the_runtime(network, queue):
    """A sample of them on the device, and the others in numpy."""
    imported, path, dims, _ = network
    sample = {spec.name for spec in device_sample(imported.specs, 1)}

    def runner(spec):
        return (on_device(queue) if spec.name in sample else in_numpy)(spec)

    outcome = check_model(path, imported.specs, runner, dims)
    assert outcome.uses
    assert outcome.differences == []


def test_every_movement_node_is_taken_quickly(network):
    imported, _, _, seconds = network
    assert imported.summary["not_taken"] == []
    assert seconds < 5
    # These models have at most one dynamic dimension, which must not get lost on the way.
    assert len({name for _, use in instances(imported) for name in use.get("symbols", ())}) <= 1


def test_each_channel_shuffle_is_one_launch():
    imported = import_model(LIGHT / "light_shufflenet.onnx")
    assert groups(imported).count(["Reshape", "Transpose", "Reshape"]) == 16
    rows = [row for row in imported.summary["specs"] if row["nodes"] == 3 * row["uses"]]
    assert sum(row["launches_before"] for row in rows) == 16
    assert sum(row["launches_after"] for row in rows) == 16
    assert len(rows) < 16


def test_dense_blocks_stay_apart_and_could_be_views():
    imported = import_model(LIGHT / "light_densenet121.onnx")
    assert groups(imported) == [["Concat"]] * 58
    assert [view["dense"] for view in imported.summary["views"]] == [True] * 58
    assert len(imported.summary["folded"]) == 242
