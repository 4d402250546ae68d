"""Each of the harness's checks, on a kernel that breaks just that one."""

import re
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from clgen import harness
from clgen.emit import generate
from clgen.harness.check import capacity, compare
from clgen.harness.check.known import known_data
from clgen.manifest import resolve
from clgen.runtime import DeviceError
from clgen.schedule import TARGETS
from clgen.spec import Case, SpecError, parse_spec

validate_artifact = partial(harness.validate_artifact, cache=False)


def test_a_right_kernel_passes_with_its_fallback(fixed_kernel, queue):
    result = validate_artifact(fixed_kernel(), queue)
    assert (result.ok, result.checked) == (True, 2)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("if (i == 0) y[53] = 0;", "byte 212 of y, past the end"),
        ("if (i == 0) y[-1] = 0;", "byte -4 of y, before the start"),
        ("if (i == 0) y[5] = 0;", "byte 20 of y, in a gap"),
        ("if (i == 0) x[3] ^= 1;", "byte 12 of x, which is an input"),
        ("if (i == 0) t[35] = 0;", "byte 140 of t, past the end"),
        ("#ifdef CLGEN_PORTABLE\ny[row * 8 + column] = 0;\n#endif", "the portable fallback"),
    ],
)
def test_stray_stores_are_found(fixed_kernel, queue, statement, message):
    result = validate_artifact(fixed_kernel(statement), queue)
    assert result.status == "wrong"
    assert message in result.message


def test_a_wrong_element_is_traced_to_its_source(fixed_kernel, queue):
    result = validate_artifact(
        fixed_kernel("if (row == 6 && column > 1) y[48 + column] ^= 1;"), queue
    )
    assert "3 of 35 elements of y are wrong; the first is y[6, 2]" in result.message
    assert "from x[2, 6]" in result.message
    got, expected = (int(bits, 16) for bits in re.findall(r"0x\w+", result.message))
    assert got ^ expected == 1


@pytest.mark.parametrize("store", ["y[row", "t[i] ="])
def test_poison_shows_a_missing_store(fixed_kernel, queue, store):
    result = validate_artifact(fixed_kernel(f"if (i != 9) {store}", store), queue)
    assert "0xa5a5a5a5" in result.message
    assert "never written" in result.message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strides": [5, 1]}, "the spec gives [8, 1]"),
        ({"shape": [7, 4]}, "the manifest gives the shapes"),
        ({"bytes": 208}, "208 bytes, which cannot hold"),
        ({"dtype": "int32"}, "int32"),
    ],
)
def test_the_manifest_must_agree_with_the_spec(fixed_kernel, queue, change, message):
    artifact = fixed_kernel()
    artifact.manifest.outputs[0] = replace(artifact.manifest.outputs[0], **change)
    assert message in validate_artifact(artifact, queue).message


@pytest.mark.parametrize(("shift", "ok"), [(0, True), (1, False)])
def test_an_alias_must_give_what_the_kernel_gives(queue, shift, ok):
    tensor = {"shape": [4, 6], "dtype": "int16"}
    spec = {"inputs": [tensor], "ops": [{"op": "slice", "begin": [1, 0], "size": [2, 6]}]}
    artifact = generate(parse_spec(spec), TARGETS["generic"])
    [alias] = artifact.manifest.alias
    artifact.manifest.alias[0] = replace(alias, offset=alias.offset + shift)
    assert validate_artifact(artifact, queue, fallback=False).ok == ok


@pytest.mark.parametrize(("atol", "ok"), [(0, False), (0.25, False), (0.5, True)])
def test_known_answers_and_their_tolerance(fixed_kernel, queue, atol, ok):
    artifact = fixed_kernel()
    x = np.arange(35.0).reshape(5, 7)
    answer = {"shape": [7, 5], "dtype": "float32", "data": (x.T + 0.5).ravel().tolist()}
    case = Case(spec=artifact.manifest.spec, data=[x.ravel().tolist()], expect=[answer], atol=atol)
    assert validate_artifact(artifact, queue, known=known_data(case)).ok == ok


@pytest.mark.parametrize("value", [256, -1, 1.5, "one", None, [1], float("nan")])
def test_case_data_must_fit_its_type(value):
    spec = {"inputs": [{"shape": [1], "dtype": "uint8"}], "ops": [{"op": "transpose"}]}
    with pytest.raises(SpecError, match=r"data\[0\]: expected a flat list of uint8"):
        known_data(Case(spec=spec, data=[[value]]))


@pytest.mark.parametrize("last_op", [{"op": "reverse", "axes": []}, {"op": "dequantize"}])
def test_large_tensors_are_compared_in_full(monkeypatch, last_op):
    monkeypatch.setattr(compare, "_BLOCK_ELEMENTS", 16)
    monkeypatch.setattr(compare, "_WHOLE_ELEMENTS", 32)
    tensor = {"shape": [21, 3, 4], "dtype": "uint8", "scale": 1.0}
    spec = parse_spec({"inputs": [tensor], "ops": [{"op": "transpose"}, last_op]})
    x = np.arange(252, dtype=np.uint8).reshape(21, 3, 4)
    y = x.T.astype(np.float32 if last_op["op"] == "dequantize" else np.uint8)
    assert compare.against_reference(spec, {}, [x], [y]) is None
    y[3, 2, 20] = y[2, 1, 17] = 0
    mismatch = compare.against_reference(spec, {}, [x], [y])
    assert (mismatch.where, mismatch.wrong, mismatch.expected) == ((2, 1, 17), 2, x[17, 1, 2])


def test_a_huge_tensor_inside_a_spec_is_never_made():
    ops = [{"op": "tile", "multiples": [1 << 44]}, {"op": "slice", "begin": [7], "size": [4]}]
    spec = parse_spec({"inputs": [{"shape": [3], "dtype": "int8"}], "ops": ops})
    x = np.array([1, 2, 3], np.int8)
    assert compare.against_reference(spec, {}, [x], [x[[1, 2, 0, 1]]]) is None
    assert compare.against_reference(spec, {}, [x], [x[[1, 2, 0, 0]]]).where == (3,)


def test_too_large_for_the_device_or_the_host(fixed_kernel):
    manifest = fixed_kernel().manifest
    manifest.inputs[0] = replace(manifest.inputs[0], bytes=1 << 48)

    def check(**limits):
        device = SimpleNamespace(name="a GPU", kind="gpu", **limits)
        capacity.check_capacity(resolve(manifest), device, guard=0)

    with pytest.raises(DeviceError, match=r"x is too large for a GPU.* 1\.0 MiB in one buffer"):
        check(max_allocation=1 << 20, memory=1 << 50)
    with pytest.raises(DeviceError, match=r"the device has 2\.0 MiB"):
        check(max_allocation=1 << 50, memory=2 << 20)
    with pytest.raises(SpecError, match="too large for this host"):
        check(max_allocation=1 << 50, memory=1 << 50)
