"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="DEVICE",
        help="A device, by its index in `clgen devices` or by part of its own or its platform's "
        "name. Default: CLGEN_DEVICE, else a GPU, else a CPU.",
    ),
]
TargetOption = Annotated[
    str,
    typer.Option(
        "--target",
        metavar="TARGET",
        help="What to schedule for: auto (ask the device), nvidia, amd, intel, mali, adreno, cpu "
        "or generic.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
RecordsOption = Annotated[
    Path | None,
    typer.Option(
        "--records",
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="The tuning records to use. Default: CLGEN_RECORDS, else ./clgen-tuning.json.",
    ),
]
OutOption = Annotated[
    Path, typer.Option("--out", "-o", metavar="FOLDER", help="The folder to write into.")
]
NoValidateOption = Annotated[
    bool,
    typer.Option("--no-validate", help="Do not compile and check the kernel; needs no device."),
]
SpecFilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Spec files: JSON, JSON Lines or TOML.")
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option(
        "--only",
        metavar="NAME",
        help="Take only the specs of this name; * and ? are wildcards. May be repeated.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Values for symbols, as in n=8,h=56. May be repeated."
    ),
]

DEFAULT_OUT = Path("generated")
