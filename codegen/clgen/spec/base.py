"""What every part of a spec shares: it is frozen, raises SpecError, and converts to plain data."""

import copy
import functools
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clgen.spec.errors import SpecError, show, unknown
from clgen.spec.fields import json_number
from clgen.spec.marks import Symbolic, SymbolKind, mark


class Model(BaseModel):
    """A validated, immutable part of a spec."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)
    # Hosts pass symbols in the order of the fields that hold them, but with these fields first.
    leading_symbols: ClassVar[tuple[str, ...]] = ()

    def __init__(self, /, *ordered: Any, **values: Any) -> None:
        if ordered:
            values = self._by_name(ordered, values)
        _check_keys(values, [*type(self).model_fields, *self.keys_in_files()])
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SpecError(self._explain(error)) from None

    @classmethod
    def positional_fields(cls) -> list[str]:
        """The fields that may be given in order, without their names."""
        return []

    @classmethod
    def _by_name(cls, ordered: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        names = cls.positional_fields()
        if len(ordered) > len(names):
            form = ", ".join([*names, *(f"{n}=..." for n in cls.model_fields if n not in names)])
            raise SpecError(f"too many values without a name; write {cls.__name__}({form})")
        values = dict(zip(names, ordered, strict=False))
        if twice := [name for name in values if name in named]:
            raise SpecError(f"{cls.__name__}: {twice[0]} is given both by position and by name")
        return values | named

    @classmethod
    def keys_in_files(cls) -> dict[str, str]:
        """Each key that a file may use, with its field. They differ for words like `in`."""
        return {info.serialization_alias or name: name for name, info in cls.model_fields.items()}

    @classmethod
    @functools.cache
    def symbolic_fields(cls) -> dict[str, SymbolKind]:
        """Each field that may hold symbols, with their kind."""
        names = [*cls.leading_symbols, *cls.model_fields]
        marks = {name: mark(cls.model_fields[name], Symbolic) for name in names}
        return {name: found.kind for name, found in marks.items() if found}

    @classmethod
    def from_dict(cls, data: object) -> Self:
        """Build from plain data with a file's keys. An instance passes through."""
        if isinstance(data, cls):
            return data
        if not isinstance(data, Mapping):
            raise SpecError(f"expected an object with keys and values, got {show(data)}")
        _check_keys(data, cls.keys_in_files())
        return cls(**data)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data that reads back as an equal object. Defaults are left out."""
        data = {}
        for key, name in self.keys_in_files().items():
            value = getattr(self, name)
            if key == "op" or value != type(self).model_fields[name].default:
                data[key] = _plain(value)
        return data

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed, validated afresh."""
        return type(self)(**{**dict(self), **changes})

    def __hash__(self) -> int:
        return hash(json.dumps(self.to_dict(), sort_keys=True))

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        """The first fault, as "field[index]: what is wrong"."""
        fault = error.errors(include_url=False, include_input=False)[0]
        cause = str(fault.get("ctx", {}).get("error", fault["msg"]))
        if not fault["loc"]:
            return cause
        key, *indices = fault["loc"]
        if fault["type"] == "missing":
            meaning = cls.model_fields[cls.keys_in_files()[str(key)]].description
            return f"{key!r} is missing. {meaning}"
        where = f"{key}" + "".join(f"[{show(index)}]" for index in indices)
        return cause if cause.startswith(f"{where}[") else f"{where}: {cause}"


def _check_keys(keys: Iterable[object], valid: Collection[str]) -> None:
    for key in keys:
        if key not in valid:
            raise unknown("key", key, list(dict.fromkeys(valid)))


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_dict()
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return json_number(value)
    if isinstance(value, str):
        return str(value)
    return copy.deepcopy(value)
