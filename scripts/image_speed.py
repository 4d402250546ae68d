#!/usr/bin/env python3
"""Time the suite `packed` in each storage that is an image, through the C headers.

Each run is saved as it ends. docs/images.md explains the table that this prints.
"""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from peerlib.pages import image_figures

from clgen.cli import options, run_app
from clgen.cli.status import exit_status
from clgen.emit.json_text import readable_json
from clgen.export.ownership import FileKind, check_replaceable
from clgen.harness.timing.bench import Benchmark, Measurement
from clgen.harness.timing.builder import Builder
from clgen.harness.timing.storages import with_storage
from clgen.harness.timing.workloads import Workload, with_runtime_extents
from clgen.runtime import images, select_device
from clgen.runtime.atomic import replacing
from clgen.spec import load_specs
from clgen.spec.storages import STORAGES, parse_storage

ROOT = Path(__file__).parents[1]
RESULTS = FileKind("a file of results", (b'"storages"',), within=-1)
MODES = {"fixed shapes": lambda workload: workload, "run-time extents": with_runtime_extents}

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.command(help=__doc__)
def measure(
    storages: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    out: Path = ROOT / "docs" / "results" / "gpu-images.json",
    every: Annotated[int, typer.Option(min=1, help="Take every Nth case.")] = 1,
    seconds: Annotated[float, typer.Option(help="Start no further storage after this long.")] = 1e9,
    device: options.DeviceOption = None,
) -> None:
    deadline = time.monotonic() + seconds
    names = [*map(parse_storage, storages or ())] or [n for n, s in STORAGES.items() if s.image]
    specs = load_specs(ROOT / "scripts" / "bench" / "packed.jsonl")[::every]
    check_replaceable(out, RESULTS)
    verdicts = []
    with Builder(select_device(device)) as builder:
        benchmark, chosen = Benchmark(builder, ["c"]), builder.device
        results: dict[str, Any] = {"device": chosen.name, "driver": chosen.driver, "storages": {}}
        for name in (name for name in names if time.monotonic() < deadline):
            limits = partial(images.limits, chosen.handle)
            stored = [with_storage(Workload(spec), name, limits) for spec in specs]
            runs = [(mode, adapt(each)) for mode, adapt in MODES.items() for each in stored]
            saved = results["storages"][name] = {mode: {} for mode in MODES}
            for (mode, _), case in zip(runs, benchmark.run([w for _, w in runs]), strict=True):
                saved[mode][case.name] = _entry(case)
                verdicts += [failure.status for failure in case.failures.values()]
            with replacing(out) as draft:
                draft.write_text(readable_json(results) + "\n", encoding="utf-8")
    typer.echo(image_figures(results))
    raise typer.Exit(exit_status(verdicts))


def _entry(case: Measurement) -> dict[str, Any]:
    if "c" not in case.timings:
        return {"error": case.failures["c"].message}
    timing = case.timings["c"]
    entry = {"fraction": round(timing.fraction, 4), "us": round(timing.seconds * 1e6, 1)}
    entry["bytes"] = case.moved_bytes
    return entry | ({"portable": timing.portable} if timing.portable else {})


if __name__ == "__main__":
    run_app(app, "image_speed.py")
