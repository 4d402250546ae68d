"""`clgen import`: the data movement of a model, as specs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from clgen.cli.options import DeviceOption, JsonOption
from clgen.cli.status import WRONG_RESULT


def command(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", exists=True, dir_okay=False, help="An .onnx or .tflite file."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE.jsonl",
            dir_okay=False,
            help="Where to write the specs. Without it, only the summary is printed.",
        ),
    ] = None,
    dim: Annotated[
        list[str] | None,
        typer.Option(
            "--dim",
            metavar="NAME=N",
            help="Fix a dynamic dimension. `batch` also means each input's first axis. Repeatable.",
        ),
    ] = None,
    input_shape: Annotated[
        list[str] | None,
        typer.Option(
            "--input-shape",
            metavar="[NAME=]SHAPE",
            help="Fix an input's shape. The name is needed if there are several. Repeatable.",
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Run every use of every spec on a device, and compare it with the model in "
            "ONNX Runtime or LiteRT.",
        ),
    ] = False,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--inputs",
            metavar="FILE.npz",
            exists=True,
            dir_okay=False,
            help="Check with these inputs, and not with random ones. Repeatable.",
        ),
    ] = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the data movement of an ONNX or TFLite model as specs, ready for `clgen build`.

    \b
    Examples:
      clgen import model.onnx --out specs.jsonl
      clgen import model.tflite --dim batch=1 --out specs.jsonl
      clgen import model.onnx --input-shape image=1,3,224,224 --out specs.jsonl
      clgen import model.onnx --check
    """
    from clgen.export.ownership import FileKind, check_replaceable
    from clgen.importers import format_summary, import_model
    from clgen.runtime.atomic import replacing
    from clgen.spec import SpecError
    from clgen.spec.errors import counted

    if out and out.suffix.lower() != ".jsonl":
        raise SpecError(f"--out: {out} must end in .jsonl, since the specs are JSON Lines")
    if out:
        kind = FileKind("a file of imported specs", (b'"model"', b'"instances"'), within=-1)
        check_replaceable(out, kind, [model, *(inputs or [])])
    shapes = _settings("--input-shape", input_shape or [])
    fixed = _dims(dim or [])
    imported = import_model(model, fixed, shapes)
    summary, report = imported.summary, format_summary(imported.summary)
    is_wrong = False
    if check or inputs:
        from clgen.importers.check import check_model, format_outcome, on_device
        from clgen.runtime import queue_for, select_device

        runner = on_device(queue_for(select_device(device)))
        outcome = check_model(
            model, imported.specs, runner, fixed, shapes, inputs or (), isolate=True
        )
        summary["check"], report = asdict(outcome), f"{report}\n\n{format_outcome(outcome)}"
        is_wrong = bool(outcome.differences)
    if out and not is_wrong:
        text = "".join(json.dumps(spec.to_dict()) + "\n" for spec in imported.specs)
        with replacing(out) as draft:
            draft.write_text(text, encoding="utf-8")
    typer.echo(json.dumps(summary, indent=2) if as_json else report)
    if is_wrong:
        typer.echo("The specs differ from the model, so nothing was written.", err=True)
        raise typer.Exit(WRONG_RESULT)
    if as_json:
        return
    count = counted(len(imported.specs), "spec")
    typer.echo(f"\nWrote {count} to {out}." if out else f"\nAdd --out FILE.jsonl to write {count}.")


def _dims(texts: list[str]) -> dict[str, int]:
    from clgen.spec import SpecError

    settings = _settings("--dim", [item for text in texts for item in text.split(",")])
    if "" in settings or any(len(values) != 1 for values in settings.values()):
        raise SpecError("--dim: write NAME=N, as in --dim batch=1")
    return {name: value for name, [value] in settings.items()}


def _settings(flag: str, texts: list[str]) -> dict[str, list[int]]:
    """The extents in texts such as "image=1,3,8,8", by name. The name may be empty."""
    from clgen.spec import SpecError
    from clgen.spec.errors import located
    from clgen.spec.text import parse_shape

    settings: dict[str, list[int]] = {}
    with located(flag):
        for text in texts:
            name, _, value = text.rpartition("=" if "=" in text else ":")
            shape = parse_shape(value)
            extents = [extent for extent in shape if isinstance(extent, int) and extent >= 0]
            if extents != shape:
                raise SpecError(f"{text!r} must give whole numbers from 0 up, after NAME=")
            if settings.setdefault(name.strip(), extents) != extents:
                raise SpecError(f"{text!r} contradicts an earlier {flag}")
    return settings
