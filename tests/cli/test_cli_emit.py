"""`clgen emit`, `build` and `explain`."""

import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from clgen.emit import generate
from clgen.spec import OP_NAMES, op_class, parse_spec

OFFLINE = ["--target", "generic", "--no-validate"]
EXAMPLES = [f"{op} {flags}" for op in OP_NAMES for flags in op_class(op).examples]


@pytest.fixture
def emitted(clgen):
    def emit(line):
        done = clgen("emit", *shlex.split(line), "--name", "k", *OFFLINE)
        assert done.status == 0, done.err
        return json.loads(Path("generated/k.json").read_text())

    return emit


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_in_help_work(clgen, example):
    op, *flags = shlex.split(example)
    assert f"clgen emit {example}\n" in clgen("emit", op, "--help").out
    done = clgen("emit", op, *flags, *OFFLINE)
    assert done.status == 0, done.err
    [source] = Path("generated").glob("*.cl")
    assert str(source) in done.out
    assert source.with_suffix(".h").exists()
    assert json.loads(source.with_suffix(".json").read_text())["spec"]["ops"][0]["op"] == op


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        (
            "transpose --perm 0,3,1,2 --shape 1,8,8,3 --dtype float16",
            "transpose --perm '[0, 3, 1, 2]' --shape 1x8x8x3 --dtype half",
        ),
        (
            "space_to_depth --block-size 2 --layout NCHW --mode CRD --shape 1,3,4,4 --dtype uint8",
            "space-to-depth --block 2 --layout nchw --mode crd --shape '(1, 3, 4, 4)' --dtype u8",
        ),
        ("pad --paddings 0,1,2,3 --shape 4,4", "pad --paddings '[[0,1], [2,3]]' --shape '4 4'"),
        ("stack --axis 0 --shape 4 --shape 4", "stack --axis 0 --shape 4 --inputs 2"),
    ],
)
def test_flags_as_people_type_them(emitted, clean, typed):
    assert emitted(typed) == emitted(clean)


@pytest.mark.parametrize(
    ("line", "shapes"),
    [
        ("transpose --perm 1,0", [["d0", "d1"]]),
        ("transpose --perm 1,0 --shape n,3", [["n", 3]]),
        ("transpose --shape []", [[]]),
        ("concat --axis -1 --rank 2", [["d0", "d1_0"], ["d0", "d1_1"]]),
        ("stack --axis 0 --rank 1 --inputs 3", [["d0"]] * 3),
        ("relayout --from NC4c --to NC", [["d0", "d1", 4]]),
        ("space_to_batch --block 2", [["d0", "d1", "d2"]]),
    ],
)
def test_input_shapes(emitted, line, shapes):
    assert [tensor["shape"] for tensor in emitted(line)["spec"]["inputs"]] == shapes


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("transpose --perm 0,1,1", "perm: [0, 1, 1] is not a permutation"),
        ("transpose --perm 1,0 --shape 2,3,4", "perm"),
        ("transpose --shape 2,,3", "--shape"),
        ("transpose --shape 2,-3", "shape"),
        ("transpose --shape 2,3 --shape 2,3", "--shape is given 2 times"),
        ("transpose --shape 2,3 --rank 3", "--rank is 3"),
        ("transpose --shape 2,3 --dtype flaot32", "did you mean 'float32'"),
        ("transpose --shape 2,3 --name ../up", "name"),
        ("transpose --shape 2,3 --name ''", "name"),
        ("transpose --shape 2,3 --target nvdia", "nvidia"),
        ("transpose --shape 2,3 --records absent.json", "absent.json"),
        ("transpose", "add --rank or --shape"),
        ("transpose --rank 1000000000000", "limit of 32"),
        ("concat --axis 0 --rank 1 --inputs 1000000000000", "4,096"),
        ("concat --axis 5 --rank 2", "axis"),
        ("concat --rank 2", "--axis"),
        ("transpos --perm 1,0", "Did you mean 'transpose'"),
    ],
)
def test_bad_flags_are_named(clgen, line, cause):
    op, *flags = shlex.split(line)
    done = clgen("emit", op, *OFFLINE, *flags)
    assert done.status == 2
    assert cause in done.err
    assert not Path("generated").exists()


def test_emit_validates_and_names_the_device(clgen, queue):
    done = clgen("emit", "transpose", "--perm", "1,0", "--shape", "9,20", "--out", "é b")
    assert done.status == 0, done.err
    assert f"Validated against numpy on {queue.device.name.strip()}" in done.out
    assert Path("é b/transpose_10_float32.cl").exists()


def test_a_wrong_kernel_is_not_written(clgen, queue, monkeypatch):
    def mirrored(spec, target, records):
        wrong = parse_spec({**spec.to_dict(), "ops": [{"op": "reverse", "axes": [0]}]})
        artifact = generate(wrong, target)
        return replace(artifact, manifest=replace(artifact.manifest, spec=spec.to_dict()))

    monkeypatch.setattr("clgen.runtime.artifact_for", mirrored)
    done = clgen("emit", "transpose", "--shape", "4,4")
    assert done.status == 1
    assert "gave a wrong result" in done.err
    assert not Path("generated").exists()


