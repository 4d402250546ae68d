"""The harness can fail: faults planted in each family's generated kernels are caught.

Most faults are planted by generating the kernel for a slightly wrong spec, and presenting it with
the right spec and tensors. So they do not depend on the wording of the generated code.
"""

import json
import re
import shutil
from dataclasses import replace

import pytest

from clgen.emit import generate
from clgen.harness import validate_artifact
from clgen.runtime import device_of
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

FORMS = [
    ("direct", "nvidia"),
    ("direct", "cpu"),
    ("local_tile", "nvidia"),
    ("replay", "generic"),
    ("register_tile", "mali"),
    ("register_tile", "cpu"),
]

# What `kernel` gets wrong, and what the harness must say of it.
FAULTS = {
    "guard admits one too many": ({"read": 46, "padding": 2}, r"got: .*\n.*the fill value"),
    "guard stops one short": ({"padding": 2}, "it was never written"),
    "wrong fill": ({"fill": 78}, r"got: +78 .*\nexpected: 77 .*the fill value"),
    "store past the end": ({"padding": 4}, "past the end of its"),
    "swapped strides": ({"middle": (2025, 4050)}, r"the first is y\[0, 0, 1, 0\].*\n.*\n.*from x"),
}


def kernel(family, target, read=45, padding=3, fill=77, middle=(4050, 2025)):
    """Pads the slowest axis of the result. For the tiles, that is the input's fastest."""
    if family == "direct":
        shape, perm = [read, 2, 2, 45], [0, 1, 2, 3]
    else:
        shape, perm = [45, 2, 2, read], [3, 1, 2, 0]
    spec = {
        "name": "k",
        "inputs": [{"name": "x", "shape": shape, "strides": [45, *middle, 1], "dtype": "int32"}],
        "ops": [
            {"op": "transpose", "perm": perm},
            {"op": "pad", "paddings": [[0, padding], [0, 0], [0, 0], [0, 0]], "value": fill},
        ],
        "outputs": [{"name": "y"}],
        "schedule": {"family": family},
    }
    artifact = generate(parse_spec(spec), TARGETS[target])
    assert family in [launch.family for launch in artifact.manifest.launches]
    return artifact


def check(artifact, queue):
    return validate_artifact(artifact, queue, fallback=False, cache=False)


def without_barriers(artifact):
    source, count = re.subn(r"\bbarrier\(\w+\);", "", artifact.source)
    assert count, "the fault could not be planted"
    return replace(artifact, source=source)


@pytest.mark.parametrize(("family", "target"), FORMS)
def test_the_kernel_passes_without_a_fault(queue, family, target):
    result = check(kernel(family, target), queue)
    assert (result.ok, result.notes) == (True, ()), result.message


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("family", "target"), FORMS)
def test_a_fault_is_caught(queue, family, target, fault):
    mistake, message = FAULTS[fault]
    right, wrong = kernel(family, target), kernel(family, target, **mistake)
    claims = {key: getattr(right.manifest, key) for key in ("spec", "inputs", "outputs")}
    result = check(replace(wrong, manifest=replace(wrong.manifest, **claims)), queue)
    assert result.status == "wrong"
    assert re.search(message, result.message), result.message


def test_a_missing_barrier_is_caught_on_a_cpu(queue):
    if device_of(queue).kind != "cpu":
        pytest.skip("on a GPU, the race may go either way")
    result = check(without_barriers(kernel("local_tile", "nvidia")), queue)
    assert "elements of y are wrong" in result.message


@pytest.mark.device
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind")
@pytest.mark.parametrize("form", [("local_tile", "nvidia"), ("replay", "generic")])
def test_a_missing_barrier_is_caught_by_oclgrind(validate, export, tmp_path, form):
    right = kernel(*form)
    export(right, tmp_path, "a")
    export(without_barriers(right), tmp_path, "b")
    code, output, _ = validate(tmp_path, "--oclgrind", "--no-fallback", "--json")
    passed, caught = json.loads(output)["cases"]
    assert (code, passed["status"], caught["status"]) == (1, "passed", "wrong")
    assert re.search("Oclgrind: .*(data race|Uninitialized|Invalid)", caught["message"])
