"""Summaries of a results file. They work on a run that was cut off, too."""

from statistics import geometric_mean
from typing import Any

from clgen.spec.errors import counted

LABELS = {
    "clgen": "clgen",
    "inductor": "torch.compile",
    "xla": "XLA (JAX)",
    "onnxruntime": "ONNX Runtime",
    "torch": "PyTorch eager",
    "numpy": "numpy",
    "tinygrad": "tinygrad (OpenCL)",
    "naive": "one element per work-item",
}
OWN = ("clgen", "naive")
BEST = "best peer, case by case"


def fractions(case: dict[str, Any]) -> dict[str, float]:
    """The fraction of copy speed of each library that gave the right result, if bytes moved."""
    return {
        name: case["copy_seconds"] / result["seconds"]
        for name, result in case["results"].items()
        if "error" not in result and case.get("moved_bytes") != 0
    }


def best_peer(case: dict[str, Any]) -> tuple[str, float] | None:
    peers = {name: value for name, value in fractions(case).items() if name not in OWN}
    return max(peers.items(), key=lambda item: item[1], default=None)


def summarise(results: dict[str, Any]) -> dict[str, dict[str, dict[str, float]]]:
    """Per suite and library: the geometric mean, the worst case and how many cases ran."""
    suites: dict[str, dict[str, list[float]]] = {}
    for case in results["cases"]:
        found = fractions(case)
        if best := best_peer(case):
            found[BEST] = best[1]
        suite = suites.setdefault(case["suite"], {})
        for name, value in found.items():
            suite.setdefault(name, []).append(value)
    return {
        suite: {
            name: {"geometric_mean": geometric_mean(row), "worst": min(row), "cases": len(row)}
            for name, row in rows.items()
        }
        for suite, rows in suites.items()
    }


def report(results: dict[str, Any]) -> str:
    """The summary, every case where clgen loses and every failure, as Markdown."""
    done = f"{len(results['cases'])} of {results['planned']} cases"
    heading = f"{results['device']}, {done}. Fraction of copy speed, geometric mean / worst case:"
    return "\n\n".join([heading, _summary(results), _losses(results), _failures(results)]).strip()


def _summary(results: dict[str, Any]) -> str:
    summary = summarise(results)
    rows = []
    for name in [*LABELS, BEST]:
        cells = [_cell(suite[name]) if name in suite else "" for suite in summary.values()]
        if any(cells):
            rows.append([LABELS.get(name, name), *cells])
    return table(["", *summary], rows)


def _cell(figures: dict[str, float]) -> str:
    cases = counted(int(figures["cases"]), "case")
    return f"{figures['geometric_mean']:.2f} / {figures['worst']:.2f} ({cases})"


def _losses(results: dict[str, Any]) -> str:
    losses = []
    for case in results["cases"]:
        own = fractions(case).get("clgen", 0.0)
        best = best_peer(case)
        if best and best[1] > own:
            name, value = best
            cells = [case["suite"], case["name"], f"{own:.3f}", LABELS[name], f"{value:.3f}"]
            losses.append((1 - own / value, cells))
    if not losses:
        compared = sum(best_peer(case) is not None for case in results["cases"])
        if not compared:
            return "No peer ran a case, so nothing was compared."
        return f"clgen loses no case, of {compared} that a peer ran."
    rows = [[*cells, f"{behind:.1%}"] for behind, cells in sorted(losses, reverse=True)]
    header = ["suite", "case", "clgen", "best peer", "its fraction", "clgen is behind by"]
    return f"Cases where clgen loses ({len(rows)}):\n\n{table(header, rows)}"


def _failures(results: dict[str, Any]) -> str:
    lines = [
        f"- {LABELS[name]} on {case['name']}: {result['error']}"
        for case in results["cases"]
        for name, result in case["results"].items()
        if "error" in result
    ]
    return "Left out because they failed:\n\n" + "\n".join(lines) if lines else ""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
