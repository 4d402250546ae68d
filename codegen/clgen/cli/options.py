"""Options that several commands share."""

import os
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


def use_records(path: Path | None) -> None:
    """Make `path` the tuning records of this process and of those it starts."""
    if path is not None:
        os.environ["CLGEN_RECORDS"] = str(path)
