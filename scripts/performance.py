#!/usr/bin/env python3
"""Measure a device for the manual, and make the manual's tables from the saved results.

\b
  python scripts/performance.py measure
  python scripts/peers.py run --out docs/results/gpu-peers.json
  python scripts/performance.py render

Results are docs/results/gpu.json and cpu.json, and the peers' beside them.
"""

import json
import random
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from peerlib import chart, pages

from clgen.cli import options, run_app
from clgen.cli.status import exit_status
from clgen.emit.json_text import readable_json
from clgen.export.ownership import FileKind, check_replaceable
from clgen.harness.operators import call_for
from clgen.harness.timing import c_host, workloads
from clgen.harness.timing.bench import Benchmark, Kind, Measurement
from clgen.harness.timing.builder import Builder
from clgen.harness.timing.draws import draw
from clgen.harness.timing.library_host import LibraryBenchmark
from clgen.harness.timing.workloads import Workload
from clgen.runtime import select_device
from clgen.runtime.atomic import replacing
from clgen.spec import Spec, SpecError, load_specs

ROOT = Path(__file__).parents[1]
RESULTS = FileKind("a file of results", (b'"runs"', b'"megabytes"'), within=-1)


def _with_strides(workload: Workload) -> Workload:
    return workloads.with_runtime_strides(workloads.with_runtime_extents(workload), padded=False)


MODES: dict[str, Callable[[Workload], Workload]] = {
    "fixed": lambda workload: workload,
    "python": lambda workload: workload,
    "extents": workloads.with_runtime_extents,
    "strides": _with_strides,
    "padded": partial(workloads.with_runtime_strides, padded=True),
    "batch1": partial(workloads.with_batch, batch=1),
    "library": lambda workload: workload,
}
RUNS = [
    *(f"{suite}/{mode}" for mode in ("fixed", "extents") for suite in pages.SUITES),
    "networks/strides",
    "transpose57/padded",
    "models/batch1",
    *(f"{suite}/python" for suite in ("transpose57", "models", "awkward")),
    *(f"{suite}/library" for suite in (*pages.SUITES[:5], "random-transposes")),
]

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@app.command(epilog=f"The runs, in order: {', '.join(RUNS)}")
def measure(
    patterns: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE/MODE]...", help="The runs; * is a wildcard. Default: all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Default: docs/results/gpu.json or cpu.json.")
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Take every Nth case of a suite.")] = 1,
    redo: Annotated[bool, typer.Option("--redo", help="Measure saved cases again.")] = False,
    seconds: Annotated[
        float | None, typer.Option(help="Start no further run after this long.")
    ] = None,
    draws: Annotated[int, typer.Option(min=1, help="For a new file: cases in each draw.")] = 30,
    megabytes: Annotated[float, typer.Option(help="For a new file: their input size.")] = 150,
    device: options.DeviceOption = None,
) -> None:
    """Time kernels through their C headers. Each case is saved at once, and not measured again."""
    started = time.monotonic()
    for pattern in patterns or ():
        if not any(fnmatchcase(run, pattern) for run in RUNS):
            raise SpecError(f"no run matches {pattern!r}; choose from {', '.join(RUNS)}")
    runs = [run for run in RUNS if any(fnmatchcase(run, each) for each in patterns or ["*"])]
    c_host.compiler()
    verdicts = []
    with Builder(select_device(device)) as builder:
        large = Benchmark(builder, ["c"])
        others = {"batch1": Benchmark(builder, small=True), "library": LibraryBenchmark(builder)}
        out = out or ROOT / "docs" / "results" / f"{builder.device.kind}.json"
        setup = {
            "device": builder.device.name,
            "driver": f"{builder.device.platform}, {builder.device.driver}",
            "copy": large.copy.description,
            "clgen": metadata.version("clgen-kernels"),
        }
        results = _resumed(out, setup, {"draws": draws, "megabytes": megabytes})
        for run in runs:
            if seconds is not None and time.monotonic() - started > seconds:
                typer.echo(f"The time ran out before {run}; the same command goes on from there.")
                break
            suite, mode = run.split("/")
            specs = [s for s in _specs(suite, results) if mode != "library" or _is_operator(s)]
            saved = results["runs"].setdefault(run, {"planned": len(specs), "cases": {}})["cases"]
            todo = [s for s in specs[::every] if redo or "fraction" not in saved.get(s.name, {})]
            kind: Kind = "default" if mode in ("python", *others) else "c"
            benchmark = others.get(mode, large)
            for case in benchmark.run([MODES[mode](Workload(spec)) for spec in todo], [kind]):
                saved[case.name] = _entry(case, kind)
                verdicts += [failure.status for failure in case.failures.values()]
                with replacing(out) as draft:
                    draft.write_text(readable_json(results) + "\n", encoding="utf-8")
            typer.echo(f"{time.monotonic() - started:4.0f} s  {run}: {pages.cell(results, run)}")
    typer.echo(f"\n{pages.own_figures(results)}")
    raise typer.Exit(exit_status(verdicts))


def _resumed(path: Path, setup: dict[str, str], draws: dict[str, float]) -> dict[str, Any]:
    check_replaceable(path, RESULTS)
    if not RESULTS.matches(path):
        return {"format": 1, **setup, **draws, "seed": random.randrange(10**9), "runs": {}}
    results = json.loads(path.read_bytes())
    for key, value in setup.items():
        if results[key] != value:
            raise SpecError(
                f"{path} was measured with the {key} {results[key]!r}, and not {value!r}; "
                "remove it to start afresh, or give another --out"
            )
    return results


def _specs(suite: str, results: dict[str, Any]) -> list[Spec]:
    if (kind := suite.removeprefix("random-")) != suite:
        return draw(kind, results["draws"], results["seed"], round(results["megabytes"] * 1e6))
    return load_specs(ROOT / "scripts" / "bench" / f"{suite}.jsonl")


def _is_operator(spec: Spec) -> bool:
    try:
        call_for(spec)
    except SpecError:
        return False
    return True


def _entry(case: Measurement, kind: Kind) -> dict[str, Any]:
    if kind not in case.timings:
        return {"error": case.failures[kind].message}
    timing = case.timings[kind]
    entry = {"fraction": round(timing.fraction, 4), "us": round(timing.seconds * 1e6, 1)}
    return entry | ({"portable": timing.portable} if timing.portable else {})


@app.command()
def render(
    root: Annotated[Path, typer.Option(help="The project's folder.")] = ROOT,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if a page is stale.")
    ] = False,
) -> None:
    """Fill the marked parts of the README and the manual, and draw the chart."""
    saved = {path.stem: json.loads(path.read_bytes()) for path in root.glob("docs/results/*.json")}
    stale = []
    for path in (root / "README.md", *root.glob("docs/*.md")):
        old = path.read_text(encoding="utf-8")
        if (new := pages.filled(old, saved)) != old:
            stale.append(path)
            if not check:
                with replacing(path) as draft:
                    draft.write_text(new, encoding="utf-8")
    drawing = root / "docs" / "peers.svg"
    if "gpu-peers" in saved and not chart.shows(drawing, saved["gpu-peers"]):
        stale.append(drawing)
        if not check:
            if not find_spec("matplotlib"):
                raise SpecError("the chart needs matplotlib: pip install matplotlib")
            chart.draw(saved["gpu-peers"], drawing)
    for path in stale:
        typer.echo(f"{path} is stale; run without --check" if check else f"Wrote {path}")
    raise typer.Exit(int(check and bool(stale)))


if __name__ == "__main__":
    run_app(app, "performance.py")
