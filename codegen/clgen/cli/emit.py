"""`clgen emit OP`: one kernel from flags, with a subcommand for each op."""

from collections.abc import Callable, Collection
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clgen._catalogue import OP_NAMES, summary
from clgen.cli import options
from clgen.cli.build import build_specs
from clgen.cli.lazy_group import lazy_group

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


def _option(name: str, kind: Any, default: Any = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def _flag(kind: Any, name: str, metavar: str, help: str, *aliases: str, **settings: Any) -> Any:
    names = [f"--{each}" for each in (name, *aliases)]
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help, **settings)]


def _flag_names(key: str, field: "FieldInfo") -> tuple[str, ...]:
    from clgen.spec.marks import Flag, mark

    flag = mark(field, Flag)
    return flag.names if flag else (key.replace("_", "-"),)


def _op_option(key: str, field: "FieldInfo") -> Parameter:
    """The flag of one of the op's parameters. Its text is read by the op's class."""
    from clgen.spec.marks import Metavar, choices, mark

    name, *aliases = _flag_names(key, field)
    metavar = found.word if (found := mark(field, Metavar)) else key.upper()
    help = field.description or ""
    if words := choices(field):
        help += f" One of {', '.join(words)}."
    if field.default is False:
        return _option(f"op_{key}", Annotated[bool, typer.Option(f"--{name}", help=help)], False)
    if field.is_required():
        return _option(f"op_{key}", _flag(str, name, metavar, help, *aliases), Parameter.empty)
    if field.default not in (None, {}):
        help += f" Default: {field.default}."
    return _option(f"op_{key}", _flag(str | None, name, metavar, help, *aliases))


def _input_options(arity: int | None, taken: Collection[str]) -> list[Parameter]:
    """The flags that describe the inputs, less those whose names the op has taken."""
    each = "" if arity == 1 else " Give it once for all inputs, or once for each."
    repeated = [
        (
            "shape",
            "LIST",
            "The input's extents: numbers, or symbols for those that come at run time.",
        ),
        ("dtype", "DTYPE", "The input's element type. Default: float32."),
        ("scale", "SCALE", "The scale of a quantised input."),
        ("zero-point", "INT", "The zero point of a quantised input."),
    ]
    found = [
        _option(name.replace("-", "_"), _flag(list[str] | None, name, metavar, help + each))
        for name, metavar, help in repeated
        if name not in taken
    ]
    rank = "The input's rank, if no other flag tells it."
    found.append(_option("rank", _flag(int | None, "rank", "INT", rank, min=0)))
    if arity is None:
        count = "The number of inputs. Default: one for each --shape, or the op's usual number."
        found.append(_option("inputs", _flag(int | None, "inputs", "INT", count, min=1)))
    return found


_STORAGE_OPTIONS = [
    _option(name.replace("-", "_"), _flag(list[str] | None, name, metavar, help))
    for name, metavar, help in (
        ("storage", "NAME", "The inputs' storage, such as mnn-image. --shape is then NHWC."),
        ("out-storage", "NAME", "The results' storage. Default: the first input's."),
        ("image", "LIST", "Puts the inputs in images: the axes in each coordinate, such as 2,2."),
        ("out-image", "LIST", "The same for the results. To give one a buffer, write none."),
    )
]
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
    from clgen.cli.flag_storages import StorageFlags

    parameters = {
        key.removeprefix("op_"): text
        for key, text in given.items()
        if key.startswith("op_") and text is not None
    }
    inputs = InputFlags(
        shapes=given["shape"] or [],
        dtypes=given["dtype"] or ["float32"],
        rank=given["rank"],
        inputs=given.get("inputs"),
        scales=given.get("scale") or [],
        zero_points=given.get("zero_point") or [],
    )
    storages = StorageFlags(*(given[option.name] or [] for option in _STORAGE_OPTIONS))
    spec = spec_from_flags(op, parameters, inputs, given["name"], storages)
    validate = not given["no_validate"]
    build_specs(
        [spec], given["out"], given["target"], given["device"], given["records"], validate=validate
    )


def _command(op: str) -> Callable[..., None]:
    """A function whose signature, which typer reads, has the op's flags and the common ones."""
    from clgen.spec import op_class

    def command(**given: Any) -> None:
        _emit(op, given)

    kind = op_class(op)
    own = kind.parameters().items()
    taken = [name for key, field in own for name in _flag_names(key, field)]
    parameters = [_op_option(key, field) for key, field in own]
    parameters += [*_input_options(kind.arity, taken), *_STORAGE_OPTIONS, *_OUTPUT_OPTIONS]
    examples = "\n".join(f"  clgen emit {op} {flags}" for flags in kind.examples)
    command.__doc__ = f"{summary(op)}\n\n\b\nExamples:\n{examples}"
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return command


app = typer.Typer(
    cls=lazy_group({op: summary(op) for op in OP_NAMES}, _command),
    no_args_is_help=True,
    subcommand_metavar="OP [FLAGS]",
    help="""Write the kernel for one op, given by flags.

    It is compiled and checked against numpy first. Without --shape, every extent comes at run
    time. `clgen emit OP --help` shows an op's flags and examples.
    """,
)
