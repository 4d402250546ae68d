"""Specs under construction: plain data that still holds expressions."""

from collections.abc import Callable, Iterator
from typing import Any

from clgen.expr import Expr, Int, Named, Op, Symbol, maximum, minimum, symbols_of, walk
from clgen.expr.text import Printed, Printer
from clgen.spec.dtypes import DTYPES

from .model import Movement, Quant, Tensor, Unknown, Unsupported

# A spec holds 4-bit elements as these types, and packs them where they meet the model.
PACKED = {"int4": "int8", "uint4": "uint8"}


def spec_form(movement: Movement) -> dict[str, Any]:
    """The spec of one movement alone."""
    inputs = [input_form(*each) for each in movement.inputs]
    outputs = [{"name": name} for name in movement.results]
    return dict(as_json({"inputs": inputs, "ops": movement.ops, "outputs": outputs}))


def input_form(tensor: Tensor, quant: Quant | None) -> dict[str, Any]:
    """A tensor as an input of a spec."""
    shape = list(tensor.dims)
    return {"shape": shape, "dtype": dtype_of(tensor), **(quant._asdict() if quant else {})}


def dtype_of(tensor: Tensor) -> str:
    if tensor.dtype is None:
        raise Unknown(f"the type of {(tensor.lost_at or tensor).name!r} is unknown")
    if tensor.dtype not in DTYPES and tensor.dtype not in PACKED:
        raise Unsupported(f"{tensor.name!r} has the unsupported type {tensor.dtype}")
    return PACKED.get(tensor.dtype, tensor.dtype)


def expressions(form: Any) -> Iterator[Expr]:
    """The expressions in `form`, in reading order."""
    if isinstance(form, Expr):
        yield form
    elif isinstance(form, dict | list | tuple):
        for item in form.values() if isinstance(form, dict) else form:
            yield from expressions(item)


def symbols_in(form: Any) -> list[str]:
    """The names of the symbols in `form`, in order of first use."""
    return list(dict.fromkeys(name for x in expressions(form) for name in sorted(symbols_of(x))))


def signed_symbols(form: Any) -> set[str]:
    """The symbols in `form` that may be negative. A spec allows those only in some parameters."""
    return {x.name for x in walk(expressions(form)) if isinstance(x, Symbol) and x.low < 0}


def replace_expressions(form: Any, replace: Callable[[Expr], Int | str]) -> Any:
    if isinstance(form, Expr):
        return replace(form)
    if isinstance(form, dict):
        return {key: replace_expressions(item, replace) for key, item in form.items()}
    if isinstance(form, list | tuple):
        return [replace_expressions(item, replace) for item in form]
    return form


class _FormulaPrinter(Printer):
    """A spec's formulas have no comparisons or choices, so those become arithmetic on 0 and 1."""

    def node(self, x: Int) -> Printed:
        return super().node(x) if not isinstance(x, Named) else self.node(x.args[0])

    def operator(self, x: Op) -> Printed:
        match x.kind, x.args:
            case "nonnegative", (value,):
                return self.node(maximum(minimum(value, 0) + 1, 0))
            case "nonzero", (value,):
                return self.node(minimum(maximum(value, -value), 1))
            case "zero", (value,):
                return self.node(1 - minimum(maximum(value, -value), 1))
            case "and", conditions:
                return self.node(minimum(*conditions))
            case "or", conditions:
                return self.node(maximum(*conditions))
            case "select", (condition, if_true, if_false):
                return self.node(if_false + condition * (if_true - if_false))
        return super().operator(x)


def as_json(form: Any) -> Any:
    """`form` with its expressions written as formulas."""
    return replace_expressions(form, _FormulaPrinter())
