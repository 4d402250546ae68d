"""Splitting axes into factors and merging them in another order.

This one step is rearrange, channel shuffle, blocked layouts, and the space, batch and depth ops.
"""

from collections.abc import Mapping, Sequence

from clgen.expr import Int, eq, product
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor

# Each axis of a tensor as the names of its factors, outermost first.
Grouping = Sequence[Sequence[str]]


def regroup(
    context: Context, x: Tensor, source: Grouping, target: Grouping, sizes: Mapping[str, Int]
) -> Tensor:
    """Read the axes of `x` as the factors in `source`, and merge those as in `target`."""

    def index(coordinates: Sequence[Int]) -> list[Int]:
        digits: dict[str, Int] = {}
        for rest, names in zip(coordinates, target, strict=True):
            for name in reversed(names[1:]):
                rest, digits[name] = _divide(rest, sizes[name])
            if names:
                digits[names[0]] = rest
        return [_join(names, digits, sizes) for names in source]

    shape = [product(sizes[name] for name in names) for names in target]
    return context.view(x, shape, index)


def quotient(context: Context, extent: Int, divisor: Int, axis: str, parameter: str) -> Int:
    """`extent / divisor`, which must leave nothing. The divisor is known to be positive."""
    problem = f"{axis} ({extent}) must be a multiple of {parameter} ({divisor})"
    context.require(eq(extent % divisor, 0), problem)
    return extent // divisor


def _divide(coordinate: Int, size: Int) -> tuple[Int, Int]:
    return (0, 0) if size == 0 else (coordinate // size, coordinate % size)


def _join(names: Sequence[str], digits: Mapping[str, Int], sizes: Mapping[str, Int]) -> Int:
    coordinate: Int = 0
    for name in names:
        coordinate = coordinate * sizes[name] + digits[name]
    return coordinate
