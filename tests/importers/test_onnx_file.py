"""Weights inside an ONNX file stay there until they are asked for."""

import random
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from clgen.importers import import_model
from clgen.importers.onnx_file import OnnxFile
from clgen.spec import SpecError

from .checks import groups
from .onnx_tools import parse, save

WEIGHTS = np.arange(4 << 18, dtype=np.float32).reshape(4, -1)


@pytest.fixture
def path(tmp_path):
    """Weights as raw bytes, as a list of floats and in a node, and a shape cut from a long list."""
    model = parse("""g (float[2,4] x) => (float[] y) <int64[2] places = {4, 2}> {
        a = MatMul(x, raw)\n b = MatMul(x, listed)\n c = MatMul(x, held)
        shape = Gather(numbers, places)\n y = Reshape(x, shape) }""")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "raw"))
    model.graph.initializer.append(helper.make_tensor("listed", 1, WEIGHTS.shape, WEIGHTS))
    model.graph.initializer.append(numpy_helper.from_array(np.arange(10_000), "numbers"))
    held = helper.make_node("Constant", [], ["held"], value=numpy_helper.from_array(WEIGHTS))
    model.graph.node.insert(0, held)
    return save(tmp_path, model)


def test_weights_are_read_on_request(path):
    tracemalloc.start()
    file = OnnxFile(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < WEIGHTS.nbytes / 10 and file.model.ByteSize() < 1000
    graph = file.model.graph
    assert graph.node[1:] == onnx.load(path).graph.node[1:]
    for tensor in (*graph.initializer[1:3], graph.node[0].attribute[0].t):
        np.testing.assert_array_equal(file.contents(tensor), WEIGHTS)


def test_a_parameter_can_come_from_a_large_tensor(path):
    imported = import_model(path)
    assert groups(imported) == [["Reshape"]]
    assert imported.specs[0].to_dict()["ops"][0]["shape"] == [4, 2]


def test_a_large_file_that_is_cut_off_or_wrong_is_refused(path):
    whole, rng = path.read_bytes(), random.Random(0)
    cuts = [whole[:length] for length in (*range(100_000, len(whole), 1_500_000), -3, -1)]
    for content in [*cuts, bytes(100_000), b"\xff" * 100_000, rng.randbytes(100_000)]:
        path.write_bytes(content)
        with pytest.raises(SpecError, match="is cut off"):
            import_model(path)
