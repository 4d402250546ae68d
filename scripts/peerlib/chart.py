"""The README's chart: the geometric mean of each library on each suite."""

import hashlib
import json
from pathlib import Path
from typing import Any

from clgen.spec.errors import counted
from peerlib.report import LABELS, summarise

# Mid tones, which read on light and dark pages alike.
INK = "#7d8590"
COLOURS = {
    "clgen": "#1f6feb",
    "inductor": "#e8883a",
    "xla": "#3fa56b",
    "onnxruntime": "#3fa56b",
    "torch": "#b07cd8",
    "numpy": "#e8883a",
    "naive": "#9aa1a9",
}


def draw(results: dict[str, Any], path: Path) -> None:
    """Draw one panel per suite. Libraries that ran only on a sample are left out."""
    import matplotlib
    from matplotlib.figure import Figure

    summary = summarise(results)
    names = [name for name in LABELS if name in COLOURS and name in results["libraries"]]
    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": "clgen",
        "font.size": 10,
        "text.color": INK,
        "xtick.color": INK,
        "ytick.color": INK,
    }
    with matplotlib.rc_context(style):
        figure = Figure(
            figsize=(max(9, 2.4 * len(summary)), 1.3 + 0.33 * len(names)), layout="constrained"
        )
        panels = figure.subplots(1, len(summary), sharex=True, sharey=True, squeeze=False)[0]
        for panel, (suite, figures) in zip(panels, summary.items(), strict=True):
            cases = sum(case["suite"] == suite for case in results["cases"])
            _draw_suite(panel, names, figures, cases)
            panel.set_title(f"{suite} ({counted(cases, 'case')})", fontsize=10, loc="left")
        panels[0].invert_yaxis()
        figure.supxlabel(
            f"Fraction of plain copy speed, geometric mean, on {results['device']}", fontsize=10
        )
        figure.savefig(path, transparent=True, metadata={"Date": None, "Title": _title(results)})


def shows(path: Path, results: dict[str, Any]) -> bool:
    """Whether a chart was drawn from these results."""
    return path.is_file() and _title(results).encode() in path.read_bytes()


def _title(results: dict[str, Any]) -> str:
    return (
        f"clgen and its peers, run {hashlib.sha256(json.dumps(results).encode()).hexdigest()[:8]}"
    )


def _draw_suite(panel: Any, names: list[str], figures: dict[str, Any], cases: int) -> None:
    means, notes = [], []
    for name in names:
        found = figures.get(name)
        means.append(found["geometric_mean"] if found else 0)
        if found is None:
            notes.append("not run")
        else:
            partial = f" ({found['cases']} ran)" if found["cases"] < cases else ""
            notes.append(f"{found['geometric_mean']:.2f}{partial}")
    labels = [LABELS[name] for name in names]
    bars = panel.barh(labels, means, height=0.7, color=[COLOURS[name] for name in names])
    panel.bar_label(bars, notes, padding=3)
    panel.set_xlim(0, max(1.18, 1.18 * max(means), panel.get_xlim()[1]))
    panel.set_xticks([0, 0.5, 1])
    panel.tick_params(axis="y", length=0)
    panel.spines[["top", "right"]].set_visible(False)
    panel.spines[["left", "bottom"]].set_color(INK)
