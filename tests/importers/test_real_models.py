"""Whole networks: every spec must reproduce the tensors of ONNX Runtime or LiteRT."""

import math
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from clgen.importers import import_model

from . import onnx_tools, tflite_tools
from .checks import ALL_ON_DEVICE, check_specs, device_sample, groups, instances

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
# Each model, with its batch size if that is dynamic and whether the import fixes it.
MODELS = [
    ("light_shufflenet.onnx", None, False),
    ("light_densenet121.onnx", None, False),
    ("light_inception_v1.onnx", None, False),
    ("light_inception_v2.onnx", None, False),
    ("nmp.onnx", 1, True),
    ("nmp.onnx", 2, False),
    ("nmp.tflite", 2, True),
    ("nmp.tflite", 2, False),
    ("face_detection_short_range.tflite", None, False),
    ("face_detection_full_range_sparse.tflite", None, False),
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


@pytest.fixture(scope="module", params=MODELS, ids=lambda entry: "-".join(map(str, entry)))
def network(request):
    name, batch, is_fixed = request.param
    path = (
        LIGHT if name.startswith("light") else request.getfixturevalue("shared") / "models"
    ) / name
    start = time.process_time()
    imported = import_model(path, {"batch": batch} if is_fixed else {})
    seconds = time.process_time() - start
    if path.suffix == ".tflite":
        tensors = tflite_tools.all_tensors(path, batch)
    else:
        model = with_random_weights(onnx.load(path))
        batch_name = model.graph.input[0].type.tensor_type.shape.dim[0].dim_param
        tensors = onnx_tools.all_tensors(
            model, onnx_tools.random_inputs(model, {batch_name: batch})
        )
    assert imported.summary["dynamic"] == bool(batch and not is_fixed)
    return imported, tensors, seconds


def test_specs_in_numpy(network):
    imported, tensors, _ = network
    assert imported.specs
    check_specs(imported.specs, tensors)


def test_specs_on_the_device(network, queue):
    imported, tensors, _ = network
    specs = device_sample(imported.specs, 1)
    check_specs(specs, tensors, queue)
    if ALL_ON_DEVICE:
        print(f"{len(specs)} specs with {len(instances(imported))} uses ran on the device")


def test_every_movement_node_is_taken_quickly(network):
    imported, _, seconds = network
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
