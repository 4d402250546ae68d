"""A fixed kernel, so that tests of the harness do not depend on the generator."""

import json

import pytest

from clgen.cli import main
from clgen.emit import Artifact
from clgen.manifest import Manifest

# A 5 x 7 transpose into rows that are 8 apart, by way of a scratch buffer.
SOURCE = """
kernel void clgen_t_stage(global uint *x, global uint *t) {
    int i = get_global_id(0);
    t[i] = x[i];
}
kernel void clgen_t(global uint *x, global uint *t, global uint *y) {
    int i = get_global_id(0), row = i / 5, column = i % 5;
    y[row * 8 + column] = t[column * 7 + row];
    /* more */
}
"""


def _launch(kernel, *buffers):
    args = [{"buffer": name} for name in buffers]
    return {"kernel": kernel, "global_size": [35], "local_size": None, "args": args}


def _tensor(name, shape, strides, size):
    place = {"strides": strides, "offset": 0, "bytes": size}
    return {"name": name, "shape": shape, "dtype": "float32", **place}


@pytest.fixture
def fixed_kernel():
    """Makes the kernel, with one piece of its source replaced."""

    def make(new="", old="/* more */"):
        assert old in SOURCE
        launches = [_launch("clgen_t_stage", "x", "t"), _launch("clgen_t", "x", "t", "y")]
        manifest = {
            "format": 1,
            "name": "t",
            "source": "t.cl",
            "build_options": "-cl-std=CL1.2",
            "spec": {
                "inputs": [{"name": "x", "shape": [5, 7], "dtype": "float32"}],
                "ops": [{"op": "transpose"}],
                "outputs": [{"name": "y", "strides": [8, 1]}],
            },
            "inputs": [_tensor("x", [5, 7], [7, 1], 140)],
            "outputs": [_tensor("y", [7, 5], [8, 1], 212)],
            "scratch": [{"name": "t", "bytes": 140}],
            "launches": launches,
            "fallback": {"build_options": "-cl-std=CL1.2 -DCLGEN_PORTABLE", "launches": launches},
        }
        return Artifact("t", SOURCE.replace(old, new), Manifest.from_dict(manifest), "")

    return make


@pytest.fixture
def export():
    """Writes an artifact's source and manifest into a folder."""

    def write(artifact, folder, name):
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.cl").write_text(artifact.source)
        manifest = artifact.manifest.to_dict() | {"source": f"{name}.cl"}
        (folder / f"{name}.json").write_text(json.dumps(manifest))
        return folder / f"{name}.json"

    return write


@pytest.fixture
def validate(capsys):
    """Runs `clgen validate`, and gives its exit code, output and error output."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["validate", *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    return run
