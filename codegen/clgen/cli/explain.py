"""`clgen explain`: the plan for each spec, and the reasons for it."""

import typer

from clgen.cli import options


def command(
    files: options.SpecFilesArgument,
    only: options.OnlyOption = None,
    target: options.TargetOption = "auto",
    device: options.DeviceOption = None,
    records: options.RecordsOption = None,
) -> None:
    """Show the plan for each spec, and why it was chosen.

    Nothing is compiled or written.

    \b
    Example:
      clgen explain specs.jsonl --only to_nchw --target mali
    """
    from clgen.cli.build import choose_target
    from clgen.cli.selection import select_specs
    from clgen.emit import generate
    from clgen.runtime.records import find_records, tuned
    from clgen.spec.errors import located

    records = find_records(records)
    specs = select_specs(files, only)
    profile = choose_target(target, device)
    for number, (file, spec) in enumerate(specs):
        scheduled = tuned(spec, profile, records)
        with located(f"{file}: {spec.name}"):
            explanation = generate(scheduled, profile).explanation
        typer.echo(("\n" if number else "") + f"{spec.name}\n{explanation.rstrip()}")
        if scheduled is not spec:
            typer.echo(f"The schedule comes from {records}.")
