"""`clgen library`: write the operators that a C or C++ program configures at run time."""

import typer

from clgen.cli import options


def command(
    out: options.OutOption = options.DEFAULT_OUT,
    target: options.TargetOption = "auto",
    device: options.DeviceOption = None,
) -> None:
    """Write clgen-ops.h and clgen-ops.c: operators that a program configures at run time.

    The folder also gets their classes for the Arm Compute Library, CMake files, and a self-test
    that checks them on a device.

    \b
    Example:
      clgen library --target mali --out clgen
    """
    from clgen.cli.build import choose_target, interruptible
    from clgen.export.folder import write_folder
    from clgen.export.library.files import companion_files, library_files

    profile = choose_target(target, device)
    with interruptible():
        files = library_files(profile) | companion_files()
        changes = write_folder([], out, library=files)
    typer.echo(f"Wrote {out / 'clgen-ops.h'} and clgen-ops.c for the {profile.name} target.")
    for kernel in changes.refreshed:
        typer.echo(f"Brought {out / kernel.name}.h up to date with its .cl and .json.")
    if changes.shared:
        typer.echo(f"Wrote the shared {', '.join(changes.shared)}.")
