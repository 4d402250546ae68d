"""Small steps that several ops are made of."""

from collections.abc import Sequence

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor

Paddings = Sequence[tuple[Int, Int]]


def pad_constant(
    context: Context, x: Tensor, paddings: Paddings, fill: Int | float | str
) -> Tensor:
    if all(pair == (0, 0) for pair in paddings):
        return x
    return x.moved(context.graph.pad(x.node, paddings, fill))


def crop(context: Context, x: Tensor, begins: Sequence[Int], shape: Sequence[Int]) -> Tensor:
    """The box of `x` that has this shape and starts at `begins`."""
    return x.moved(context.graph.slice(x.node, begins, shape))


def wrapped(coordinate: Int, shift: Int, extent: Int) -> Int:
    """`(coordinate - shift) % extent`, in a form that never divides a negative coordinate."""
    return 0 if extent == 0 else (coordinate + -shift % extent) % extent
