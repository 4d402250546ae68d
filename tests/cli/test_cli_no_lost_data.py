"""No command replaces an input, a file of another kind, or a kernel that it does not name."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

CAST = ["emit", "cast", "--shape", "8", "--no-validate", "--to"]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*.*") if "cache" not in path.parts}


@pytest.fixture
def files(clgen, flip):
    for name in ("a.json", "b.json", "mine.jsonl"):
        Path(name).write_text(json.dumps(flip))
    np.save("x.npy", np.zeros((48, 80), np.float32))
    Path("notes.npy").write_text("not an array")
    Path("link.npy").symlink_to("x.npy")
    Path("link.xml").symlink_to("a.json")
    Path("model.onnx").write_bytes(b"never read")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("validate --junit a.json b.json", "a.json is not a JUnit report"),
        ("validate --junit link.xml b.json", "link.xml is not a JUnit report"),
        ("validate --junit a.json a.json", "a.json is an input"),
        ("run a.json x.npy --out x.npy", "x.npy is an input"),
        ("run a.json x.npy --out link.npy", "link.npy is an input"),
        ("run a.json x.npy --out notes.npy", "notes.npy is not a .npy file"),
        ("tune --records a.json b.json", "a.json: not a file that `clgen tune` wrote"),
        ("import model.onnx --out mine.jsonl", "mine.jsonl is not a file of imported specs"),
    ],
)
def test_a_users_file_is_kept(clgen, queue, files, command, cause):
    before = contents()
    done = clgen(*command.split())
    assert done.status == 2 and cause in done.err
    assert contents() == before


def test_a_run_that_cannot_start_replaces_the_last_report(clgen):
    for name in ("missing.json", "also missing.json"):
        done = clgen("validate", name, "--junit", "report.xml", "--json")
        assert done.status == 2 and name in done.err
        assert name in ElementTree.parse("report.xml").find(".//error").get("message")
        assert json.loads(done.out)["ok"] is False


def test_a_default_name_replaces_only_its_own_spec(clgen):
    assert clgen(*CAST, "int32").status == 0
    again = clgen(*CAST, "int32")
    assert again.status == 0 and "Replaced" not in again.out
    before = contents()
    refused = clgen(*CAST, "float16")
    assert refused.status == 2 and "--name" in refused.err
    assert contents() == before
    named = clgen(*CAST, "float16", "--name", "cast_float32")
    assert named.status == 0 and "Replaced the earlier cast_float32" in named.out


def test_an_edit_of_another_kernel_is_named_and_validated(clgen, queue):
    clgen(*CAST, "int32", "--name", "edited", "--target", "generic")
    source, header = Path("generated/edited.cl"), Path("generated/edited.h")
    other = ["emit", "reverse", "--axes", "0", "--shape", "4"]
    right = source.read_text()

    source.write_text("#error a slip\n" + right)
    before = contents()
    done = clgen(*other)
    assert done.status != 0 and "edited.cl" in done.err
    assert contents() == before

    source.write_text(right + "// harmless\n")
    done = clgen(*other)
    assert done.status == 0 and "edited.h" in done.out
    assert "harmless" in header.read_text()
