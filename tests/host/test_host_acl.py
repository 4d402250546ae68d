"""The helper and the adapter for the Arm Compute Library."""

import random
import re
import signal

import numpy as np
import pytest

from clgen import reference
from clgen.export.folder import write_folder
from clgen.export.quantisation import meanings
from clgen.harness.random.specs import random_spec
from clgen.spec import SpecError, parse_spec


@pytest.fixture(scope="module")
def folder(tools, tmp_path_factory):
    def bytes_in(*quantisation, shape=(2,)):
        fields = dict(zip(("scale", "zero_point"), quantisation, strict=False))
        return {"shape": list(shape), "dtype": "uint8", **fields}

    names = "copy_8", "space_to_batch_8", "space_to_batch_32", "nhwc_to_nchw_32"
    path = tools.library(tmp_path_factory.mktemp("acl"), *names)
    specs = {
        "join": ([bytes_in("s", "z"), bytes_in("s2", "z2")], {"op": "concat", "axis": 0}),
        "real": ([bytes_in(0.5, "z")], {"op": "dequantize"}),
        "margin": ([bytes_in(shape=(2, 1))], {"op": "pad", "paddings": [[1, 0], [0, 0]]}),
    }
    kernels = [{"name": name, "inputs": xs, "ops": [op]} for name, (xs, op) in specs.items()]
    write_folder([tools.generate(spec) for spec in kernels], path)
    return path


@pytest.mark.device
def test_the_helper_on_padded_tensors_and_sub_tensors(tools, folder):
    arguments = "-iquote", folder, tools.programs / "acl.c", "-lOpenCL"
    tools.run(tools.compile(folder / "helper", *arguments))


@pytest.mark.device
def test_the_adapter_gives_the_right_result_or_refuses(tools, folder):
    search = "-I", tools.programs / "acl_stand_in", "-iquote", folder, "-fno-exceptions"
    source = tools.programs / "acl_adapter.cpp"
    program = tools.compile(folder / "run", *search, source, "-lOpenCL", cpp=True, sanitize=False)
    tools.run(program)
    done = tools.run(program, "a bad run", check=False)
    assert done.returncode == -signal.SIGABRT and "requantise" in done.stderr


def test_the_adapter_needs_only_what_acl_has(tools, folder):
    headers = tools.root / "build" / "acl"
    if not headers.is_dir():
        pytest.skip("run scripts/acl-headers to get the Arm Compute Library's headers")
    search = "-isystem", headers, "-iquote", folder
    source = tools.programs / "acl_adapter.cpp"
    unit = tools.compile(folder / "unit.o", "-c", *search, source, cpp=True, sanitize=False)
    called = set(re.findall(r"U (cl[A-Z]\w+)", tools.run("nm", "-u", unit).stdout))
    stubs = (headers / "arm_compute/core/CL/OpenCL.h").read_text()
    assert "clEnqueueNDRangeKernel" in called
    assert called <= set(re.findall(r"DECLARE_FUNCTION_PTR\((\w+)\)", stubs))


def test_a_parameter_that_is_said_not_to_matter_does_not():
    rng = random.Random(2)
    told = set()
    for _ in range(400):
        spec = random_spec(rng, symbolic=False, max_elements=200)
        inputs = spec["inputs"]
        if len(inputs) > 1 or "int" not in inputs[0]["dtype"]:
            continue
        data = [np.ones(inputs[0]["shape"], inputs[0]["dtype"])]
        twins = [spec | {"inputs": [inputs[0] | {"scale": 1, "zero_point": z}]} for z in (3, 4)]
        try:
            first, second = (reference.evaluate(twin, data) for twin in twins)
        except SpecError:
            continue
        matters = meanings(parse_spec(twins[0]), len(first))[0].zero_point is not None
        assert matters or [y.tobytes() for y in first] == [y.tobytes() for y in second], spec
        told.add(matters)
    assert told == {True, False}
