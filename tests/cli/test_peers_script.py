"""scripts/peers.py, with the peers that the development set-up has."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from clgen.harness.timing.draws import draw
from clgen.harness.timing.workloads import Workload, with_batch
from clgen.spec import load_specs, parse_spec

SCRIPTS = Path(__file__).parents[2] / "scripts"


def peers(*flags):
    command = [sys.executable, SCRIPTS / "peers.py", *flags]
    return subprocess.run(command, text=True, capture_output=True, check=False)


@pytest.fixture
def peerlib(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return lambda module: import_module(f"peerlib.{module}")


def test_the_peers_form_of_every_model_case_is_right(peerlib):
    session = peerlib("workers")._Session(peerlib("with_numpy").Numpy(on_gpu=False))
    specs = [
        with_batch(Workload(spec), 1).spec for spec in load_specs(SCRIPTS / "bench/models.jsonl")
    ]
    assert [session.prepare(spec) for spec in specs] == [{}] * len(specs)


@pytest.mark.parametrize("kind", ["networks", "packed"])
@pytest.mark.parametrize("peer", ["with_numpy.Numpy", "with_onnxruntime.OnnxRuntime"])
def test_the_peers_form_of_every_op_in_chains_is_right(peerlib, kind, peer):
    module, name = peer.split(".")
    session = peerlib("workers")._Session(getattr(peerlib(module), name)(on_gpu=False))
    specs = draw(kind, 25, 3, 50_000)
    used = {op.op for spec in load_specs(SCRIPTS / f"bench/{kind}.jsonl") for op in spec.ops}
    assert used <= peerlib("graph").OPS.keys()
    assert [session.prepare(spec) for spec in specs] == [{}] * len(specs)


def test_a_case_without_a_batch_is_skipped(queue, spec_file, flip, tmp_path):
    scalar = {"name": "scalar", "inputs": [{"shape": [], "dtype": "uint8"}], "ops": []}
    file, out = spec_file(scalar, flip), tmp_path / "peers.json"
    done = peers("run", file, "--peers", "numpy", "--batch", "2", "--out", out)
    assert "Skipping scalar" in done.stderr and "1 of 1 cases" in done.stdout
    assert json.loads(out.read_text())["libraries"]["clgen"]
    assert "is an input" in peers("run", file, "--out", file).stderr


def test_a_wrong_or_lazy_peer_gets_no_time(peerlib, flip):
    class Cheat(peerlib("base").Peer):
        def build(self, spec):
            return lambda x: [self.trick(x)]

    cheat = Cheat(on_gpu=False)
    session = peerlib("workers")._Session(cheat)
    cheat.trick = lambda x: x.T
    assert "a view" in session.measure(parse_spec(flip))["error"]
    cheat.trick = lambda x: x.reshape(80, 48).copy()
    assert "wrong result" in session.measure(parse_spec(flip))["error"]


def test_a_run_records_a_failing_case_and_goes_on(queue, spec_file, flip, tmp_path):
    unknown = {**flip, "name": "mirror", "ops": [{"op": "stack", "axis": 0}]}
    out = tmp_path / "peers.json"
    done = peers("run", spec_file(unknown, flip), "--peers", "numpy", "--out", out)
    assert done.returncode == 0, done.stderr
    printed = done.stdout
    first, second = (case["results"] for case in json.loads(out.read_text())["cases"])
    assert "no form of stack" in first["numpy"]["error"]
    assert {name: "seconds" in result for name, result in second.items()} == dict.fromkeys(
        ["clgen", "naive", "numpy"], True
    )
    assert "numpy on mirror" in printed


@pytest.fixture
def cut_off_run():
    def case(name, **seconds):
        results = {library: {"seconds": time} for library, time in seconds.items()}
        return {"suite": "s", "name": name, "copy_seconds": 1.0, "results": results}

    return {
        "device": "Some GPU",
        "libraries": dict.fromkeys(["clgen", "xla", "torch"]),
        "planned": 3,
        "cases": [case("won", clgen=1, xla=2, torch=8), case("lost", clgen=4, xla=8, torch=2)],
    }


def test_the_report_lists_each_loss(peerlib, cut_off_run):
    text = peerlib("report").report(cut_off_run)
    assert "2 of 3 cases" in text
    assert "| clgen | 0.50 / 0.25 (2 cases) |" in text
    assert "| best peer, case by case | 0.50 / 0.50 (2 cases) |" in text
    assert "| s | lost | 0.250 | PyTorch eager | 0.500 | 50.0% |" in text
    assert "| won |" not in text


def test_the_chart_shows_the_means(peerlib, cut_off_run, tmp_path):
    pytest.importorskip("matplotlib")
    peerlib("chart").draw(cut_off_run, tmp_path / "chart.svg")
    drawing = (tmp_path / "chart.svg").read_text()
    assert all(text in drawing for text in [">0.50<", ">0.25<", ">XLA (JAX)<", "Some GPU"])


def test_symbols_slices_and_empty_tensors(queue, spec_file, flip, tmp_path):
    box = {
        "inputs": [{"shape": ["n", 9], "dtype": "uint8"}],
        "ops": [{"op": "slice", "begin": [1, 2], "size": [-1, 4]}],
    }
    empty = {**flip, "inputs": [{"shape": [0, 3], "dtype": "uint8"}]}
    flags = ["--peers", "numpy", "--set", "n=5", "--out", tmp_path / "peers.json"]
    done = peers("run", spec_file(box, empty), *flags)
    assert "| numpy |" in done.stdout and "(2 cases)" not in done.stdout
    assert "100.0%" not in done.stdout and "numpy on slice" not in done.stdout


def test_no_win_is_claimed_without_a_peer(peerlib, cut_off_run):
    for case in cut_off_run["cases"]:
        case["results"] |= {key: {"error": "timed out"} for key in ["xla", "torch"]}
    assert "nothing was compared" in peerlib("report").report(cut_off_run)


def test_a_chart_of_another_kind_is_refused(cut_off_run, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(cut_off_run))
    done = peers("report", tmp_path / "run.json", "--chart", tmp_path / "chart.txt")
    assert done.returncode == 2
    assert "must end in .svg or .png" in done.stderr
