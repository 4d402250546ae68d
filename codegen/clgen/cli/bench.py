"""`clgen bench`: time kernels against a plain copy."""

import random
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clgen.cli import options

if TYPE_CHECKING:
    from clgen.harness.timing.bench import Kind
    from clgen.harness.timing.workloads import Workload


class Strides(StrEnum):
    DENSE = "dense"
    PADDED = "padded"


class Draw(StrEnum):
    TRANSPOSES = "transposes"
    NETWORKS = "networks"
    PACKED = "packed"


class Host(StrEnum):
    PYTHON = "python"
    C = "c"
    LIBRARY = "library"


_DEFAULT_MEGABYTES = 200
_IMAGE_COPY = "a plain copy between the same storages"


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Spec files: JSON, JSON Lines or TOML."),
    ] = None,
    only: options.OnlyOption = None,
    settings: options.SetOption = None,
    random_count: Annotated[
        int, typer.Option("--random", metavar="N", min=0, help="Also time N random cases.")
    ] = 0,
    draws: Annotated[
        list[Draw] | None,
        typer.Option(
            "--draw",
            help="Their kind: transposes (the default), chains on feature maps, or ops on blocks "
            "of four channels. May be repeated.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="INT", help="Their seed. Default: a fresh one.")
    ] = None,
    megabytes: Annotated[
        float | None,
        typer.Option(
            metavar="MB", min=0, max=1e6, help=f"Their input size. Default: {_DEFAULT_MEGABYTES}."
        ),
    ] = None,
    runtime_extents: Annotated[
        bool, typer.Option("--runtime-extents", help="Pass all extents at run time.")
    ] = False,
    runtime_strides: Annotated[
        Strides | None,
        typer.Option(help="Pass all strides at run time: dense ones, or with padded rows."),
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Put chains on blocks of four channels in this storage, such as mnn-image.",
        ),
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Set the leading axis to N, and compare with a copy kernel."
        ),
    ] = None,
    host: Annotated[
        Host,
        typer.Option(
            help="With c, also time each kernel through its C header. With library, time the "
            "operator library in its place."
        ),
    ] = Host.PYTHON,
    baseline: Annotated[
        bool, typer.Option(help="Also time a kernel with one element per work-item.")
    ] = True,
    tuned: Annotated[
        bool, typer.Option("--tuned", help="Also time the schedules in the tuning records.")
    ] = False,
    records: options.RecordsOption = None,
    full_check: Annotated[
        bool, typer.Option("--full-check", help="Check all of a large result, not a sample.")
    ] = False,
    target: options.TargetOption = "auto",
    device: options.DeviceOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Time kernels as a fraction of a plain copy's speed.

    The copy moves the same bytes in the same run, so 1.0 is copy speed. Every result is checked.

    \b
    Examples:
      clgen bench scripts/bench/transpose57.jsonl
      clgen bench scripts/bench/models.jsonl --batch 1 --no-baseline
      clgen bench --random 40 --draw networks --runtime-extents --host c --json
    """
    from clgen.cli.bench_report import Report
    from clgen.cli.build import choose_target
    from clgen.cli.selection import select_specs, symbol_values
    from clgen.harness.timing import c_host, workloads
    from clgen.harness.timing.bench import Benchmark, Failure, Measurement
    from clgen.harness.timing.builder import Builder
    from clgen.harness.timing.draws import draw
    from clgen.harness.timing.library_host import LibraryBenchmark
    from clgen.harness.timing.storages import with_storage
    from clgen.runtime import images, select_device
    from clgen.spec import SpecError
    from clgen.spec.storages import parse_storage

    for flag, value in {"--draw": draws or None, "--seed": seed, "--megabytes": megabytes}.items():
        if value is not None and not random_count:
            raise SpecError(f"{flag} describes random cases; add --random N, or leave it out")
    if not files and not random_count:
        raise SpecError("there is nothing to time; give spec files, --random N, or both")
    if host == Host.LIBRARY and (runtime_extents or runtime_strides):
        raise SpecError("--host library takes all extents and strides at run time; leave those out")
    if only and not files:
        raise SpecError("--only chooses among the specs in files, and no file is given")
    storage = storage and parse_storage(storage)
    specs = [(str(file), spec) for file, spec in select_specs(files or [], only)]
    if random_count:
        seed = random.randrange(10**9) if seed is None else seed
        nbytes = round((_DEFAULT_MEGABYTES if megabytes is None else megabytes) * 1e6)
        for kind in dict.fromkeys(draws or [Draw.TRANSPOSES]):
            drawn = draw(kind, random_count, seed, nbytes)
            specs += [(f"random {kind}, seed {seed}", spec) for spec in drawn]
    values = symbol_values(settings, [spec for _, spec in specs])

    cases: list[tuple[str, Workload | Measurement]] = []
    for suite, spec in specs:
        workload = workloads.workload_of(spec, values)
        try:
            if storage:
                limits = partial(images.limits, select_device(device).handle)
                workload = with_storage(workload, storage, limits, batch)
            cases.append(
                (
                    suite,
                    _adapt(workload, None if storage else batch, runtime_extents, runtime_strides),
                )
            )
        except SpecError as error:
            cases.append((suite, Measurement(spec.name, failures={"default": Failure.of(error)})))

    has_images = any(isinstance(x, workloads.Workload) and x.has_images for _, x in cases)
    kinds: list[Kind] = ["default"]
    if host != Host.PYTHON:
        c_host.compiler()
    if host == Host.C:
        kinds.append("c")
    if tuned or records:
        kinds.append("tuned")
    if baseline:
        kinds.append("baseline")
    with Builder(select_device(device), choose_target(target, device)) as builder:
        benchmark = (LibraryBenchmark if host == Host.LIBRARY else Benchmark)(
            builder, kinds, records=records, full_check=full_check, small=batch is not None
        )
        setup = {
            "device": str(builder.device),
            "target": builder.target.name,
            "copy": _IMAGE_COPY if has_images else benchmark.copy.description,
            "runtime_extents": runtime_extents,
            "runtime_strides": runtime_strides,
            "storage": storage,
            "host": host,
            "batch": batch,
            "seed": seed,
        }
        report = Report(setup, kinds, [spec.name for _, spec in specs], as_json=as_json)
        measured = benchmark.run([case for _, case in cases if not isinstance(case, Measurement)])
        try:
            for suite, case in cases:
                report.add(suite, case if isinstance(case, Measurement) else next(measured))
        finally:
            report.finish()
    raise typer.Exit(report.exit_status)


def _adapt(
    workload: "Workload", batch: int | None, runtime_extents: bool, strides: Strides | None
) -> "Workload":
    from clgen.harness.timing import workloads

    if batch is not None:
        workload = workloads.with_batch(workload, batch)
    if runtime_extents:
        workload = workloads.with_runtime_extents(workload)
    if strides is not None:
        workload = workloads.with_runtime_strides(workload, padded=strides == Strides.PADDED)
    return workload
