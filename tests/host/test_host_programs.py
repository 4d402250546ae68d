"""Real C and C++ programs, built with sanitizers and run on the system's PoCL."""

import re
import sysconfig
from pathlib import Path

import pytest

from clgen.export.folder import write_folder

CLGEN = Path(sysconfig.get_path("scripts")) / "clgen"


@pytest.mark.device
def test_the_c_interface(tools, tmp_path):
    flips = [tools.artifact(name, ["h", "w"]) for name in ("flip", "flip_twin")]
    write_folder([*flips, tools.relay()], tmp_path)
    source = tools.programs / "api.c"
    program = tools.compile(tmp_path / "api", "-iquote", tmp_path, source, "-lOpenCL")
    assert tools.run(program).stdout == "tuned\n"

    # The portable build is small, which matters: PoCL compiles all of a program to give a binary.
    small_device = {"POCL_MAX_WORK_GROUP_SIZE": 8}
    cache = tmp_path / "binaries"
    assert tools.run(program, cache, **small_device).stdout == "portable\n"
    saved = {path: path.stat().st_ino for path in cache.iterdir()}
    assert len(saved) == 2
    assert tools.run(program, cache, **small_device).stdout == "portable\n"
    assert {path: path.stat().st_ino for path in cache.iterdir()} == saved


@pytest.mark.device
def test_headers_of_separate_runs_share_a_cpp_program(tools, tmp_path):
    reverse = {"op": "reverse", "axes": [0, 1]}
    write_folder([tools.artifact("flip", ["h", "w"])], tmp_path / "one")
    write_folder([tools.artifact("flip", [3, 5], reverse), tools.relay()], tmp_path / "two")
    search = "-iquote", tmp_path
    unit = tools.compile(tmp_path / "unit.o", "-c", *search, tools.programs / "unit_c.c")
    sources = tools.programs / "units.cpp", tools.programs / "unit_other.cpp"
    tools.run(tools.compile(tmp_path / "units", *search, *sources, unit, "-lOpenCL", cpp=True))

    (tmp_path / "both.c").write_text('#include "one/flip.h"\n#include "two/flip.h"\n')
    done = tools.run("gcc", "-fsyntax-only", tmp_path / "both.c", check=False)
    assert "Another kernel named flip" in done.stderr


@pytest.mark.device
def test_the_manuals_example(tools, tmp_path):
    page = (tools.root / "docs" / "c-and-cpp.md").read_text()
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    tools.run(CLGEN, "build", "net.jsonl", "--no-validate", "--target", "generic", cwd=tmp_path)
    arguments = "-iquote", tmp_path / "generated", tmp_path / "net.c", "-lOpenCL"
    output = tools.run(tools.compile(tmp_path / "net", *arguments)).stdout
    assert f"```text\n{output}```" in page
