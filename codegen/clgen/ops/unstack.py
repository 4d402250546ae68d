"""Give one result for each index of an axis, whose extent must be fixed."""

from typing import Literal

from clgen.expr import eq
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.fields import Axis
from clgen.spec.limits import check_tensor_count
from clgen.spec.ops import Op


class Unstack(Op):
    """One result for each index"""

    op: Literal["unstack"] = "unstack"
    axis: Axis

    examples = ("--axis -1 --shape h,w,3",)

    def least_results(self) -> int:
        return 0


def lower(context: Context, op: Unstack) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    count = x.shape[axis]
    if not isinstance(count, int):
        if op.results is None:
            raise context.error(
                f"axis {axis} ({count}) sets the number of results, so it cannot come at run time;"
                ' fix that extent, or name the results with "out"'
            )
        problem = f'axis {axis} ({count}) must equal the number of names in "out"'
        context.require(eq(count, len(op.results)), problem)
        count = len(op.results)
    with context.checking(f"axis {axis}"):
        check_tensor_count(count)

    def part(position: int) -> Tensor:
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return context.view(x, shape, lambda at: [*at[:axis], position, *at[axis:]])

    return [part(position) for position in range(count)]
