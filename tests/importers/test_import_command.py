"""`clgen import` as people use it, with good and bad files."""

import errno
import json
import random
import re
import sys
from pathlib import Path

import pytest

from clgen.cli import main
from clgen.importers import import_model
from clgen.spec import SpecError, load_specs

from .onnx_tools import parse, save
from .test_stored_imports import STORED
from .tflite_tools import Builder

MODEL = """g (float[N,3,4] x, int64[2] s) => (float[] y, float[] z) <int64[1] axes = {1}> {
    a = Transpose<perm=[0,2,1]>(x)
    u = Unsqueeze(a, axes)
    y = Flatten(u)
    b = Relu(y)
    c = Concat<axis=0>(b, y)
    z = Reshape(c, s)
}"""


@pytest.fixture
def clgen(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        return stop.value.code, output.out + output.err

    return run


@pytest.fixture
def onnx_file(tmp_path):
    return save(tmp_path, parse(MODEL), "my modèl.ONNX", format="protobuf")


@pytest.fixture
def tflite_file(tmp_path):
    model = Builder()
    model.model.description = "a model to cut off"
    x = model.op("TRANSPOSE", [model.input((-1, 3)), model.constant([1, 0])], [model.tensor()])
    model.op("CONCATENATION", [x, x], [model.tensor()], "Concatenation", axis=1)
    return model.save(tmp_path)


def test_import_then_build(clgen, onnx_file, tmp_path):
    out = tmp_path / "new folder/specs.jsonl"
    status, text = clgen("import", onnx_file, "--out", out)
    assert status == 0
    assert re.search(r"total +2 +4 +2 -> 2 +288 B -> 288 B", text)
    assert "zero-copy views with dense parts (1):\n  Concat #4" in text
    assert "because its parameter 's' depends on the input data:\n  Reshape #5" in text
    assert [spec.name for spec in load_specs(out)] == ["my_model_0_transpose", "my_model_1_concat"]
    assert clgen("build", out, "--no-validate", "--target", "generic", "--out", tmp_path)[0] == 0
    manifest = json.loads((tmp_path / "my_model_1_concat.json").read_text())
    assert manifest["meta"]["instances"][0]["inputs"] == ["b", "y"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--dim", "N=2"],
        ["--dim", "batch = 2"],
        ["--input-shape", "x=2,3,4"],
        ["--input-shape", "x:2x3x4"],
        ["--input-shape", "x=[2, 3, 4]", "--dim", "N=2"],
    ],
)
def test_ways_to_fix_a_dimension(flags, clgen, onnx_file, tmp_path):
    assert clgen("import", onnx_file, "--out", tmp_path / "s.jsonl", *flags)[0] == 0
    assert load_specs(tmp_path / "s.jsonl")[0].inputs[0].shape == (2, 3, 4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--dim", "n=2"], "no input has a dynamic dimension called 'n'; input 'x' has shape [N,"),
        (["--dim", "N"], "whole numbers"),
        (["--dim", "2"], "write NAME=N"),
        (["--dim", "N=-1"], "whole numbers"),
        (["--dim", "N=1", "--dim", "N=2"], "contradicts"),
        (["--dim", "N=1", "--input-shape", "x=2,3,4"], "already fixed at 2"),
        (["--input-shape", "2,3,4"], "inputs are: 'x', 's'"),
        (["--input-shape", "w=2,3,4"], "no single input is called 'w'"),
        (["--input-shape", "x=2,3"], "has 2 extents"),
        (["--input-shape", "x=2,3,5"], "already fixed at 4"),
        (["--out", "model.onnx"], "must end in .jsonl"),
    ],
)
def test_bad_flags(flags, words, clgen, onnx_file):
    status, text = clgen("import", onnx_file, *flags)
    assert status == 2
    assert words in text


def test_json_summary(clgen, tflite_file):
    status, text = clgen("import", tflite_file, "--dim", "batch=2", "--json")
    assert (status, json.loads(text)["total"]["bytes_after"]) == (0, 72)


