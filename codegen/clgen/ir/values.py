"""What an output element gets: a load, a fill, a choice between two values, or a conversion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from clgen.expr import Expr, Int, all_of
from clgen.spec.numpy_types import numpy_dtype

from .buffers import Buffer

Scalar: TypeAlias = int | float | complex | Expr | str


@dataclass(frozen=True)
class Quant:
    """Quantisation parameters. A scale that is a string names a float symbol."""

    scale: float | str
    zero_point: Int


@dataclass(frozen=True)
class Conversion:
    """A cast, or with `dequantize` and `quantize` the steps before and after float32."""

    source_dtype: str
    dtype: str
    dequantize: Quant | None = None
    quantize: Quant | None = None


@dataclass(frozen=True)
class Load:
    buffer: Buffer
    address: Int


@dataclass(frozen=True)
class Fill:
    """A constant as its little-endian bytes, an integer expression, or a float symbol's name."""

    dtype: str
    value: bytes | Expr | str


@dataclass(frozen=True)
class Select:
    condition: Int
    if_true: "Value"
    if_false: "Value"


@dataclass(frozen=True)
class Convert:
    operand: "Value"
    conversion: Conversion


Value: TypeAlias = Load | Fill | Select | Convert


def fill(dtype: str, value: Scalar) -> Fill:
    if isinstance(value, Expr | str):
        return Fill(dtype, value)
    with np.errstate(all="ignore"):
        stored = np.array(value).astype(numpy_dtype(dtype))
    return Fill(dtype, stored.tobytes())


def choose(condition: Int, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """A choice that builds only the branches that can be taken."""
    if isinstance(condition, int):
        return if_true() if condition else if_false()
    first, second = if_true(), if_false()
    if isinstance(second, Fill):
        if first == second:
            return second
        if isinstance(first, Select) and first.if_false == second:
            return Select(all_of(condition, first.condition), first.if_true, second)
    return Select(condition, first, second)


def rewrite(value: Value, change: Callable[[Int], Int]) -> Value:
    """`value` with every address and condition changed."""
    match value:
        case Load(buffer, address):
            return Load(buffer, change(address))
        case Select(condition, a, b):
            return choose(change(condition), lambda: rewrite(a, change), lambda: rewrite(b, change))
        case Convert(operand, conversion):
            return Convert(rewrite(operand, change), conversion)
    return value


def map_loads(value: Value, change: Callable[[Load], Value]) -> Value:
    """`value` with something else in place of each load."""
    match value:
        case Load():
            return change(value)
        case Select(condition, a, b):
            return Select(condition, map_loads(a, change), map_loads(b, change))
        case Convert(operand, conversion):
            return Convert(map_loads(operand, change), conversion)
    return value


def subvalues(value: Value) -> Iterator[Value]:
    """`value` and all that it is made of, parents first."""
    yield value
    if isinstance(value, Select):
        yield from subvalues(value.if_true)
        yield from subvalues(value.if_false)
    elif isinstance(value, Convert):
        yield from subvalues(value.operand)


def loads(value: Value) -> list[Load]:
    return [part for part in subvalues(value) if isinstance(part, Load)]


def conditions(value: Value) -> list[Int]:
    return [part.condition for part in subvalues(value) if isinstance(part, Select)]


def dtype_of(value: Value) -> str:
    match value:
        case Load(buffer, _):
            return buffer.dtype
        case Select(_, first, _):
            return dtype_of(first)
        case Convert(_, conversion):
            return conversion.dtype
    return value.dtype