def test_without_a_device(tmp_path):
    script = "import pyopencl; pyopencl.get_platforms = list; from clgen.cli import main; main()"
    command = [sys.executable, "-c", script, "emit", "transpose", "--shape", "2,3"]
    how = {"cwd": tmp_path, "capture_output": True, "env": os.environ | {"CLGEN_DEVICE": ""}}
    done = subprocess.run(command, text=True, **how)
    assert done.returncode == 3
    assert "--no-validate" in done.stderr
    assert not (tmp_path / "generated").exists()

    done = subprocess.run([*command, "--no-validate"], text=True, **how)
    assert done.returncode == 0
    assert "the target is generic" in done.stderr


def test_build_takes_the_chosen_specs(clgen, spec_file, flip):
    file = spec_file(flip, {**flip, "name": "flop"}, {**flip, "name": "other"})
    assert clgen("build", file, "--only", "fl?p", *OFFLINE).status == 0
    assert sorted(path.stem for path in Path("generated").glob("*.cl")) == ["flip", "flop"]
    assert "did you mean 'other'" in clgen("build", file, "--only", "othr", *OFFLINE).err


def test_one_bad_spec_stops_the_whole_build(clgen, spec_file, flip):
    bad = {**flip, "name": "bad", "ops": [{"op": "reshape", "shape": [7]}]}
    done = clgen("build", spec_file(flip, bad), *OFFLINE)
    assert done.status == 2
    assert "bad: ops[0] (reshape)" in done.err
    assert not Path("generated").exists()


def test_clashing_names_are_refused_before_validation(clgen, spec_file, flip):
    file = spec_file(flip, {**flip, "name": "FLIP"})
    done = clgen("build", file, "--target", "generic", "--device", "no such device")
    assert done.status == 2
    assert "FLIP" in done.err


def test_explain_names_the_family(clgen, spec_file, flip):
    large = {**flip, "inputs": [{"shape": [4096, 4096], "dtype": "float32"}]}
    done = clgen("explain", spec_file(large), "--target", "nvidia")
    assert done.status == 0
    assert "local tile" in done.out.replace("_", " ")


def test_explain_says_which_variant_a_call_takes(clgen, spec_file, flip):
    file = spec_file({**flip, "inputs": [{"shape": ["rows", "columns"], "dtype": "float32"}]})
    done = clgen("explain", file, "--target", "nvidia", "--set", "rows=4096,columns=4095")
    assert "takes the variant aligned_output" in done.out
    assert "not aligned: it needs columns % 4 == 0" in done.out
    assert len(done.out.splitlines()) < 10
    assert "columns" in clgen("explain", file, "--target", "nvidia", "--set", "rows=1").err


def test_a_manifest_regenerates_its_kernel(clgen, spec_file, flip):
    assert clgen("build", spec_file(flip), *OFFLINE).status == 0
    assert clgen("build", "generated/flip.json", *OFFLINE, "--out", "again").status == 0
    for name in ("flip.cl", "flip.json"):
        assert Path("again", name).read_text() == Path("generated", name).read_text()


def test_sigterm_among_the_renames_puts_the_old_files_back(clgen, spec_file, flip, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in Path("generated").rglob("*") if path.is_file()}

    def replace_then_cancel(source, target):
        monkeypatch.setattr(os, "replace", replace)
        replace(source, target)
        if "generated" in str(target):
            signal.raise_signal(signal.SIGTERM)
        monkeypatch.setattr(os, "replace", replace_then_cancel)

    assert clgen("build", spec_file(flip), *OFFLINE).status == 0
    before, replace = files(), os.replace
    monkeypatch.setattr(os, "replace", replace_then_cancel)
    assert clgen("build", spec_file({**flip, "name": "flop"}), *OFFLINE).status == 130
    assert files() == before


def test_validate_names_a_killed_build(clgen):
    Path("generated/.clgen-commit").mkdir(parents=True)
    done = clgen("validate", "generated")
    assert (done.status, "has not finished" in done.err) == (2, True)


def test_a_mistyped_storage_gets_the_storages_names(clgen):
    done = clgen("emit", "reverse", "--axes", "1", "--storage", "mnn-imag")
    assert (done.status, "did you mean 'mnn-image'" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("line", "sizes"),
    [
        ("concat --axis 3 --shape 2,3,5,6 --shape 2,3,5,3 --storage MNN_image", "10x6 5x6 15x6"),
        ("split --axis 1 --sizes 1,2 --shape 2,3,5,6 --out-storage tvm-texture", "- 5x1x4 5x2x4"),
        ("relayout --from litert-image-buffer --to NHWC --shape 2,3,5,1,4", "30 -"),
        ("reverse --axes 0 --shape 2,3,5,4 --image 1,2 --out-image 3", "15x2 30"),
    ],
)
def test_flags_put_tensors_in_images(emitted, line, sizes):
    manifest = emitted(line)
    found = [tensor.get("image_size", "-") for tensor in manifest["inputs"] + manifest["outputs"]]
    assert " ".join("x".join(map(str, size)) for size in found) == sizes


def test_an_image_tells_the_rank(emitted):
    [tensor] = emitted("reverse --axes 0 --image mnn-image")["inputs"]
    assert (tensor["shape"], tensor["image"]) == (["d0", "d1", "d2", "d3", 4], [2, 2])
