"""pad, in all its modes."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import Int, any_of, eq, gt, high, low, maximum, minimum
from clgen.ops.context import Context
from clgen.ops.repeat import wrapped
from clgen.ops.tensor import Tensor
from clgen.ops.values import stored_value

Paddings = Sequence[tuple[Int, Int]]


def pad_constant(
    context: Context, x: Tensor, paddings: Paddings, fill: Int | float | str
) -> Tensor:
    if all(pair == (0, 0) for pair in paddings):
        return x
    return x.moved(context.graph.pad(x.node, paddings, fill))


def pad(context: Context, op: spec.Pad) -> list[Tensor]:
    x = context.operand
    context.expect_per_axis(op.paddings, "paddings", x.rank)
    paddings = context.pairs(op.paddings, "paddings")
    if op.mode == "constant":
        fill = x.fill if op.value is None else stored_value(context, op.value, x.dtype, "value")
        return [pad_constant(context, x, paddings, fill)]

    axes = list(zip(x.shape, paddings, strict=True))
    for axis, (extent, (before, after)) in enumerate(axes):
        problem = f"axis {axis} ({extent}) must not be empty if mode {op.mode} is to pad it"
        context.require(any_of(gt(extent, 0), eq(before + after, 0)), problem)

    def index(at: Sequence[Int]) -> list[Int]:
        return [_source(op.mode, c, n, *pair) for c, (n, pair) in zip(at, axes, strict=True)]

    shape = [before + extent + after for extent, (before, after) in axes]
    return [context.view(x, shape, index)]


def _source(mode: str, coordinate: Int, extent: Int, before: Int, after: Int) -> Int:
    """The coordinate in the operand that a coordinate in the padded axis repeats."""
    if before == after == 0:
        return coordinate
    if extent == 1:
        return 0
    widest = max(high(before), high(after))
    if mode == "edge" or (mode == "symmetric" and widest == 1):
        return minimum(maximum(coordinate - before, 0), extent - 1)
    if mode == "wrap":
        return wrapped(coordinate, before, extent)

    # Mirroring has a period; `symmetric` repeats the edge element and `reflect` does not.
    repeated = int(mode == "symmetric")
    period = 2 * (extent - 1 + repeated)
    if widest <= max(low(period) // 2, 1):
        position = maximum(coordinate - before, before - repeated - coordinate)
    else:
        period = maximum(period, 1)
        position = wrapped(coordinate, before, period)
    mirrored = minimum(position, period - repeated - position)
    # A run-time extent may be 1, which leaves nothing to reflect.
    return maximum(mirrored, 0) if low(period) <= 0 else mirrored
