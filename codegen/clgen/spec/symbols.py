"""The values that a spec leaves to run time: finding them, and filling them in."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

from clgen.spec.base import Model
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, located
from clgen.spec.fields import read_integer
from clgen.spec.formulas import substitute, symbols_in
from clgen.spec.marks import SymbolKind
from clgen.spec.model import Spec
from clgen.spec.ops import op_label
from clgen.spec.wiring import input_names

M = TypeVar("M", bound=Model)
Kind = Literal["size", "int", "float"]


def symbol_kinds(spec: Spec) -> dict[str, Kind]:
    """Each symbol in order of first use: a "size" (never negative), an "int" or a "float"."""
    kinds: dict[str, Kind] = {}
    for where, part, dtype in _parts(spec):
        element: Kind = "float" if DTYPES[dtype].kind in ("float", "complex") else "int"
        for field, value, declared in _symbolic_fields(part):
            kind = element if declared == "element" else declared
            for formula, name in ((x, name) for x in _formulas(value) for name in symbols_in(x)):
                if field == "paddings":
                    # "max(p, 0)" is the padding of an amount that crops when it is negative.
                    kind = "int" if formula.startswith("max(") else "size"
                earlier = kinds.setdefault(name, kind)
                if (earlier == "float") != (kind == "float"):
                    raise SpecError(
                        f"{where}: {field}: symbol {name!r} stands for both a whole number "
                        "and a float; use two symbols"
                    )
                if kind == "size":
                    kinds[name] = kind
    return kinds


def scale_symbols(spec: Spec) -> list[str]:
    """The symbols that stand for scales."""
    found = (field for _, part, _ in _parts(spec) for field in _symbolic_fields(part))
    scales = (name for _, value, kind in found if kind == "float" for name in _formulas(value))
    return list(dict.fromkeys(scales))


def bind(spec: Spec, values: Mapping[str, Any]) -> Spec:
    """The spec with values in place of symbols. Symbols without a value stay."""
    known: dict[str, Any] = {}
    for name, kind in symbol_kinds(spec).items():
        if name in values:
            with located(f"symbol {name!r}"):
                known[name] = _read_value(values[name], kind)
    if not known:
        return spec
    parts = []
    for where, part, _ in _parts(spec):
        with located(where):
            parts.append(_bind_part(part, known))
    first_op, first_output = len(spec.inputs), len(spec.inputs) + len(spec.ops)
    return spec.replace(
        inputs=parts[:first_op], ops=parts[first_op:first_output], outputs=parts[first_output:]
    )


def _read_value(value: Any, kind: Kind) -> Any:
    if kind == "float":
        return value
    number = read_integer(value)
    if kind == "size" and number < 0:
        raise SpecError(f"must be 0 or more, got {number}")
    return number


def _parts(spec: Spec) -> Iterator[tuple[str, Model, str]]:
    """The inputs, ops and outputs in order, each with its label and the dtype at that point."""
    dtypes = {}
    for index, (name, tensor) in enumerate(zip(input_names(spec), spec.inputs, strict=True)):
        dtypes[name] = tensor.dtype
        yield f"inputs[{index}]", tensor, tensor.dtype
    dtype = spec.inputs[0].dtype
    for index, op in enumerate(spec.ops):
        if op.operands:
            dtype = dtypes.get(op.operands[0], dtype)
        dtype = getattr(op, "dtype", None) or dtype
        dtypes.update(dict.fromkeys(op.results or (), dtype))
        yield op_label(index, op.op), op, dtype
    for index, output in enumerate(spec.outputs):
        yield f"outputs[{index}]", output, dtype


def _symbolic_fields(part: Model) -> Iterator[tuple[str, Any, SymbolKind]]:
    for field, kind in part.symbolic_fields().items():
        value = getattr(part, field)
        if value is not None and (field, value) != ("strides", "runtime"):
            yield field, value, kind


def _formulas(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _formulas(item)


def _bind_part(part: M, values: Mapping[str, Any]) -> M:
    changes = {}
    for field, value, kind in _symbolic_fields(part):
        if any(_formulas(value)):
            with located(field):
                changes[field] = _bind_value(value, values, kind)
    return part.replace(**changes) if changes else part


def _bind_value(value: Any, values: Mapping[str, Any], kind: SymbolKind) -> Any:
    if isinstance(value, tuple):
        return [_bind_value(item, values, kind) for item in value]
    if isinstance(value, dict):
        return {key: _bind_value(item, values, kind) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    bound = substitute(value, values)
    # Only a literal -1 means "the rest".
    if kind == "size" and isinstance(bound, int) and bound < 0:
        raise SpecError(f"{value!r} comes to {bound}, and must be 0 or more")
    return bound
