#!/usr/bin/env python3
"""Time clgen and other libraries side by side, in one run, with every result checked.

\b
  python scripts/peers.py run --out peers.json
  python scripts/peers.py report peers.json --chart peers.svg

The peers are not clgen's dependencies: install those that you want beside it.
"""

import json
import os
import signal
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from clgen.cli import options, run_app
from clgen.export.ownership import FileKind, check_replaceable
from clgen.spec.errors import SpecError, unknown

SUITES = [
    Path(__file__).parent / "bench" / f"{name}.jsonl"
    for name in ("transpose57", "models", "awkward", "networks", "packed", "glue")
]
GPU_PEERS = ["torch", "inductor", "xla", "tinygrad"]
CPU_PEERS = ["numpy", "torch", "onnxruntime"]
RESULTS = FileKind("the results of an earlier run", (b'"libraries"', b'"planned"'), within=-1)
CHARTS = {
    ".svg": FileKind("a chart", (b"<svg", b"Matplotlib"), within=4096),
    ".png": FileKind("a chart", (b"PNG", b"Matplotlib"), within=4096),
}

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@app.command()
def run(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Spec files. Default: all suites.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The results, saved after each case.")] = Path(
        "peers.json"
    ),
    peers: Annotated[
        str | None,
        typer.Option(
            help=f"Default: those installed of {','.join(GPU_PEERS)} on a GPU, and of "
            f"{','.join(CPU_PEERS)} on a CPU."
        ),
    ] = None,
    only: options.OnlyOption = None,
    settings: options.SetOption = None,
    batch: Annotated[
        int | None, typer.Option(min=1, help="Set each leading axis to this, for a quick trial.")
    ] = None,
    tinygrad_every: Annotated[int, typer.Option(min=1, help="Run tinygrad on every Nth case.")] = 8,
    compile_seconds: Annotated[
        float, typer.Option(help="When to start timing; what is left is compiled in turn.")
    ] = 150,
    timeout: Annotated[float, typer.Option(help="Seconds until a peer's case is given up.")] = 120,
    device: options.DeviceOption = None,
) -> None:
    """Measure, and print the report. A peer or case that fails is recorded and skipped."""
    from peerlib.contest import Case, Contest
    from peerlib.report import report

    from clgen.cli.selection import select_specs, symbol_values
    from clgen.harness.timing.c_host import compiler
    from clgen.harness.timing.workloads import with_batch, workload_of
    from clgen.runtime import pocl, select_device

    check_replaceable(out, RESULTS, files or [])
    chosen = select_device(device)
    pocl.check_can_build(chosen.handle)
    compiler()
    os.environ["CLGEN_DEVICE"] = str(chosen.index)  # For the peers that use OpenCL too.
    names = _choose_peers(peers, GPU_PEERS if chosen.kind == "gpu" else CPU_PEERS)
    specs = select_specs(files or SUITES, only)
    values = symbol_values(settings, [spec for _, spec in specs])
    cases = []
    for number, (file, spec) in enumerate(specs):
        workload = workload_of(workload_of(spec, values).fixed, {})
        taking_part = [name for name in names if name != "tinygrad" or number % tinygrad_every == 0]
        try:
            workload = with_batch(workload, batch) if batch else workload
        except SpecError as error:
            typer.echo(f"Skipping {spec.name}: {error}.", err=True)
        else:
            cases.append(Case(file.stem, workload, taking_part))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A run that is cut off reports too.
    contest = Contest(cases, chosen, out, timeout)
    try:
        contest.run(compile_seconds)
    finally:
        typer.echo(report(contest.results))


@app.command("report")
def report_command(
    file: Annotated[Path, typer.Argument(help="The results of a run.")],
    chart: Annotated[Path | None, typer.Option(help="Also draw the chart, as SVG or PNG.")] = None,
) -> None:
    """Print the summary and every case where clgen loses, as Markdown."""
    from peerlib.chart import draw
    from peerlib.report import report

    if chart and chart.suffix.lower() not in CHARTS:
        raise SpecError(f"--chart: {chart} must end in .svg or .png")
    if chart:
        check_replaceable(chart, CHARTS[chart.suffix.lower()], [file])
    if chart and not find_spec("matplotlib"):
        raise SpecError("--chart needs matplotlib: pip install matplotlib")
    try:
        results = json.loads(file.read_bytes())
        text = report(results)
    except (ValueError, LookupError, TypeError):
        raise SpecError(f"{file} does not hold results that `peers.py run` wrote") from None
    typer.echo(text)
    if chart:
        draw(results, chart)


def _choose_peers(asked: str | None, defaults: list[str]) -> list[str]:
    from peerlib.workers import PEERS, version

    names = defaults if asked is None else asked.replace(",", " ").split()
    for name in names:
        if name not in PEERS:
            raise unknown("peer", name, PEERS)
        if version(name) is None:
            missing = f"{PEERS[name].distribution} is not installed"
            if asked is not None:
                raise SpecError(f"--peers: {missing}")
            typer.echo(f"Skipping {name}: {missing}.", err=True)
    return [name for name in names if version(name)]


if __name__ == "__main__":
    run_app(app, "peers.py")
