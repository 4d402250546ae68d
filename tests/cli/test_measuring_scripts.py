"""scripts/performance.py and scripts/fit_tile_cost.py."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from clgen.cli import run_app
from clgen.harness.timing.draws import draw
from clgen.schedule import TARGETS
from clgen.schedule.gpu.tile.weights import WEIGHTS

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")

    def run(name, *arguments):
        with pytest.raises(SystemExit) as ended:
            run_app(import_module(name).app, name, list(map(str, arguments)))
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_the_manuals_figures_are_those_of_the_saved_results(script):
    assert script("performance", "render", "--check") == (0, "")


def test_results_are_saved_resumed_and_rendered(script, queue, tmp_path):
    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/performance.md"):
        shutil.copy(ROOT / page, tmp_path / page)
    out = tmp_path / "docs/results/gpu.json"
    measure = ["performance", "measure", "random-tr*/fixed", "--out", out]
    assert script(*measure, "--draws", 2, "--megabytes", 0.01, "--every", 2)[0] == 0
    [first] = json.loads(out.read_text())["runs"]["random-transposes/fixed"]["cases"].items()
    status, printed = script(*measure)
    cases = json.loads(out.read_text())["runs"]["random-transposes/fixed"]["cases"]
    assert status == 0 and len(cases) == 2 and first in cases.items()

    render = ["performance", "render", "--root", tmp_path]
    assert [script(*render, *flags)[0] for flags in (["--check"], [], ["--check"])] == [1, 0, 0]
    worst = f"/ {min(case['fraction'] for case in cases.values()):.2f} |"
    assert worst in printed and worst in (tmp_path / "docs/performance.md").read_text()

    out.write_text(json.dumps({**json.loads(out.read_text()), "device": "Another"}))
    status, printed = script(*measure)
    assert status == 2 and "Another" in printed


def test_tiles_are_timed_on_a_device(script, queue, tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    monkeypatch.setenv("PYTHONPATH", "")
    flags = ["--seconds", 0, "--tiles", 2, "--megabytes", 0.05, "--target", "nvidia"]
    assert script("fit_tile_cost", "measure", "--out", tmp_path / "t.json", *flags)[0] == 0
    [shape] = json.loads((tmp_path / "t.json").read_text())["tile_times"]
    first, second = shape["tiles"]
    assert first[:-1] != second[:-1] and min(first[-1], second[-1]) > 0
    assert "too few shapes" in script("fit_tile_cost", "fit", tmp_path / "t.json")[1]


def test_a_fit_moves_towards_the_weights_that_made_the_times(script):
    fitting, target = import_module("fit_tile_cost"), TARGETS["nvidia"]
    true = WEIGHTS._replace(group_wait=WEIGHTS.group_wait * 8)
    shapes = []
    for spec in draw("transposes", 3, 1, 100_000_000):
        rows = [[*each, 1] for each in fitting.candidates(None, spec, target, 6)]
        if shape := fitting._shape({"spec": spec.to_dict(), "tiles": rows}, target):
            shapes.append(shape._replace(fractions=1 / shape.costs(true)))

    def error(weights):
        return sum(np.abs(np.log(each.costs(weights) * each.fractions)).sum() for each in shapes)

    assert error(fitting.fitted(shapes)) < error(WEIGHTS) / 3
