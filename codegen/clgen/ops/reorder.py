"""transpose, reshape and channel_shuffle."""

from clgen import spec
from clgen.expr import Int, eq, gt, product
from clgen.ops.context import Context
from clgen.ops.factors import quotient, regroup
from clgen.ops.tensor import Tensor, show


def transpose(context: Context, op: spec.Transpose) -> list[Tensor]:
    x = context.operand
    given = list(reversed(range(x.rank)) if op.perm is None else op.perm)
    context.expect_per_axis(given, f"perm {given}", x.rank)
    perm = [axis % x.rank for axis in given]
    return [x.moved(context.graph.permute(x.node, perm))]


def reshape(context: Context, op: spec.Reshape) -> list[Tensor]:
    x = context.operand
    shape: list[Int] = [
        -1 if extent == -1 else context.size(extent, f"shape[{axis}]")
        for axis, extent in enumerate(op.shape)
    ]
    count = product(x.shape)
    known = product(extent for extent in shape if extent != -1)
    if -1 in shape:
        axis = shape.index(-1)
        problem = f"shape {show(shape)}: axis {axis} cannot be derived if another extent is 0"
        context.require(gt(known, 0), problem)
        others = f"the extents beside axis {axis} in shape {show(shape)}"
        shape[axis] = quotient(context, count, known, "the number of elements", others)
    else:
        problem = f"shape {show(shape)} holds {known} elements, but must hold {count}"
        context.require(eq(known, count), problem)
    return [x.moved(context.graph.reshape(x.node, shape))]


def channel_shuffle(context: Context, op: spec.ChannelShuffle) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    groups = context.size(op.groups, "groups", least=1)
    sizes = {str(other): extent for other, extent in enumerate(x.shape)}
    source, target = [[name] for name in sizes], [[name] for name in sizes]
    source[axis], target[axis] = ["group", "rest"], ["rest", "group"]
    sizes["group"] = groups
    sizes["rest"] = quotient(context, x.shape[axis], groups, f"axis {axis}", "groups")
    return [regroup(context, x, source, target, sizes)]
