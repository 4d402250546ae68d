import json
from typing import NamedTuple

import pytest

from clgen.cli import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def clgen(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Finished(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spec_file(tmp_path):
    """Saves specs as JSON Lines, and gives the path."""

    def save(*specs):
        path = tmp_path / "spécs of mine.jsonl"
        path.write_text("".join(json.dumps(spec) + "\n" for spec in specs))
        return path

    return save


@pytest.fixture
def flip():
    return {
        "name": "flip",
        "inputs": [{"shape": [48, 80], "dtype": "float32"}],
        "ops": [{"op": "transpose", "perm": [1, 0]}],
    }
