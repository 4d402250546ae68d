"""A whole spec."""

import datetime
import functools
import json
import operator
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from clgen._catalogue import OP_NAMES
from clgen.spec import fields, text
from clgen.spec.base import Model
from clgen.spec.errors import SpecError, located, show
from clgen.spec.limits import FORMAT, MAX_NESTING, MAX_OPS, check_tensor_count
from clgen.spec.ops import Op, op_class, op_label, parse_op
from clgen.spec.tensors import Input, Output, Tensor

Family = Annotated[
    Literal["local_tile", "register_tile", "direct", "replay"], fields.Choice("family")
]
TileRuns = Annotated[
    fields.Pair[fields.Count],
    BeforeValidator(lambda runs: text.parse_shape(runs) if isinstance(runs, str) else runs),
]


class Schedule(Model):
    """Choices that the planner must keep. It makes the rest itself."""

    family: Family | None = Field(default=None, description="The kernel family.")
    tile: TileRuns | None = Field(
        default=None, description="The run lengths read and written, in elements."
    )
    vector_width: fields.Count | None = Field(default=None, description="Elements per access.")
    work_group_size: fields.Count | None = Field(default=None, description="Work-items per group.")


class _DefaultName(str):
    """A name that the user did not choose. It is equal to the same name chosen."""


class Spec(Model):
    """What one kernel computes."""

    name: fields.Name = Field(default="", description="By default, made from the ops and dtype.")
    inputs: Annotated[Sequence[Input], AfterValidator(tuple)] = Field(
        description='The tensors read, such as [{"shape": [2, 3], "dtype": "float32"}].'
    )
    ops: Annotated[Sequence[InstanceOf[Op]], AfterValidator(tuple)] = Field(
        description='The steps in order, such as [{"op": "transpose"}].'
    )
    outputs: Annotated[Sequence[Output], AfterValidator(tuple)] = Field(
        default=(), description="By default, the last op's results."
    )
    schedule: Schedule | None = Field(default=None, description="Pins the planner's choices.")
    format: fields.Count = Field(default=1, description="The version of the spec format.")
    meta: Any = Field(default=None, description="Any JSON data; it is passed on to the manifest.")

    @classmethod
    def from_dict(cls, data: object) -> Self:
        if isinstance(data, Mapping):
            # A newer format may have keys that this one lacks, so its version is looked at first.
            with located("format"):
                _check_format(data.get("format", FORMAT))
            data = {key: value for key, value in data.items() if key != "$schema"}
        return super().from_dict(data)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value is not None}

    @field_validator("inputs", mode="before")
    @classmethod
    def _read_inputs(cls, value: object) -> list[Tensor]:
        if not fields.as_list(value):
            raise SpecError("a spec needs at least one input")
        return _read_tensors("inputs", Input, value)

    @field_validator("outputs", mode="before")
    @classmethod
    def _read_outputs(cls, value: object) -> list[Tensor]:
        return _read_tensors("outputs", Output, value)

    @field_validator("ops", mode="before")
    @classmethod
    def _read_ops(cls, value: object, info: ValidationInfo) -> list[Op]:
        entries = fields.as_list(value)
        if len(entries) > MAX_OPS:
            raise SpecError(f"{len(entries):,} ops are past the limit of {MAX_OPS:,} in a spec")
        ops, tensors = [], len(info.data.get("inputs", ()))
        for index, entry in enumerate(entries):
            op = parse_op(index, entry)
            ops.append(op)
            tensors += op.least_results()
            with located(op_label(index, op.op)):
                check_tensor_count(tensors)
        return ops

    @field_validator("schedule", mode="before")
    @classmethod
    def _read_schedule(cls, value: object) -> Schedule:
        return Schedule.from_dict(value)

    @field_validator("format")
    @classmethod
    def _read_format(cls, version: int) -> int:
        _check_format(version)
        return version

    @field_validator("meta")
    @classmethod
    def _read_meta(cls, meta: object) -> Any:
        _check_nesting(meta)
        try:
            return json.loads(json.dumps(meta, allow_nan=False, default=_date_text))
        except (TypeError, ValueError) as error:
            raise SpecError(f"must be plain JSON data: {error}") from None

    def model_post_init(self, context: Any, /) -> None:
        if not self.name:
            object.__setattr__(self, "name", _default_name(self.ops, self.inputs[0].dtype))

    @property
    def has_default_name(self) -> bool:
        """Different specs can share a default name, so one must never replace another under it."""
        return isinstance(self.name, _DefaultName)

    def same_kernel_as(self, other: "Spec") -> bool:
        """Whether a program that calls one of the two would get the same from the other."""
        parts = operator.itemgetter("inputs", "ops", "outputs")
        ours, theirs = (parts({"outputs": [], **spec.to_dict()}) for spec in (self, other))
        # As text, a pad value of -0.0 differs from 0.0.
        return json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)


def parse_spec(spec: Mapping[str, Any] | Spec) -> Spec:
    """Check a spec given as plain data, and return its typed form."""
    return Spec.from_dict(spec)


def json_schema() -> dict[str, Any]:
    """The JSON Schema of one spec, for editors."""
    kinds = [op_class(name) for name in OP_NAMES]
    union: Any = functools.reduce(operator.or_, kinds)
    steps: Any = list[Annotated[union, Field(discriminator="op")]]
    ops = (steps, Field(description=Spec.model_fields["ops"].description))
    schema = create_model("Spec", __base__=Spec, __doc__=Spec.__doc__, ops=ops).model_json_schema()
    schema["properties"]["$schema"] = {"type": "string"}
    del schema["properties"]["name"]["default"]
    for op_type in kinds:
        schema["$defs"][op_type.__name__].setdefault("required", []).insert(0, "op")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _check_format(value: object) -> None:
    version = fields.read_integer(value)
    if version > FORMAT:
        raise SpecError(
            f"this spec has format {version}, and this clgen reads up to {FORMAT}; upgrade clgen"
        )


def _read_tensors(key: str, kind: type[Tensor], value: object) -> list[Tensor]:
    entries = fields.as_list(value)
    check_tensor_count(len(entries))
    tensors = []
    for index, entry in enumerate(entries):
        with located(f"{key}[{index}]"):
            tensors.append(kind.from_dict(entry))
    return tensors


def _check_nesting(data: object) -> None:
    level = [data]
    for _ in range(MAX_NESTING + 1):
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return
        level = []
        for container in containers.values():
            level.extend(container.values() if isinstance(container, dict) else container)
    raise SpecError(f"nesting is past the limit of {MAX_NESTING} levels")


def _date_text(value: object) -> str:
    """TOML has dates and times, which JSON keeps as text."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    raise TypeError(f"it holds {show(value)}")


def _default_name(ops: Sequence[Op], dtype: str) -> str:
    """A name such as transpose_0312_float32. Only the first few ops take part."""
    words = list(dict.fromkeys(op.name_word() for op in ops)) or ["copy"]
    if len(words) > 4:
        words[3:] = ["etc"]
    return _DefaultName("_".join([*words, dtype]))
