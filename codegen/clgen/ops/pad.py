"""Extend each axis, as numpy.pad does."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import Int, any_of, eq, gt, high, low, maximum, minimum
from clgen.ops.common.context import Context
from clgen.ops.common.steps import pad_constant, wrapped
from clgen.ops.common.tensor import Tensor
from clgen.ops.common.values import stored_value
from clgen.spec import fields
from clgen.spec.fields import Pairs
from clgen.spec.ops import Op

PadMode = Annotated[
    Literal["constant", "reflect", "symmetric", "edge", "wrap"], fields.Choice("mode")
]


class Pad(Op):
    """`numpy.pad`. `value` counts only for `constant`, and may be `"inf"`, `"-inf"` or `"nan"`."""

    op: Literal["pad"] = "pad"
    paddings: Pairs = Field(description="[before, after] for each axis.")
    mode: PadMode = Field(default="constant", description="Where the new elements come from.")
    value: fields.Value | None = Field(
        default=None, description="The stored value of new elements. By default the fill."
    )

    examples = (
        "--paddings 0,0,1,1,1,1,0,0",
        "--paddings '[[2,2],[2,2]]' --mode reflect --shape 128,128",
        "--paddings 0,after --value -inf",
    )

    def implied_rank(self) -> int | None:
        return len(self.paddings)


def lower(context: Context, op: Pad) -> list[Tensor]:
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