def test_names_stay_data(clgen, tmp_path):
    dims = ["int", "out", "2*s0 + 1", "2 s0 1", "x0", "高さ"]
    names = ["*/ #error \x1b[2J\n", "../../a", "A", "a", "9" * 300, "高さ"]
    inputs = ", ".join(f"float[d,{i + 2}] x{i}" for i in range(6))
    body = "\n".join(f"y{i} = Transpose(x{i})" for i in range(6))
    model = parse(f"g ({inputs}) => (float[] y0) {{ {body} }}")
    for info, node, dim, name in zip(model.graph.input, model.graph.node, dims, names, strict=True):
        info.type.tensor_type.shape.dim[0].dim_param = dim
        node.name = info.name = node.input[0] = name
    out = tmp_path / "s.jsonl"
    assert clgen("import", save(tmp_path, model, "1 & 2.onnx"), "--out", out)[0] == 0

    specs = load_specs(out)
    identifiers = [spec.name for spec in specs] + [spec.inputs[0].shape[0] for spec in specs]
    assert all(re.fullmatch(r"[A-Za-z]\w{,80}", name, re.ASCII) for name in identifiers)
    assert len({name.lower() for name in identifiers} - {"int", "out", "x0"}) == 12
    uses = [spec.meta["instances"][0] for spec in specs]
    assert [use["nodes"][0]["name"] for use in uses] == [use["inputs"][0] for use in uses] == names
    assert [source["name"] for use in uses for source in use["symbols"].values()] == dims


def test_a_model_without_movement(clgen, tmp_path):
    path = save(tmp_path, parse("g (float[2] x) => (float[2] y) { y = Relu(x) }"))
    status, text = clgen("import", path, "--out", tmp_path / "s.jsonl")
    assert (status, (tmp_path / "s.jsonl").read_text()) == (0, "")
    assert "No data movement" in text


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_every_cut_is_noticed(kind, request):
    path = request.getfixturevalue(f"{kind}_file")
    whole = path.read_bytes()
    # Zeros at the very end of a flatbuffer are only padding.
    for length in range(len(whole) if kind == "onnx" else len(whole) - 4):
        path.write_bytes(whole[:length])
        with pytest.raises(SpecError, match="is cut off"):
            import_model(path)


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_damaged_files_give_specs_or_a_message(kind, request):
    path = request.getfixturevalue(f"{kind}_file")
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(120):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        path.write_bytes(damaged)
        try:
            json.dumps(import_model(path).summary)
        except SpecError:
            refused += 1
    assert 0 < refused < 120


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model"),
        ("a.tflite", b"<html>Not found</html>", "not a TFLite model"),
        ("a.pt", b"PK", "must end in .onnx or .tflite"),
        ("a.onnx", parse(MODEL, opset=8).SerializeToString(), "opset 9 and up"),
        ("a.onnx", parse("g () => (float y) { y = Relu(y) }").SerializeToString(), "has a cycle"),
        ("a.onnx", parse("g () => (float y) { y = Relu(x) }").SerializeToString(), "never defined"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_wrong_file_leaves_earlier_output_whole(name, content, words, clgen, tmp_path):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "s.jsonl").write_text(STORED)
    status, text = clgen("import", tmp_path / name, "--out", tmp_path / "s.jsonl")
    assert (status, (tmp_path / "s.jsonl").read_text()) == (2, STORED)
    assert words in text


def test_a_full_disk_leaves_earlier_output_whole(clgen, onnx_file, tmp_path, monkeypatch):
    def write_half(path, text, encoding):
        path.write_bytes(text[: len(text) // 2].encode(encoding))
        raise OSError(errno.ENOSPC, "No space left on device")

    out = tmp_path / "s.jsonl"
    out.write_text(STORED)
    monkeypatch.setattr(Path, "write_text", write_half)
    status, text = clgen("import", onnx_file, "--out", out)
    assert (status, out.read_text()) == (2, STORED)
    assert "s.jsonl: No space left" in text
    assert set(tmp_path.iterdir()) == {onnx_file, out}


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_a_missing_library_is_named(kind, clgen, request, monkeypatch):
    path = request.getfixturevalue(f"{kind}_file")
    monkeypatch.setitem(sys.modules, kind, None)
    status, text = clgen("import", path)
    assert status == 2
    assert f'pip install ".[{kind}]"' in text


def test_the_manual_shows_what_the_command_prints(clgen, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python\n")[1].split("```")[0], {})
    _, text = clgen("import", "net.onnx", "--dim", "batch=1", "--out", "specs.jsonl")
    assert f"```text\n{text}```" in page
