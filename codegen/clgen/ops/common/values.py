"""Parameters that are element values: pad values, scales and zero points."""

from clgen.expr import Int, all_of, ge, le
from clgen.ir import Quant
from clgen.ops.common.context import Context
from clgen.spec.dtypes import DTYPES

SYMBOL_RANGE = DTYPES["int64"].limits


def stored_value(
    context: Context, value: float | str, dtype: str, parameter: str
) -> Int | float | str:
    """A value as the graph takes it: a number, an integer expression or a float symbol's name."""
    if DTYPES[dtype].kind in ("float", "complex"):
        return value
    return _integer_value(context, value, dtype, parameter)


def quantisation(context: Context, dtype: str, scale: float | str, zero_point: int | str) -> Quant:
    """The quantisation of a tensor of this dtype."""
    return Quant(scale, _integer_value(context, zero_point, dtype, "zero_point"))


def _integer_value(context: Context, value: float | str, dtype: str, parameter: str) -> Int:
    least, most = (0, 1) if dtype == "bool" else DTYPES[dtype].limits
    problem = f"{parameter} ({value}) must be a whole number from {least} to {most} for {dtype}"
    if not isinstance(value, str):
        context.require(least <= value <= most and value == int(value), problem)
        return int(value)
    number = context.integer(value)
    above = 1 if least <= SYMBOL_RANGE[0] else ge(number, least)
    below = 1 if most >= SYMBOL_RANGE[1] else le(number, most)
    context.require(all_of(above, below), problem)
    return number
