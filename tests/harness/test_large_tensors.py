"""Validating a large tensor takes bounded memory, or is refused with a message."""

import json
import subprocess
import sys

import pytest

from clgen.harness.check import capacity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory accounting")

# Prints the peak of resident memory in KiB after each spec. Unlike ru_maxrss, VmHWM does not
# start at the parent's value.
PEAKS = """
import json, pathlib, re, sys
from clgen.emit import generate
from clgen.harness import validate_artifact
from clgen.runtime import queue_for, resolve_target, select_device
from clgen.spec import parse_spec

queue, (target, _) = queue_for(select_device(None)), resolve_target("auto", None)
for spec in json.loads(sys.argv[1]):
    result = validate_artifact(generate(parse_spec(spec), target), queue, fallback=False)
    assert result.ok, result.message
    print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
TRANSPOSE = {"op": "transpose"}
CHAIN = [TRANSPOSE, {"op": "pad", "paddings": [[1, 1], [1, 1]]}, {"op": "reverse", "axes": [0]}]


def spec(rows, ops):
    return {"inputs": [{"shape": [rows, 2048], "dtype": "int64"}], "ops": ops}


@pytest.mark.device
@pytest.mark.parametrize(("ops", "copies"), [([TRANSPOSE], 3), (CHAIN, 4)], ids=["op", "chain"])
def test_each_further_byte_costs_at_most_four(ops, copies):
    small, large = 4096, 20480  # 64 and 320 MiB
    specs = json.dumps([spec(small, ops), spec(large, ops)])
    done = subprocess.run([sys.executable, "-c", PEAKS, specs], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    low, high = map(int, done.stdout.split())
    assert 1 < (high - low) * 1024 / ((large - small) * 2048 * 8) < copies + 0.4


@pytest.mark.device
def test_a_limit_on_the_address_space_gets_a_message(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(spec(100_000, [TRANSPOSE])))  # 1.6 GB
    limited = ["sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh"]
    command = [*limited, sys.executable, "-m", "clgen", "validate", tmp_path / "s.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (2, 3), done.stderr  # 3 if the device is the smaller
    assert "too large for" in done.stdout


@pytest.mark.parametrize(("limit", "is_room"), [("max\n", True), ("1048576\n", False)])
def test_a_containers_limit_counts(monkeypatch, tmp_path, limit, is_room):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(capacity, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    assert (capacity._available_memory() > 0) == is_room
