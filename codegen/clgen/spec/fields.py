"""The types of a spec's values, each with the check that reads it and its JSON Schema."""

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    PlainValidator,
    WithJsonSchema,
)

from clgen.spec import text
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, show, unknown
from clgen.spec.formulas import IDENTIFIER, check_symbol, substitute
from clgen.spec.limits import MAX_CONSTANTS, MAX_NAME_LENGTH, MAX_RANK, MAX_TENSORS, check_int64
from clgen.spec.marks import Metavar, Symbolic

T = TypeVar("T")

SMALLEST_SCALE = 2.0**-149
LARGEST_SCALE = (2 - 2.0**-23) * 2.0**127


def read_integer(value: object) -> int:
    """A whole number, also when it is written as 3.0 or "3"."""
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]{1,30}\s*", value):
        value = int(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise SpecError(f"expected a whole number, got {show(value)}")
    return check_int64(int(value))


def _read_size(value: object) -> int | str:
    if value is None:
        raise SpecError('expected a whole number, got null; for a run-time value write "n"')
    return substitute(value, {}) if isinstance(value, str) else read_integer(value)


def _read_number(value: object) -> int | float | str:
    """A number or a plain symbol. Text that spells a number, such as "-inf", is that number."""
    if isinstance(value, str):
        for number_type in (int, float):
            try:
                return _read_number(number_type(value))
            except ValueError:
                continue
        return check_symbol(value.strip())
    if isinstance(value, numbers.Integral):
        if int(value).bit_length() > 1023:
            raise SpecError(f"{show(value)} does not fit in any dtype")
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise SpecError(f"expected a number or a symbol, got {show(value)}")


def _read_scale(value: object) -> float | str:
    scale = _read_number(value)
    if isinstance(scale, str):
        return scale
    if isinstance(value, bool) or not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
        raise SpecError(f"must be above 0 and within the range of float32, got {show(value)}")
    return float(scale)


def _read_ratio(value: object) -> float:
    ratio = _read_scale(value)
    if isinstance(ratio, str):
        raise SpecError(f"expected a number, got {show(value)}; it cannot come at run time")
    return ratio


def _read_zero_point(value: object) -> int | str:
    if isinstance(value, str) and IDENTIFIER.fullmatch(value.strip()):
        return check_symbol(value.strip())
    return read_integer(value)


def _read_dtype(value: object) -> str:
    """A dtype's name, or a numpy dtype or scalar type."""
    if value is float or value is int:
        # numpy takes these as 64 bits, and OpenCL C takes their names as 32.
        raise SpecError(f"Python's {value.__name__} has no fixed width; name one of 32 or 64 bits")
    name = getattr(value, "__name__", getattr(value, "name", value))
    if not isinstance(name, str):
        raise unknown("dtype", value, DTYPES)
    return text.parse_dtype(name)


def read_text(value: object) -> str:
    if not isinstance(value, str):
        raise SpecError(f"expected text, got {show(value)}")
    return value


def read_name(value: object) -> str:
    """The name of a spec or tensor, which becomes part of file names and C identifiers."""
    name = read_text(value)
    if len(name) > MAX_NAME_LENGTH:
        raise SpecError(f"{show(name)} is past the limit of {MAX_NAME_LENGTH} characters")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        fixed = re.sub(r"[^A-Za-z0-9]+", "_", name).lstrip("0123456789_").rstrip("_")
        raise SpecError(
            f"{show(name)} must start with a letter and hold only ASCII letters, digits and _, "
            f"such as {fixed or 'to_nchw'!r}"
        )
    return name


def as_list(value: Any) -> Sequence[Any]:
    """A list, tuple, range or numpy array as a sequence."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple | range):
        raise SpecError(f"expected a list, got {show(value)}")
    return value


def _list_of(
    parse: Callable[[str], Sequence[Any]], limit: int = MAX_RANK, *, or_single: bool = False
) -> BeforeValidator:
    """Accept a list or its typed-out form, and refuse a long one before looking inside it."""

    def read(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = parse(value)
        elif or_single and isinstance(value, numbers.Integral):
            value = [value]
        items = as_list(value)
        if len(items) > limit:
            what = f"rank {limit}" if limit == MAX_RANK else f"{limit:,} tensors in a spec"
            raise SpecError(f"{len(items):,} entries are past the limit of {what}")
        return list(items)

    return BeforeValidator(read)


def _at_least(least: int, *, symbolic: bool = True) -> AfterValidator:
    def check(size: int | str) -> int | str:
        if isinstance(size, int) and size < least:
            hint = "; for a value that comes at run time, write a name such as n"
            hint = hint if symbolic and size == -1 else ""
            raise SpecError(f"must be {least} or more, got {size}{hint}")
        return size

    return AfterValidator(check)


def _read_constant(value: object) -> float:
    number = _read_number(value)
    if isinstance(number, str):
        raise SpecError(f"expected a number, got {show(value)}; a list cannot hold symbols")
    return math.nan if math.isnan(number) else number  # As one object, it keeps lists equal.


def _read_constants(value: Any) -> list[Any]:
    items = text.parse_list(value) if isinstance(value, str) else value
    items = as_list([items] if isinstance(items, numbers.Real) else items)
    if len(items) > MAX_CONSTANTS:
        raise SpecError(
            f"{len(items):,} entries are past the limit of {MAX_CONSTANTS:,}; pass them as a tensor"
        )
    return list(items)


def _read_values(value: Any) -> int | float | str | tuple[float, ...]:
    """One number or symbol, or a list of numbers. As text, a list has a comma or brackets."""
    if isinstance(value, str) and (len(text.parse_list(value)) != 1 or re.search(r"[,\[(]", value)):
        value = text.parse_list(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return tuple(map(_read_constant, _read_constants(value)))
    return _read_number(value)


def _read_switch(value: object) -> bool:
    words = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
    if (word := str(value).strip().lower()) not in words:
        raise SpecError(f"expected true or false, got {show(value)}")
    return words[word]


def _read_pair(value: object) -> tuple[Any, ...]:
    if isinstance(value, numbers.Number | str) or len(as_list(value)) != 2:
        raise SpecError(f"expected a pair such as [0, 1], got {show(value)}")
    return tuple(as_list(value))


def _read_named_sizes(value: object) -> object:
    sizes = text.parse_named_sizes(value) if isinstance(value, str) else value
    if not isinstance(sizes, Mapping):
        raise SpecError(f'expected sizes by name, such as {{"C": 3}}, got {show(value)}')
    if len(sizes) > MAX_TENSORS:
        raise SpecError(f"{len(sizes):,} entries are more than any pattern or layout has axes")
    return sizes


@dataclass(frozen=True)
class Choice:
    """Makes a `Literal` take its words in any letter case. `what` names them in messages."""

    what: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        words = {word.lower(): word for word in get_args(source)}

        def read(value: object) -> object:
            if isinstance(value, str) and value.strip().lower() in words:
                return words[value.strip().lower()]
            raise unknown(self.what, value, words.values())

        return handler(Annotated[source, BeforeValidator(read)])


def _check_real(dtype: str) -> str:
    if DTYPES[dtype].kind == "complex":
        raise SpecError(f"nothing can be cast to {dtype}; complex types can only be moved")
    return dtype


def json_number(value: float) -> float | str:
    """JSON has no infinity or NaN, so they are written as text."""
    return value if math.isfinite(value) else str(value)


def _schema(*types: str, **keywords: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": types[0] if len(types) == 1 else list(types), **keywords})


_FROZEN = AfterValidator(tuple)
_LIST = Metavar("LIST")
_SIZE = Symbolic("size")

Integer = Annotated[int, PlainValidator(read_integer), _schema("integer"), Metavar("INT")]
Count = Annotated[Integer, _at_least(1, symbolic=False), _schema("integer", minimum=1)]
Mask = Annotated[Integer, _at_least(0, symbolic=False), _schema("integer", minimum=0)]
Signed = Annotated[
    int | str,
    PlainValidator(_read_size),
    _schema("integer", "string"),
    Symbolic("int"),
    Metavar("SIZE"),
]
Size = Annotated[Signed, _at_least(0), _schema("integer", "string", minimum=0), _SIZE]
Factor = Annotated[Signed, _at_least(1), _schema("integer", "string", minimum=1), _SIZE]
SizeOrRest = Annotated[Signed, _at_least(-1), _schema("integer", "string", minimum=-1), _SIZE]
Scale = Annotated[
    float | str,
    PlainValidator(_read_scale),
    _schema("number", "string", exclusiveMinimum=0),
    Symbolic("float"),
    Metavar("SCALE"),
]
ZeroPoint = Annotated[
    int | str,
    PlainValidator(_read_zero_point),
    _schema("integer", "string"),
    Symbolic("int"),
    Metavar("INT"),
]
Value = Annotated[
    int | float | str,
    PlainValidator(_read_number),
    _schema("number", "string", "boolean"),
    Symbolic("element"),
    Metavar("NUMBER"),
]
Values = Annotated[
    int | float | str | Sequence[float],
    PlainValidator(_read_values),
    _schema("number", "string", "array"),
    Symbolic("element"),
    Metavar("NUMBERS"),
]
Switch = Annotated[bool, PlainValidator(_read_switch), _schema("boolean")]
DType = Annotated[str, PlainValidator(_read_dtype), _schema("string", enum=list(DTYPES))]
RealDType = Annotated[DType, AfterValidator(_check_real)]
Name = Annotated[
    str, PlainValidator(read_name), _schema("string", pattern="^[A-Za-z][A-Za-z0-9_]*$")
]
LayoutName = Annotated[
    str, BeforeValidator(read_text), AfterValidator(text.parse_layout), Metavar("LAYOUT")
]
ImageLayout = Annotated[
    Literal["NHWC", "NCHW", "NWC", "NCW", "NDHWC", "NCDHW"],
    Choice("layout"),
    Field(description="Says whether the channel axis is last or follows the batch."),
]
Axis = Annotated[Integer, Field(description="The axis; a negative one counts from the end.")]

PerAxis = Annotated[Sequence[T], _list_of(text.parse_shape), _FROZEN, _LIST]
PerResult = Annotated[Sequence[T], _list_of(text.parse_sizes, MAX_TENSORS), _FROZEN, _LIST]
Axes = Annotated[Sequence[Integer], _list_of(text.parse_ints, or_single=True), _FROZEN, _LIST]
Positive = Annotated[float, PlainValidator(_read_ratio), _schema("number", exclusiveMinimum=0)]
Ratios = Annotated[Sequence[Positive], _list_of(text.parse_list), _FROZEN, _LIST]
Constants = Annotated[Sequence[T], BeforeValidator(_read_constants), _FROZEN, _LIST]
Shifts = Annotated[Sequence[Signed], _list_of(text.parse_sizes, or_single=True), _FROZEN, _LIST]
Names = Annotated[Sequence[Name], _list_of(lambda name: [name], MAX_TENSORS), _FROZEN, _LIST]
Pair = Annotated[tuple[T, T], BeforeValidator(_read_pair)]
Pairs = Annotated[Sequence[Pair[Size]], _list_of(text.parse_pairs), _FROZEN, Metavar("PAIRS")]
NamedSizes = Annotated[Mapping[str, Size], BeforeValidator(_read_named_sizes), Metavar("AXIS=SIZE")]
