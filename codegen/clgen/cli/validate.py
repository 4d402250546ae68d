"""`clgen validate`: run kernels on a device and check every byte."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from clgen.cli.options import DeviceOption, JsonOption, RecordsOption
from clgen.cli.status import exit_status


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Files of specs or cases, exported folders, or single manifests.",
        ),
    ] = None,
    random: Annotated[
        int, typer.Option("--random", metavar="N", min=0, help="Also check N random graphs.")
    ] = 0,
    seed: Annotated[
        int, typer.Option(metavar="S", min=0, help="Decides the graphs, shapes and data.")
    ] = 0,
    case: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Check only the Kth case or random graph."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Fix a symbol. May be repeated."),
    ] = None,
    target: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="Whose kernels to check: auto (ask the device), a target's name, all (each case "
            "for every target) or mixed (each case for the next target in turn).",
        ),
    ] = "auto",
    device: DeviceOption = None,
    all_devices: Annotated[
        bool, typer.Option("--all-devices", help="Run on every device but simulators.")
    ] = False,
    oclgrind: Annotated[
        bool,
        typer.Option(
            "--oclgrind",
            help="Run in Oclgrind, to find stray accesses, races and uninitialised reads.",
        ),
    ] = False,
    fallback: Annotated[
        bool, typer.Option(help="Check each kernel's portable fallback too: a second build.")
    ] = True,
    jobs: Annotated[
        int,
        typer.Option("--jobs", "-j", metavar="N", min=1, help="How many cases to run at once."),
    ] = 1,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, max=1e6, help="When to give a case up as hung."),
    ] = 300,
    as_json: JsonOption = False,
    junit: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write a JUnit XML report."),
    ] = None,
    records: RecordsOption = None,
) -> None:
    """Run kernels on a device and compare them with numpy or with known answers.

    \b
    Examples:
      clgen validate specs.jsonl
      clgen validate generated --all-devices --junit report.xml
      clgen validate --random 200 --seed 7 --target mixed --jobs 4
    """
    from tqdm import tqdm

    from clgen.cli.selection import symbol_values
    from clgen.export.ownership import check_replaceable
    from clgen.harness.check import batch, reports
    from clgen.runtime import DeviceError
    from clgen.runtime.atomic import replacing
    from clgen.runtime.records import find_records
    from clgen.spec import SpecError

    records = find_records(records)

    def save(report: bytes) -> None:
        if junit:
            with replacing(junit) as draft:
                draft.write_bytes(report)

    if junit:
        check_replaceable(junit, reports.JUNIT, paths or [])
    try:
        subjects = batch.choose_subjects(paths or [], random, seed, case, simulate=oclgrind)
        pinned = symbol_values(settings, [subject.spec for subject in subjects]) if settings else {}
        targets = batch.choose_targets(target)
        devices = batch.choose_devices(device, every=all_devices, simulate=oclgrind)
        work = batch.make_jobs(
            subjects,
            list(devices),
            targets,
            seed=seed,
            pinned=pinned,
            fallback=fallback,
            records=records,
        )
    except (SpecError, DeviceError, OSError) as error:
        document, report = reports.not_run(str(error))
        if as_json:
            typer.echo(document)
        save(report)
        raise
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)  # Fail now, not after a long run.

    finished = {}
    running = batch.run_jobs(work, workers=min(jobs, len(work)), timeout=timeout, simulate=oclgrind)
    with closing(running), tqdm(total=len(work), unit="case", disable=None, leave=False) as bar:
        for position, outcome in running:
            finished[position] = outcome
            if remark := reports.remark(outcome, devices):
                bar.write(remark, file=sys.stderr if as_json else sys.stdout)
            bar.update()

    outcomes = [finished[position] for position in sorted(finished)]
    typer.echo((reports.as_json if as_json else reports.summary)(outcomes, devices))
    save(reports.as_junit(outcomes, devices))
    raise typer.Exit(exit_status(outcome.result.status for outcome in outcomes))
