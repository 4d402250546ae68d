"""`clgen tune`: search for faster schedules, and record them."""

import json
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clgen.cli import options
from clgen.cli.status import exit_status

if TYPE_CHECKING:
    from clgen.harness.timing.tune import Search, Tuner
    from clgen.harness.timing.workloads import Workload

_JSON_FORMAT = 1


def command(
    files: options.SpecFilesArgument,
    only: options.OnlyOption = None,
    settings: options.SetOption = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="The time to spend on each spec.")
    ] = 30,
    records: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="The tuning records to add to. Default: CLGEN_RECORDS, else ./clgen-tuning.json.",
        ),
    ] = None,
    target: options.TargetOption = "auto",
    device: options.DeviceOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Search for faster schedules on a device, and record them.

    Every candidate is checked, and the default stays unless one beats it by more than the noise.
    A winner is saved at once, so Ctrl-C loses nothing. `emit`, `build`, `run` and `clgen.compile`
    use the records.

    \b
    Examples:
      clgen tune specs.jsonl --budget 10
      clgen tune specs.jsonl --only to_nchw --set n=8 --records tuning/orin.json
    """
    from clgen.cli.build import choose_target
    from clgen.cli.selection import select_specs, symbol_values
    from clgen.harness.check.result import WrongResult
    from clgen.harness.timing.bench import Failure
    from clgen.harness.timing.builder import Builder
    from clgen.harness.timing.tune import Tuner
    from clgen.harness.timing.workloads import workload_of
    from clgen.runtime import DeviceError, select_device
    from clgen.runtime.records import load_records, records_path
    from clgen.runtime.targets import target_of
    from clgen.spec import SpecError

    path = records or records_path()
    load_records(path)  # A file that cannot be added to is refused before any time is spent.
    specs = [spec for _, spec in select_specs(files, only)]
    values = symbol_values(settings, specs)
    workloads = [workload_of(spec, values) for spec in specs if spec.schedule is None]
    for spec in specs:
        if spec.schedule is not None:
            typer.echo(f"{spec.name}: not tuned, since it pins its own schedule", err=True)

    searches: list[Search] = []
    verdicts: list[str] = []
    with Builder(select_device(device), choose_target(target, device)) as builder:
        tuner = Tuner(builder, path)
        setup = {"device": str(builder.device), "target": builder.target.name, "records": str(path)}
        if (own := target_of(builder.device).name) != builder.target.name:
            typer.echo(
                f"Note: this device's target is {own}, but its timings will decide the records "
                f"for {builder.target.name}.",
                err=True,
            )
        if not as_json:
            typer.echo("Tuning on {device}; target {target}; records in {records}".format(**setup))
        try:
            for workload in workloads:
                try:
                    _tune(tuner, workload, budget, searches, quiet=as_json)
                except (SpecError, DeviceError, WrongResult) as error:
                    verdicts.append(Failure.of(error).status)
                    typer.echo(f"Error: {workload.spec.name}: {error}", err=True)
        finally:
            if as_json:
                results = [_as_json(search) for search in searches]
                typer.echo(
                    json.dumps({"format": _JSON_FORMAT, **setup, "specs": results}, indent=2)
                )
    failures = [failure for search in searches for _, failure in search.failures]
    verdicts += [failure.status for failure in failures if failure.status == "wrong"]
    raise typer.Exit(exit_status(verdicts))


def _tune(
    tuner: "Tuner", workload: "Workload", budget: float, searches: list["Search"], *, quiet: bool
) -> None:
    """Run one search under a progress bar, and report as much of it as was done."""
    from tqdm import tqdm

    from clgen.spec import SpecError

    started = len(searches)
    bar = tqdm(desc=workload.spec.name, unit=" schedules", leave=False, disable=None)

    def progress(search: "Search") -> None:
        searches[started:] = [search]
        bar.total, bar.n = search.candidates, search.tried
        bar.set_postfix_str(f"best {search.copy_seconds / search.best_seconds:.2f} of copy speed")

    try:
        tuner.tune(workload, budget, progress)
    except SpecError:
        del searches[started:]  # Its winner could not be saved.
        raise
    finally:
        bar.close()
        if searches[started:] and not quiet:
            typer.echo(_as_text(searches[started]))


def _as_text(search: "Search") -> str:
    def speed(seconds: float) -> str:
        return f"{seconds * 1e6:.1f} us ({search.copy_seconds / seconds:.2f} of copy speed)"

    tried = f"tried {search.tried} of {search.candidates} schedules"
    lines = [f"{search.name}: default {speed(search.default_seconds)}; {tried}"]
    if search.out_of_time:
        lines.append("  the budget ran out; a larger --budget would try the rest")
    if search.removed is not None:
        old = json.dumps(search.removed.to_dict())
        lines.append(f"  removed the record {old}, which did not beat the default")
    if search.best is None:
        lines.append("  none won by more than the noise, so the default stays")
    else:
        lines.append(
            f"  recorded {speed(search.best_seconds)}: {json.dumps(search.best.to_dict())}"
        )
    for schedule, failure in search.failures:
        problem = "gave a WRONG result" if failure.status == "wrong" else "could not run"
        reason = failure.message if failure.status == "wrong" else failure.message.splitlines()[0]
        lines.append(indent(f"{json.dumps(schedule.to_dict())} {problem}: {reason}", "  "))
    return "\n".join(lines)


def _as_json(search: "Search") -> dict[str, Any]:
    return {
        "name": search.name,
        "candidates": search.candidates,
        "tried": search.tried,
        "out_of_time": search.out_of_time,
        "copy_seconds": search.copy_seconds,
        "default_seconds": search.default_seconds,
        "tuned_seconds": search.best_seconds,
        "schedule": None if search.best is None else search.best.to_dict(),
        "removed": None if search.removed is None else search.removed.to_dict(),
        "failures": [
            {"schedule": schedule.to_dict(), **failure._asdict()}
            for schedule, failure in search.failures
        ],
    }
