"""Join the inputs along a new axis."""

from typing import Literal

from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.ops.concat import Join, common_shape, joinable


class Stack(Join):
    """`numpy.stack`. Operands with another quantisation are requantised."""

    op: Literal["stack"] = "stack"

    examples = ("--axis 0 --rank 2", "--axis -1 --shape 224,224 --inputs 3")


def lower(context: Context, op: Stack) -> list[Tensor]:
    parts = joinable(context, op)
    axis = context.axis(op.axis, parts[0].rank + 1)
    shape = common_shape(context, parts)
    shape.insert(axis, 1)
    nodes = [context.view(x, shape, lambda at: [*at[:axis], *at[axis + 1 :]]).node for x in parts]
    return [parts[0].moved(context.graph.concat(nodes, axis))]
