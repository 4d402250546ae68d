"""What an output element gets: a load, a fill, a choice of two values, or a function of some."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from clgen.expr import Expr, Int, all_of, evaluate

from .buffers import Buffer
from .floats import float_bits
from .lookups import Constants

Scalar: TypeAlias = int | float | complex | Expr | str
Change: TypeAlias = Callable[[Int], Int]
Rounding: TypeAlias = Literal["half_even", "half_away", "rescale", "fixed_point"]
Operator: TypeAlias = Literal["+", "-", "*", "/"]
Precision: TypeAlias = Literal["float32", "float16"]


@dataclass(frozen=True)
class Quant:
    """Quantisation parameters. A scale that is a string names a float symbol."""

    scale: float | str
    zero_point: Int


@dataclass(frozen=True)
class Conversion:
    """A cast, or with `dequantize` and `quantize` the steps before and after float32.

    `rounding` and `precision` are those of the op `quantize`.
    """

    source_dtype: str
    dtype: str
    dequantize: Quant | None = None
    quantize: Quant | None = None
    rounding: Rounding = "half_even"
    precision: Precision = "float32"


@dataclass(frozen=True)
class Arithmetic:
    """One float32 operation on two operands, rounded to nearest even. `reverse` swaps them."""

    operator: Operator
    reverse: bool = False
    saturate: bool = False
    dtype: Literal["float32"] = "float32"


@dataclass(frozen=True)
class Level:
    """A float32 rounded to a whole number, plus a float32 zero point, and saturated."""

    dtype: str
    ties_away: bool


@dataclass(frozen=True)
class Nibble:
    """The four bits of a byte that start at a given bit, as an int8 or uint8."""

    dtype: str


@dataclass(frozen=True)
class NibblePair:
    """Two int8 or uint8, saturated to four bits, as the low and high half of a byte."""

    dtype: str


Function: TypeAlias = Conversion | Arithmetic | Level | Nibble | NibblePair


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
class Apply:
    """A function of values. The first is the data that moves, and schedules follow it alone.

    The others are side operands, such as a factor for each channel.
    """

    fn: Function
    operands: tuple["Value", ...]


Value: TypeAlias = Load | Fill | Select | Apply


def fill(dtype: str, value: Scalar) -> Fill:
    return Fill(dtype, value if isinstance(value, Expr | str) else stored_bytes(dtype, value))


def load(buffer: Buffer, address: Int) -> Load | Fill:
    if isinstance(buffer, Constants) and isinstance(address, int):
        return Fill(buffer.dtype, buffer.element(address))
    return Load(buffer, address)


def stored_bytes(dtype: str, number: int | float | complex) -> bytes:
    # An op's help imports this module, and should not wait for numpy.
    import numpy as np

    from clgen.spec.numpy_types import numpy_dtype

    if dtype == "bfloat16":  # numpy would round it twice.
        return evaluate(float_bits(number.real, dtype), {}).to_bytes(2, "little")
    with np.errstate(all="ignore"):
        return np.array(number).astype(numpy_dtype(dtype)).tobytes()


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


def rewrite(value: Value, change: Change, change_sides: Change | None = None) -> Value:
    """`value` with every address and condition changed; in side operands maybe in another way."""
    match value:
        case Load(buffer, address):
            return load(buffer, change(address))
        case Select(condition, a, b):
            first, second = (partial(rewrite, x, change, change_sides) for x in (a, b))
            return choose(change(condition), first, second)
        case Apply(fn, (data, *others)):
            sides = (rewrite(other, change_sides or change) for other in others)
            return Apply(fn, (rewrite(data, change, change_sides), *sides))
    return value


def map_loads(value: Value, change: Callable[[Load], Value]) -> Value:
    """`value` with something else in place of each load."""
    match value:
        case Load():
            return change(value)
        case Select(condition, a, b):
            return Select(condition, map_loads(a, change), map_loads(b, change))
        case Apply(fn, operands):
            return Apply(fn, tuple(map_loads(operand, change) for operand in operands))
    return value


def subvalues(value: Value, *, sides: bool = False) -> Iterator[Value]:
    """`value` and all that it is made of, parents first. Side operands count only if asked for."""
    yield value
    parts: tuple[Value, ...] = ()
    if isinstance(value, Select):
        parts = value.if_true, value.if_false
    elif isinstance(value, Apply):
        parts = value.operands if sides else value.operands[:1]
    for part in parts:
        yield from subvalues(part, sides=sides)


def loads(value: Value, *, sides: bool = False) -> list[Load]:
    return [part for part in subvalues(value, sides=sides) if isinstance(part, Load)]


def conditions(value: Value, *, sides: bool = False) -> list[Int]:
    return [part.condition for part in subvalues(value, sides=sides) if isinstance(part, Select)]


def side_operands(value: Value) -> list[Value]:
    return [x for part in subvalues(value) if isinstance(part, Apply) for x in part.operands[1:]]


def dtype_of(value: Value) -> str:
    match value:
        case Load(buffer, _):
            return buffer.dtype
        case Select(_, first, _):
            return dtype_of(first)
        case Apply(fn, _):
            return fn.dtype
    return value.dtype
