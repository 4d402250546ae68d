"""Help, the version, and how failures end."""

import errno
import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from clgen.cli import COMMANDS
from clgen.runtime.errors import DeviceError


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from clgen.cli import main
for words in [[], ["emit", "concat"], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
heavy = {{"pyopencl", "numpy", "jinja2", "rich"}} & set(sys.modules)
sys.exit(", ".join(heavy) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Usage: clgen") == len(COMMANDS) + 2


def test_version_through_the_module():
    printed = subprocess.check_output([sys.executable, "-m", "clgen", "--version"], text=True)
    assert printed == f"clgen {version('clgen-kernels')}\n"


def test_schema_is_json(clgen):
    assert {"inputs", "ops"} <= set(json.loads(clgen("schema").out)["required"])


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left", "a b"), 2, "Error: a b: No space left\n"),
        (MemoryError(), 2, "Error: this machine has too little memory.\n"),
        (DeviceError("it broke"), 3, "Error: it broke\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_failures_become_one_message(clgen, monkeypatch, error, status, message):
    def fail():
        raise error

    monkeypatch.setattr("clgen.spec.json_schema", fail)
    assert clgen("schema") == (status, "", message)


def test_a_bug_is_called_one(clgen, monkeypatch):
    monkeypatch.setattr("clgen.spec.json_schema", lambda: {}["key"])
    done = clgen("schema")
    assert done.status == 1
    assert done.err.startswith("Error: clgen itself failed (KeyError: 'key')")


@pytest.mark.parametrize("command", ["build", "explain", "bench", "tune"])
def test_a_missing_file_is_named(clgen, command):
    done = clgen(command, "nöt here.json")
    assert done.status == 2
    assert "nöt here.json" in done.err
