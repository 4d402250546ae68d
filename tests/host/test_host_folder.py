"""Writing output folders: all or nothing, and never over someone else's files."""

import errno
import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clgen.export import folder
from clgen.export.folder import write_folder
from clgen.spec import SpecError


def contents(path):
    return {str(p.relative_to(path)): p.is_file() and p.read_bytes() for p in path.rglob("*")}


@pytest.fixture(scope="module")
def kernels(tools):
    return {name: tools.artifact(name) for name in "abcdA"} | {"new a": tools.artifact("a", [2, 9])}


@pytest.fixture
def out(tmp_path, kernels):
    """A folder that already holds the kernels a and b."""
    write_folder([kernels["a"], kernels["b"]], tmp_path / "out é")
    return tmp_path / "out é"


def test_separate_runs_give_the_same_folder_as_one(out, kernels, tmp_path):
    changes = write_folder([kernels["c"]], out)
    write_folder([kernels[name] for name in "cba"], tmp_path / "at once")
    assert contents(out) == contents(tmp_path / "at once")
    assert changes == ({}, [], ["clgen-selftest.c"])
    assert json.loads((out / "c.json").read_text()) == kernels["c"].manifest.to_dict()


def test_what_has_not_changed_is_neither_worked_out_nor_touched(out, kernels, monkeypatch):
    for path in out.rglob("*"):
        os.utime(path, (1, 1))
    answered = []
    answers_file = folder.answers_file
    monkeypatch.setattr(
        folder,
        "answers_file",
        lambda m, *rest: answered.append(m.name) or answers_file(m, *rest),
    )
    write_folder([kernels["b"], kernels["c"]], out)
    touched = {path.name for path in out.rglob("*.*") if path.stat().st_mtime > 1}
    assert touched == {"c.cl", "c.json", "c.h", "c.inc", "clgen-selftest.c"}
    assert answered == ["b", "c"]


def test_the_folder_follows_edited_and_removed_kernels(out, kernels):
    with (out / "a.cl").open("a") as source:
        source.write("// edited\n")
    for path in out.glob("b.*"):
        path.unlink()
    (out / "notes.json").write_text("[1, 2")
    (out / "a copy.json").write_bytes((out / "a.json").read_bytes())
    write_folder([kernels["c"]], out)
    assert '// edited\\n"' in (out / "a.h").read_text()
    selftest = (out / "clgen-selftest.c").read_text()
    assert [f"clgen_{name}_subject" in selftest for name in "abc"] == [True, False, True]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", [(os, "replace"), (Path, "write_bytes")], ids=["move", "write"])
def test_a_failure_at_any_file_changes_nothing(out, kernels, monkeypatch, failure, step):
    before = contents(out)
    original = getattr(*step)
    for failing in range(9):
        calls = iter(range(100))

        def flaky(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise failure
            return original(*arguments)

        monkeypatch.setattr(*step, flaky)
        with pytest.raises(SpecError if isinstance(failure, OSError) else KeyboardInterrupt):
            write_folder([kernels["new a"], kernels["c"]], out)
        assert contents(out) == before


def test_the_next_run_completes_one_that_was_killed(tools, out, kernels, tmp_path):
    (tmp_path / "kernel").write_bytes(pickle.dumps(kernels["new a"]))
    script = (
        "import os, pathlib, pickle, sys; from clgen.export.folder import write_folder\n"
        "move = os.replace\n"
        "os.replace = lambda *paths: (move(*paths), os._exit(9))\n"
        "write_folder([pickle.load(open(sys.argv[1], 'rb'))], pathlib.Path(sys.argv[2]))"
    )
    done = tools.run(sys.executable, "-c", script, tmp_path / "kernel", out, check=False)
    assert done.returncode == 9
    write_folder([], out)
    write_folder([kernels["new a"], kernels["b"]], tmp_path / "expected")
    assert contents(out) == contents(tmp_path / "expected")


def test_writers_at_the_same_time_lose_no_kernel(kernels, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: write_folder([kernels[name]], tmp_path / "raced"), "abcd"))
    write_folder([kernels[name] for name in "abcd"], tmp_path / "expected")
    assert contents(tmp_path / "raced") == contents(tmp_path / "expected")


@pytest.mark.parametrize(
    ("names", "message"),
    [("cc", "two kernels are named 'c'"), ("aA", "letter case"), ("A", "'a'.* letter case")],
)
def test_clashing_names_are_refused(out, kernels, names, message):
    before = contents(out)
    with pytest.raises(SpecError, match=message):
        write_folder([kernels[name] for name in names], out)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("CMakeLists.txt", "project(mine)", "CMakeLists.txt is not a file that clgen wrote"),
        (
            "c.json",
            '{"name": "c", "inputs": [], "ops": []}',
            "c.json is not a file that clgen wrote",
        ),
        ("c.h", "int c(void);", "c.h is not a file that clgen wrote"),
        ("c.cl", "kernel void c() {}", "c.cl is not a file that clgen wrote"),
        ("clgen-answers/c.inc", "mine", "c.inc is not a file that clgen wrote"),
        ("b.json", '{"format": 1, "na', "cannot use .*b.json"),
    ],
)
def test_other_files_are_not_replaced_or_passed_over(out, kernels, name, text, message):
    (out / name).write_text(text)
    before = contents(out)
    with pytest.raises(SpecError, match=message):
        write_folder([kernels["c"]], out)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "format 2.*upgrade clgen"),
        ('"offset": 0', '"offset": "0); abort("', "cannot use"),
        ('"offset": 0', '"offset": ["system", 0]', "not an operator"),
        ('"uint32"', '"*/ uint32"', "cannot use"),
        ('"clgen_b"', '"other"', "does not start with"),
    ],
)
def test_an_unusable_manifest_is_named(out, kernels, old, new, message):
    path = out / "b.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SpecError, match=message):
        write_folder([kernels["c"]], out)


def test_a_header_of_the_users_beside_a_manifest_is_kept(out, kernels):
    (out / "a.h").write_text("int mine(void);")
    with pytest.raises(SpecError, match=r"a\.h is not a file that clgen wrote"):
        write_folder([kernels["new a"]], out)


@pytest.mark.parametrize("name", ["a.cl", "c.h"])
def test_a_link_is_not_replaced(out, kernels, tmp_path, name):
    if (out / name).exists():
        (out / name).rename(tmp_path / name)
    (out / name).symlink_to(tmp_path / name)
    with pytest.raises(SpecError, match="symbolic link"):
        write_folder([kernels["new a"], kernels["c"]], out)
    assert (out / name).is_symlink()


def test_a_damaged_kernel_can_be_generated_again(out, kernels):
    before = contents(out)
    (out / "b.json").write_text("{")
    (out / "b.cl").unlink()
    write_folder([kernels["b"]], out)
    assert contents(out) == before


def test_a_file_in_the_way_of_the_folder_gets_a_message(out, kernels):
    with pytest.raises(SpecError, match="cannot write to"):
        write_folder([kernels["a"]], out / "a.cl")
