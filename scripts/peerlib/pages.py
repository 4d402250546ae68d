"""The parts of the manual that are made from saved results."""

import re
import textwrap
from statistics import geometric_mean, median
from typing import Any

from peerlib.report import BEST, OWN, report, summarise, table

Results = dict[str, Any]

SUITES = (
    *("networks", "packed", "transpose57", "models", "awkward", "glue"),
    *("random-networks", "random-packed", "random-transposes"),
)
_HEADINGS = {
    "fixed": "fixed shapes",
    "python": "the same, from Python",
    "extents": "run-time extents",
    "strides": "and strides",
    "padded": "padded strides",
    "batch1": "batch 1, from Python",
    "library": "operator library",
}
_PART = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SLOWEST_LISTED = 3


def filled(page: str, saved: dict[str, Results]) -> str:
    """The page with each marked part made anew. One without results stays as it is."""
    parts = {name: own_figures(each) for name, each in saved.items() if "runs" in each}
    parts |= {name: _peer_figures(each) for name, each in saved.items() if "libraries" in each}
    parts |= {name: image_figures(each) for name, each in saved.items() if "storages" in each}
    parts |= {name: _operator_costs(each) for name, each in saved.items() if "open" in each}
    if "gpu" in saved:
        parts["headline"] = _headline(saved["gpu"], saved.get("gpu-peers"))
    return _PART.sub(lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}" if m[2] in parts else m[0], page)


def cell(results: Results, run: str) -> str:
    """A run's geometric mean and worst case, and how many cases they cover if not all."""
    found = _fractions(results, run)
    if not found:
        return ""
    planned = results["runs"][run]["planned"]
    part = f" ({len(found)} of {planned})" if len(found) < planned else ""
    return f"{geometric_mean(found.values()):.2f} / {min(found.values()):.2f}{part}"


def own_figures(results: Results) -> str:
    modes = [m for m in _HEADINGS if any(cell(results, f"{suite}/{m}") for suite in SUITES)]
    rows = [[suite, *(cell(results, f"{suite}/{mode}") for mode in modes)] for suite in SUITES]
    cases = [
        (run, name, case)
        for run, saved in results["runs"].items()
        for name, case in saved["cases"].items()
    ]
    setup = (
        f"{results['device']} ({results['driver']}), against {results['copy']}. The random suites "
        f"are `--random {results['draws']} --seed {results['seed']} "
        f"--megabytes {results['megabytes']:g}`."
    )
    remarks = [
        f"- `{name}` in {run} {what}: {case[key].splitlines()[0]}"
        for key, what in {"portable": "ran the portable kernel", "error": "failed"}.items()
        for run, name, case in cases
        if key in case
    ]
    texts = [
        _wrapped(setup),
        table(["", *map(_HEADINGS.get, modes)], [row for row in rows if any(row[1:])]),
        "\n".join(remarks) or "No case failed or ran the portable kernel.",
    ]
    if times := [case["us"] for run, _, case in cases if run.endswith("/batch1") and "us" in case]:
        texts.append(f"At batch 1 the median call takes {median(times):.1f} µs.")
    slowest = [[_HEADINGS[mode], _slowest(results, mode)] for mode in modes if mode != "python"]
    return "\n\n".join([*texts, table(["", "slowest cases"], slowest)])


def image_figures(results: Results) -> str:
    def summary(cases: Results) -> str:
        found = [case["fraction"] for case in cases.values() if "fraction" in case]
        failed = f" ({len(cases) - len(found)} failed)" if len(found) < len(cases) else ""
        return (f"{geometric_mean(found):.2f} / {min(found):.2f}" if found else "") + failed

    rows = [[f"`{name}`", *map(summary, x.values())] for name, x in results["storages"].items()]
    return table([results["device"], _HEADINGS["fixed"], _HEADINGS["extents"]], rows)


def _operator_costs(results: Results) -> str:
    rows = [
        [name, str(x["launches"]), f"{x['configure']:.0f} µs", f"{x['enqueue'] - x['raw']:.2f} µs"]
        for name, x in results.items()
        if isinstance(x, dict)
    ]
    header = [results["device"], "launches", "configure", "enqueue, beyond the raw calls"]
    return f"{table(header, rows)}\n\nOpening the library takes {results['open'] / 1000:.0f} ms."


def _slowest(results: Results, mode: str) -> str:
    found = [
        (fraction, name)
        for suite in SUITES
        for name, fraction in _fractions(results, f"{suite}/{mode}").items()
    ]
    return ", ".join(f"`{name}` {value:.2f}" for value, name in sorted(found)[:_SLOWEST_LISTED])


def _peer_figures(results: Results) -> str:
    peers = {name: version for name, version in results["libraries"].items() if name not in OWN}
    versions = ", ".join(f"{name} {version}" for name, version in peers.items())
    setup = f"Driver: {results['driver']}. Peers: {versions}."
    return f"{report(results)}\n\n{_wrapped(setup)}"


def _headline(results: Results, peers: Results | None) -> str:
    best = summarise(peers) if peers else {}
    rows = []
    for suite in SUITES[:6]:
        row = [suite, cell(results, f"{suite}/fixed"), cell(results, f"{suite}/extents")]
        if peers:
            peer = best.get(suite, {}).get(BEST)
            row.append(f"{peer['geometric_mean']:.2f} / {peer['worst']:.2f}" if peer else "")
        rows.append(row)
    header = ["suite", _HEADINGS["fixed"], _HEADINGS["extents"], "best peer, fixed shapes"]
    intro = (
        f"Fractions of copy speed on the {results['device']}, through the C headers and with no "
        "tuning, as geometric mean / worst case:"
    )
    return f"{_wrapped(intro)}\n\n{table(header[: len(rows[0])], rows)}"


def _fractions(results: Results, run: str) -> dict[str, float]:
    cases = results["runs"].get(run, {}).get("cases", {})
    return {name: case["fraction"] for name, case in cases.items() if "fraction" in case}


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)
