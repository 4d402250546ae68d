"""ONNX's own backend node tests, with their parameters bound as constants."""

import importlib
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases

from clgen.importers import import_model
from clgen.spec import DTYPES

from .checks import check_answers, device_sample
from .onnx_tools import save

OPS = (
    "Transpose Reshape Flatten Squeeze Unsqueeze Identity Concat Split Slice Pad Tile Expand "
    "SpaceToDepth DepthToSpace Gather Cast QuantizeLinear DequantizeLinear "
    "GatherElements GatherND ScatterND TensorScatter Resize Upsample"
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
    if any(tensor.dtype.name not in [*DTYPES, "int4", "uint4"] for tensor in tensors):
        return "unsupported type"
    if case.name.startswith("test_cast") and "int4" in tensors[-1].dtype.name:
        return "casts to 4 bits"
    attributes = {attribute.name: attribute.s for attribute in case.model.graph.node[0].attribute}
    if "resize" in case.name and attributes.get("mode") in (b"linear", b"cubic"):
        return "interpolates"
    if "reduction" in attributes:
        return "reduction"
    return None


CASES = collect()
TAKEN = [name for name, case in CASES.items() if not expected_refusal(case)]


# Their indices and scales may be inputs too.
AT_RUN_TIME = [name for name in TAKEN if re.search("gather|scatter|quantize", name)]


def import_case(case, folder, bind=True):
    model, tensors = onnx.ModelProto(), tensors_of(case)
    model.CopyFrom(case.model)
    if bind and model.graph.node[0].op_type != "Concat":
        for info in model.graph.input[1:]:
            array = np.asarray(tensors[info.name])
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
        del model.graph.input[1:]
    return import_model(save(folder, model))


def check_case(name, folder, queue=None, bind=True):
    imported = import_case(CASES[name], folder, bind)
    assert imported.summary["not_taken"] == []
    [spec] = imported.specs
    [use] = spec.meta["instances"]
    assert use["outputs"] == [output.name for output in CASES[name].model.graph.output]
    check_answers(spec, tensors_of(CASES[name]), queue)


def test_the_cases_are_there():
    assert len(TAKEN) >= 120


@pytest.mark.parametrize("name", TAKEN)
def test_case_in_numpy(name, tmp_path):
    check_case(name, tmp_path)


@pytest.mark.parametrize("name", AT_RUN_TIME)
def test_case_with_inputs_in_numpy(name, tmp_path):
    check_case(name, tmp_path, bind=False)


@pytest.mark.parametrize("name", device_sample(AT_RUN_TIME, 3))
def test_case_with_inputs_on_the_device(name, tmp_path, queue):
    check_case(name, tmp_path, queue, bind=False)


@pytest.mark.parametrize("name", device_sample(TAKEN, 5))
def test_case_on_the_device(name, tmp_path, queue):
    check_case(name, tmp_path, queue)


@pytest.mark.parametrize("name", [name for name in CASES if name not in TAKEN])
def test_other_case_is_listed_with_its_reason(name, tmp_path):
    imported = import_case(CASES[name], tmp_path)
    assert imported.specs == []
    [node] = imported.summary["not_taken"]
    assert expected_refusal(CASES[name]) in node["reason"]
