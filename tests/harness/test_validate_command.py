"""`clgen validate`: its inputs, reports and exit codes, and its isolation of bad kernels."""

import json
import shlex
import shutil
import signal
import sys
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from clgen.emit import generate
from clgen.export.folder import write_folder
from clgen.harness import Result
from clgen.harness.check.batch import run_jobs
from clgen.harness.check.jobs import Job
from clgen.harness.check.subjects import Exported
from clgen.runtime import pocl
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

pytestmark = pytest.mark.device

needs_oclgrind = pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind")

TRANSPOSE = {"inputs": [{"shape": [2, 3], "dtype": "int32"}], "ops": [{"op": "transpose"}]}


def case(answer, spec=TRANSPOSE):
    expect = [{"shape": [3, 2], "dtype": "int32", "data": answer}]
    return json.dumps({"spec": spec, "data": [[1, 2, 3, 4, 5, 6]], "expect": expect})


def statuses(output):
    return [entry["status"] for entry in json.loads(output)["cases"]]


def test_a_failure_comes_with_a_command_that_repeats_it(validate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "./-it's $(é); cases.jsonl"
    (tmp_path / name).write_text(f"{case([1, 4, 2, 5, 3, 6])}\n{case([1, 4, 2, 9, 3, 6])}\n")
    code, output, _ = validate(name, "--seed", 5, "--no-fallback", "--junit", "out/report.xml")
    assert code == 1
    assert "the first is y0[1, 1]" in output
    assert "expected: 9 (0x00000009), from x0[1, 1]" in output
    assert "1 of 2 passed, 1 wrong" in output

    [suite] = ElementTree.parse(tmp_path / "out/report.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert "y0[1, 1]" in suite[1].find("failure").text

    words = shlex.split(output.partition("repeat:")[2].splitlines()[0])
    assert words[:3] == ["clgen", "validate", name]
    code, again, _ = validate(*words[2:])
    assert code == 1
    assert again.splitlines()[:4] == output.splitlines()[:4]
    assert "0 of 1 passed" in again


def test_a_crash_fails_only_its_own_case(validate, fixed_kernel, export, tmp_path):
    export(fixed_kernel("y[1L << 44] = 0;"), tmp_path, "a_crash")
    export(fixed_kernel("this is no C"), tmp_path, "b_no_build")
    export(fixed_kernel('if (i == 0) printf("noise");'), tmp_path, "c_right")
    code, output, _ = validate(tmp_path, "--jobs", 2, "--json", "--no-fallback")
    assert (code, statuses(output)) == (3, ["driver", "driver", "passed"])
    crash, no_build, _ = (entry["message"] for entry in json.loads(output)["cases"])
    assert crash.startswith("crashed") or "OpenCL driver" in crash  # A GPU's driver survives it.
    assert "could not build" in no_build


def test_a_hang_fails_only_its_own_case(fixed_kernel, tmp_path):
    endless = fixed_kernel("while (((volatile global uint *)y)[5] != 1) {}")
    hang = Job(Exported(tmp_path, endless), device="")
    instant = SimpleNamespace(run=partial(Result, "passed"))  # in time on the busiest machine
    outcomes = dict(run_jobs([hang, instant], workers=1, timeout=3))
    assert outcomes[0].result.status == "driver"
    assert outcomes[0].result.message.startswith("hung: no answer in 3 s")
    assert outcomes[1].result.ok


def test_a_worker_that_the_system_kills_is_explained():
    killed = SimpleNamespace(run=partial(signal.raise_signal, signal.SIGKILL))
    [(_, outcome)] = run_jobs([killed], workers=1, timeout=60)
    assert outcome.result.message == "killed: the host may have run out of memory"


def test_pocl_without_a_linker_gets_one_message(validate, queue, monkeypatch, tmp_path):
    if not pocl.is_pocl_cpu(queue.device):
        pytest.skip("only PoCL needs a linker")
    monkeypatch.setenv("PATH", str(tmp_path))
    code, output, errors = validate("--random", 3)
    assert (code, output, errors.count("apt install binutils")) == (3, "", 1)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_progress_bar_shows_only_on_a_terminal(validate, monkeypatch, tmp_path, terminal):
    (tmp_path / "s.json").write_text(
        json.dumps(TRANSPOSE | {"ops": [{"op": "reshape", "shape": [7]}]})
    )
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    _, _, errors = validate(tmp_path / "s.json")
    assert ("0/1" in errors) == terminal


def test_an_exported_kernel_is_checked_as_it_is_on_disk(validate, tmp_path):
    write_folder([generate(parse_spec(TRANSPOSE | {"name": "t"}), TARGETS["generic"])], tmp_path)
    assert validate(tmp_path, "--all-devices", "--no-fallback")[0] == 0
    assert "the C self-test checks headers" in validate(tmp_path / "t.h")[2]
    source = tmp_path / "t.cl"
    original = source.read_text()
    source.write_bytes(f"\ufeff/* réglé */\n{original}".replace("\n", "\r\n").encode())
    assert validate(source, "--no-fallback")[0] == 0
    source.write_text(f"#define get_global_id(d) 0\n#define get_local_id(d) 0\n{original}")
    code, output, _ = validate(tmp_path)
    assert (code, "elements of y0 are wrong" in output) == (1, True)


@needs_oclgrind
def test_oclgrind_sees_what_leaves_the_result_right(validate, fixed_kernel, export, tmp_path):
    store = "y[row * 8 + column]"
    export(fixed_kernel(f"{store} += ((volatile global uint *)x)[35] * 0;"), tmp_path, "a")
    export(fixed_kernel("t[0] = x[0];"), tmp_path, "b")
    export(fixed_kernel(f"uint u[2]; u[1] = 0; {store} += u[i & 1] * (i > 99);"), tmp_path, "c")
    export(fixed_kernel(), tmp_path, "d")
    code, output, _ = validate(tmp_path, "--oclgrind", "--json")
    assert (code, statuses(output)) == (1, ["wrong", "wrong", "wrong", "passed"])
    read, race, uninitialised, _ = json.loads(output)["cases"]
    assert "Invalid read" in read["message"]
    assert "data race" in race["message"]
    assert "Uninitialized" in uninitialised["message"]
    assert read["command"].endswith("--oclgrind")


@needs_oclgrind
def test_oclgrind_passes_a_right_cast_of_wide_vectors(validate, tmp_path):
    spec = {"inputs": [{"shape": [40], "dtype": "int64"}], "ops": [{"op": "cast", "dtype": "int8"}]}
    (tmp_path / "cast.json").write_text(json.dumps(spec))
    arguments = "--oclgrind", "--target", "cpu", "--no-fallback"
    assert validate(tmp_path / "cast.json", *arguments)[0] == 0


def test_cases_with_symbols_and_specs_that_are_refused(validate, tmp_path):
    symbolic = TRANSPOSE | {"inputs": [{"shape": ["n", 3], "dtype": "int32"}]}
    impossible = TRANSPOSE | {"ops": [{"op": "reshape", "shape": [7]}]}
    answer = [1, 4, 2, 5, 3, 6]
    (tmp_path / "c.jsonl").write_text(f"{case(answer, impossible)}\n{case(answer, symbolic)}")
    code, output, _ = validate(tmp_path / "c.jsonl", "--json", "--no-fallback")
    assert (code, statuses(output)) == (2, ["refused", "passed"])


def test_variants_that_pinned_sizes_rule_out_get_no_note(validate, tmp_path):
    spec = {"inputs": [{"shape": ["n"], "dtype": "int32"}], "ops": [{"op": "reverse", "axes": [0]}]}
    assert len(generate(parse_spec(spec), TARGETS["nvidia"]).manifest.variants) > 1
    (tmp_path / "s.json").write_text(json.dumps(spec))
    code, output, _ = validate(tmp_path / "s.json", "--set", "n=7", "--target", "nvidia")
    assert (code, "NOTE" in output) == (0, False)


def test_a_huge_tensor_gets_a_message(validate, tmp_path):
    spec = TRANSPOSE | {"inputs": [{"shape": [1 << 22, 1 << 22], "dtype": "int8"}]}
    (tmp_path / "huge.json").write_text(json.dumps(spec))
    code, output, _ = validate(tmp_path / "huge.json")
    assert code == 3
    assert "x0 is too large for" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to validate"),
        (["--random", 2, "--case", 3], "the last case is number 2"),
        (["--random", 1, "--target", "nvida"], "unknown target 'nvida'"),
        (["--random", 1, "--oclgrind", "--all-devices"], "give one"),
        (["--random", 1, "--set", "n=3"], "--set"),
    ],
)
def test_bad_arguments(validate, arguments, message):
    code, _, errors = validate(*arguments)
    assert code == 2
    assert message in errors


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:40], "is not a valid manifest"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2"),
        (lambda text: text.replace('"t.cl"', '"../t.cl"'), "in the same folder"),
        (lambda text: text.replace('"t.cl"', '"gone.cl"'), "gone.cl"),
        (lambda text: text.replace('"spec"', '"spek"'), "'spec' is missing"),
        (lambda text: text.replace("[7, 1]", "[7]"), "one stride for each axis"),
        (lambda text: text.replace("[35]", "[-35]"), "impossible work size"),
    ],
)
def test_a_damaged_manifest_is_refused(validate, fixed_kernel, export, tmp_path, damage, message):
    path = export(fixed_kernel(), tmp_path, "t")
    path.write_text(damage(path.read_text()))
    code, output, errors = validate(tmp_path)
    assert code == 2
    assert message in output + errors
