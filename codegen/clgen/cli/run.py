"""`clgen run`: apply a spec to .npy files."""

import re
from pathlib import Path
from typing import Annotated

import typer

from clgen.cli import options


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A spec file.")],
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT.npy...", help="One array for each input.")
    ],
    out: Annotated[
        list[Path],
        typer.Option(
            "--out",
            "-o",
            metavar="PATH",
            help="A .npy file, given once for each result; or a folder, where each result is "
            "named after its tensor.",
        ),
    ],
    only: options.OnlyOption = None,
    settings: options.SetOption = None,
    device: options.DeviceOption = None,
    records: options.RecordsOption = None,
) -> None:
    """Run a spec on .npy files.

    Symbols take their values from the arrays' shapes, or else from --set.

    \b
    Examples:
      clgen run to_nchw.json image.npy --out planes.npy
      clgen run specs.toml --only halves x.npy --out results --set a=3,b=5
    """
    from clgen.cli.npy_files import NPY, load_array, result_paths, save_arrays
    from clgen.cli.selection import select_specs, symbol_values
    from clgen.export.ownership import check_replaceable
    from clgen.manifest import Manifest
    from clgen.runtime import Kernel, queue_for, select_device
    from clgen.spec import SpecError
    from clgen.spec.errors import counted, show

    specs = [spec for _, spec in select_specs([file], only)]
    if len(specs) > 1:
        names = show([spec.name for spec in specs])
        raise SpecError(f"{file} holds {len(specs)} specs, {names}; choose one with --only NAME")
    [spec] = specs
    values = symbol_values(settings, specs)
    if len(inputs) != len(spec.inputs):
        takes = counted(len(spec.inputs), "input")
        raise SpecError(f"{spec.name} takes {takes}, got {counted(len(inputs), 'file')}")
    arrays = [load_array(path, x.dtype) for path, x in zip(inputs, spec.inputs, strict=True)]

    kernel = Kernel(spec, queue_for(select_device(device)), records)
    manifest = Manifest.from_dict(kernel.manifest)
    outputs, updated = manifest.outputs, manifest.updated
    for source in updated.values():  # The file stays as it is.
        arrays[source] = arrays[source].copy()
    paths = result_paths(out, [output.name for output in outputs])
    for path in paths:
        check_replaceable(path, NPY, [file, *inputs])
    try:
        returned = kernel(*arrays, **values)
    except SpecError as error:  # Its advice is for a Python caller.
        raise SpecError(re.sub(r"pass (\S+) as a keyword", r"add --set \1", str(error))) from None
    results = dict(zip(paths, returned if len(paths) > 1 else [returned], strict=True))
    save_arrays(results)
    for path, result in results.items():
        typer.echo(f"Wrote {path}: {result.dtype.name}{list(result.shape)}")
