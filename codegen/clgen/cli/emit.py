"""`clgen emit OP`: one kernel from flags, with a subcommand for each op."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from clgen.cli import options
from clgen.cli.build import build_specs
from clgen.cli.lazy_group import lazy_group
from clgen.cli.op_flags import OP_COMMANDS, Flag

_JOINS = ("concat", "stack")
_ALIASES = {"block-size": ["--block"]}


def _option(name: str, kind: Any, default: Any = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def _flag(kind: Any, name: str, metavar: str, help: str, **settings: Any) -> Any:
    names = [f"--{name}", *_ALIASES.get(name, [])]
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help, **settings)]


def _op_option(flag: Flag) -> Parameter:
    kind = _flag(str if flag.required else str | None, flag.name, flag.metavar, flag.help)
    return _option(f"op_{flag.parameter}", kind, Parameter.empty if flag.required else None)


def _input_options(op: str) -> list[Parameter]:
    each = " Give it once for all inputs, or once for each." if op in _JOINS else ""
    texts = list[str] | None
    shape = "The input's extents: numbers, or symbols for those that come at run time."
    rank = "The input's rank, if no other flag tells it."
    found = [
        _option("shape", _flag(texts, "shape", "LIST", shape + each)),
        _option("dtype", _flag(str, "dtype", "DTYPE", "The input's element type."), "float32"),
        _option("rank", _flag(int | None, "rank", "INT", rank, min=0)),
    ]
    if op in _JOINS:
        count = "The number of inputs. Default: one for each --shape, or else 2."
        found.append(_option("inputs", _flag(int | None, "inputs", "INT", count, min=1)))
    if op != "quantize":
        scale, zero = "The scale of a quantised input.", "The zero point of a quantised input."
        found.append(_option("scale", _flag(texts, "scale", "SCALE", scale + each)))
        found.append(_option("zero_point", _flag(texts, "zero-point", "INT", zero + each)))
    return found


_OUTPUT_OPTIONS = [
    _option("name", _flag(str | None, "name", "NAME", "Names the files. Default: op and dtype.")),
    _option("out", options.OutOption, options.DEFAULT_OUT),
    _option("target", options.TargetOption, "auto"),
    _option("device", options.DeviceOption),
    _option("records", options.RecordsOption),
    _option("no_validate", options.NoValidateOption, False),
]


def _emit(op: str, given: dict[str, Any]) -> None:
    from clgen.cli.flag_spec import InputFlags, spec_from_flags

    parameters = {
        key.removeprefix("op_"): text
        for key, text in given.items()
        if key.startswith("op_") and text is not None
    }
    inputs = InputFlags(
        shapes=given["shape"] or [],
        dtype=given["dtype"],
        rank=given["rank"],
        inputs=given.get("inputs"),
        scales=given.get("scale") or [],
        zero_points=given.get("zero_point") or [],
    )
    spec = spec_from_flags(op, parameters, inputs, given["name"])
    options.use_records(given["records"])
    validate = not given["no_validate"]
    build_specs([spec], given["out"], given["target"], given["device"], validate=validate)


def _command(op: str) -> Callable[..., None]:
    """A function whose signature, which typer reads, has the op's flags and the common ones."""

    def command(**given: Any) -> None:
        _emit(op, given)

    description = OP_COMMANDS[op]
    parameters = [*map(_op_option, description.flags), *_input_options(op), *_OUTPUT_OPTIONS]
    examples = "\n".join(f"  clgen emit {op} {flags}" for flags in description.examples)
    command.__doc__ = f"{description.summary}\n\n\b\nExamples:\n{examples}"
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return command


app = typer.Typer(
    cls=lazy_group({op: each.summary for op, each in OP_COMMANDS.items()}, _command),
    no_args_is_help=True,
    subcommand_metavar="OP [FLAGS]",
    help="""Write the kernel for one op, given by flags.

    It is compiled and checked against numpy first. Without --shape, every extent comes at run
    time. `clgen emit OP --help` shows an op's flags and examples.
    """,
)
