"""Specs under construction: plain data that still holds expressions."""

from collections.abc import Callable, Iterator
from typing import Any

from clgen.expr import Expr, Int
from clgen.expr.text import Printer
from clgen.spec.dtypes import DTYPES

from .model import Quant, Tensor, Unsupported


def input_form(tensor: Tensor, quant: Quant | None) -> dict[str, Any]:
    """A tensor as an input of a spec."""
    shape = list(tensor.dims)
    return {"shape": shape, "dtype": dtype_of(tensor), **(quant._asdict() if quant else {})}


def dtype_of(tensor: Tensor) -> str:
    if tensor.dtype is None:
        raise Unsupported(f"the type of {tensor.name!r} is unknown")
    if tensor.dtype not in DTYPES:
        raise Unsupported(f"{tensor.name!r} has the unsupported type {tensor.dtype}")
    return tensor.dtype


def expressions(form: Any) -> Iterator[Expr]:
    """The expressions in `form`, in reading order."""
    if isinstance(form, Expr):
        yield form
    elif isinstance(form, dict | list | tuple):
        for item in form.values() if isinstance(form, dict) else form:
            yield from expressions(item)


def replace_expressions(form: Any, replace: Callable[[Expr], Int | str]) -> Any:
    if isinstance(form, Expr):
        return replace(form)
    if isinstance(form, dict):
        return {key: replace_expressions(item, replace) for key, item in form.items()}
    if isinstance(form, list | tuple):
        return [replace_expressions(item, replace) for item in form]
    return form


def as_json(form: Any) -> Any:
    """`form` with its expressions written as formulas."""
    return replace_expressions(form, Printer())
