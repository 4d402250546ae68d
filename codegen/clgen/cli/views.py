"""`clgen views`: where the parts of a concat or split lie, so that no copy is needed."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clgen.cli.options import JsonOption

if TYPE_CHECKING:
    from clgen.ops import View

app = typer.Typer(
    help="Show where each part lies inside the whole, so that a concat or split needs no copy.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

AxisOption = Annotated[int, typer.Option(help="The axis; a negative one counts from the end.")]
StridesOption = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="The whole's strides, in elements. Default: dense."),
]
OffsetOption = Annotated[
    str, typer.Option(metavar="N", help="Where the whole starts in its buffer, in elements.")
]
ONCE_OR_EACH = "Give it once, or once per part."


@app.command()
def concat(
    shape: Annotated[list[str], typer.Option(metavar="LIST", help="One shape per part.")],
    axis: AxisOption,
    strides: StridesOption = None,
    offset: OffsetOption = "0",
    dtype: Annotated[
        list[str] | None, typer.Option(metavar="TYPE", help=f"The element type. {ONCE_OR_EACH}")
    ] = None,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="X", help=f"The scale. {ONCE_OR_EACH}")
    ] = None,
    zero_point: Annotated[
        list[str] | None, typer.Option(metavar="N", help=f"The zero point. {ONCE_OR_EACH}")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show where producers must write the parts of a concat.

    Parts that differ in dtype or quantisation are refused, since a view cannot convert. For a
    concat inside another, pass the strides and offset that the outer one gave.

    \b
    Examples:
      clgen views concat --shape 1,8,8,3 --shape 1,8,8,5 --axis 3
      clgen views concat --shape 2,3 --shape 2,1 --axis 1 --strides 16,1 --offset 4 --json
    """
    from clgen.ops import concat_views

    parts: list[dict[str, Any]] = [{"shape": text} for text in shape]
    for key, given in {"dtype": dtype, "scale": scale, "zero_point": zero_point}.items():
        for part, value in zip(parts, _per_part(key, given, len(parts)), strict=False):
            part[key] = value
    _print(concat_views(parts, axis, within=_placement(strides, offset)), as_json)


@app.command()
def split(
    shape: Annotated[str, typer.Option(metavar="LIST", help="The shape of the whole.")],
    axis: AxisOption,
    sizes: Annotated[str, typer.Option(metavar="LIST", help="The extent of each part.")],
    strides: StridesOption = None,
    offset: OffsetOption = "0",
    dtype: Annotated[
        str, typer.Option(metavar="TYPE", help="The element type; the views do not depend on it.")
    ] = "float32",
    as_json: JsonOption = False,
) -> None:
    """Show where consumers find the parts of a split.

    \b
    Examples:
      clgen views split --shape 1,8,8,8 --axis 3 --sizes 3,5
      clgen views split --shape n,12 --axis 1 --sizes 4,4,4 --json
    """
    from clgen.ops import split_views

    whole = {"shape": shape, "dtype": dtype, **_placement(strides, offset)}
    _print(split_views(whole, axis, sizes), as_json)


def _placement(strides: str | None, offset: str) -> dict[str, Any]:
    from clgen.spec.errors import located
    from clgen.spec.text import parse_sizes

    with located("--strides"):
        return {"strides": None if strides is None else parse_sizes(strides), "offset": offset}


def _per_part(key: str, given: list[str] | None, count: int) -> list[str]:
    values = given or []
    if len(values) not in (0, 1, count):
        flag = "--" + key.replace("_", "-")
        problem = f"given {len(values)} times for {count} parts. {ONCE_OR_EACH}"
        raise typer.BadParameter(problem, param_hint=flag)
    return values * count if len(values) == 1 else values


def _print(views: Sequence["View"], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps([view.to_dict() for view in views]))
        return
    for i, view in enumerate(views):
        shape, strides = (", ".join(map(str, sizes)) for sizes in (view.shape, view.strides))
        typer.echo(f"part {i}: shape [{shape}], strides [{strides}], offset {view.offset}")
