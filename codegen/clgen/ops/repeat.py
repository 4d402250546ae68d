"""tile, broadcast, reverse and roll."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import Int, any_of, eq, select
from clgen.ops.context import Context
from clgen.ops.tensor import Tensor, show


def wrapped(coordinate: Int, shift: Int, extent: Int) -> Int:
    """`(coordinate - shift) % extent`, in a form that never divides a negative coordinate."""
    return 0 if extent == 0 else (coordinate + -shift % extent) % extent


def tile(context: Context, op: spec.Tile) -> list[Tensor]:
    x = context.operand
    multiples = context.sizes(op.multiples, "multiples")
    multiples = [1] * (x.rank - len(multiples)) + multiples
    added = len(multiples) - x.rank
    extents: list[Int] = [*[1] * added, *x.shape]

    def index(at: Sequence[Int]) -> list[Int]:
        return [wrapped(c, 0, extent) for c, extent in zip(at[added:], x.shape, strict=True)]

    shape = [multiple * extent for multiple, extent in zip(multiples, extents, strict=True)]
    return [context.view(x, shape, index)]


def broadcast(context: Context, op: spec.Broadcast) -> list[Tensor]:
    x = context.operand
    shape = context.sizes(op.shape, "shape")
    added = len(shape) - x.rank
    if added < 0:
        raise context.error(f"shape {show(shape)} needs at least the operand's rank ({x.rank})")
    steps: list[Int] = []
    for axis, (extent, wanted) in enumerate(zip(x.shape, shape[added:], strict=True)):
        problem = f"axis {axis} ({extent}) must be 1 or equal shape[{added + axis}] ({wanted})"
        context.require(any_of(eq(extent, wanted), eq(extent, 1)), problem)
        steps.append(1 if extent == wanted else select(eq(extent, 1), 0, 1))

    def index(at: Sequence[Int]) -> list[Int]:
        return [c * step for c, step in zip(at[added:], steps, strict=True)]

    return [context.view(x, shape, index)]


def reverse(context: Context, op: spec.Reverse) -> list[Tensor]:
    x = context.operand
    axes = {context.axis(axis, x.rank, "axes") for axis in op.axes}
    if len(axes) < len(op.axes):
        raise context.error(f"axes {list(op.axes)} names an axis twice")

    def index(at: Sequence[Int]) -> list[Int]:
        return [x.shape[axis] - 1 - c if axis in axes else c for axis, c in enumerate(at)]

    return [context.view(x, x.shape, index)]


def roll(context: Context, op: spec.Roll) -> list[Tensor]:
    x = context.operand
    shifts: list[Int] = [0] * x.rank
    for axis, shift in zip(op.axes, op.shifts, strict=True):
        shifts[context.axis(axis, x.rank, "axes")] += context.integer(shift)

    def index(at: Sequence[Int]) -> list[Int]:
        return [wrapped(*axis) for axis in zip(at, shifts, x.shape, strict=True)]

    return [context.view(x, x.shape, index)]
