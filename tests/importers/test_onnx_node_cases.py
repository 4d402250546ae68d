"""ONNX's own backend node tests, with their parameters bound as constants."""

import importlib
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases

from clgen.importers import import_model
from clgen.reference import numpy_dtype
from clgen.spec import DTYPES

from .checks import check_answers, device_sample
from .onnx_tools import save

OPS = (
    "Transpose Reshape Flatten Squeeze Unsqueeze Identity Concat Split Slice Pad Tile Expand "
    "SpaceToDepth DepthToSpace Gather Cast QuantizeLinear DequantizeLinear"
)


def collect():
    """Importing an op's module generates its cases; `collect_testcases` would import them all."""
    with warnings.catch_warnings(action="ignore"):
        for op in OPS.split():
            importlib.import_module(f"{node_cases.__name__}.{op.lower()}")
    return {case.name: case for case in node_cases._NodeTestCases}


def tensors_of(case):
    [(inputs, outputs)] = case.data_sets
    infos = [*case.model.graph.input, *case.model.graph.output]
    return {
        info.name: numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x
        for info, x in zip(infos, [*inputs, *outputs], strict=True)
    }


def expected_refusal(case):
    """Words of the reason why the case is outside what clgen takes, if it is."""
    tensors = list(tensors_of(case).values())
    if any(isinstance(tensor, list) for tensor in tensors):
        return "unsupported type"
    dtypes = {numpy_dtype(name) for name in DTYPES}
    if any(tensor.dtype not in dtypes for tensor in tensors):
        return "unsupported type|per axis"
    if "quantize" in case.name and tensors[1].size > 1:
        return "per axis"
    if "gather" in case.name and tensors[1].size > 1:
        return "not at a constant scalar"
    return None


CASES = collect()
TAKEN = [name for name, case in CASES.items() if not expected_refusal(case)]


def import_case(case, folder):
    model, tensors = onnx.ModelProto(), tensors_of(case)
    model.CopyFrom(case.model)
    if model.graph.node[0].op_type != "Concat":
        for info in model.graph.input[1:]:
            array = np.asarray(tensors[info.name])
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
        del model.graph.input[1:]
    return import_model(save(folder, model))


def check_case(name, folder, queue=None):
    imported = import_case(CASES[name], folder)
    assert imported.summary["not_taken"] == []
    [spec] = imported.specs
    [use] = spec.meta["instances"]
    assert use["outputs"] == [output.name for output in CASES[name].model.graph.output]
    check_answers(spec, tensors_of(CASES[name]), queue)


def test_the_cases_are_there():
    assert len(TAKEN) >= 90


@pytest.mark.parametrize("name", TAKEN)
def test_case_in_numpy(name, tmp_path):
    check_case(name, tmp_path)


@pytest.mark.parametrize("name", device_sample(TAKEN, 5))
def test_case_on_the_device(name, tmp_path, queue):
    check_case(name, tmp_path, queue)


@pytest.mark.parametrize("name", [name for name in CASES if name not in TAKEN])
def test_other_case_is_listed_with_its_reason(name, tmp_path):
    imported = import_case(CASES[name], tmp_path)
    assert imported.specs == []
    [node] = imported.summary["not_taken"]
    assert any(words in node["reason"] for words in expected_refusal(CASES[name]).split("|"))
