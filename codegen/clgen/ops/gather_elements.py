"""Take one element along an axis for each index."""

from collections.abc import Sequence
from typing import Literal

from clgen.expr import Int, le
from clgen.ops.common.context import Context
from clgen.ops.common.indices import check_indices, check_not_empty, coordinate
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.ops import Op


class GatherElements(Op):
    """ONNX's GatherElements and `torch.gather`: the result has the shape of the indices"""

    op: Literal["gather_elements"] = "gather_elements"
    axis: fields.Axis = 0

    arity = 2
    examples = ("--axis 1 --rank 2", "--axis -1 --shape 8,1000 --shape 8,5")

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        if operand and -rank <= self.axis < rank:
            shape[self.axis] = "count"
        return shape

    def open_dtype(self, first: str, operand: int) -> str:
        return "int32" if operand else first


def lower(context: Context, op: GatherElements) -> list[Tensor]:
    x, indices = context.operands
    axis = context.axis(op.axis, x.rank)
    check_indices(context, indices)
    if indices.rank != x.rank:
        raise context.error(f"the indices must have the operand's rank ({x.rank})")
    for other, (count, extent) in enumerate(zip(indices.shape, x.shape, strict=True)):
        problem = f"axis {other} of the indices ({count}) must not pass the operand's ({extent})"
        context.require(other == axis or le(count, extent), problem)
    check_not_empty(context, [axis], indices.shape)

    def index(at: Sequence[Int]) -> list[Int]:
        return [*at[:axis], coordinate(context, indices, at, axis), *at[axis + 1 :]]

    return [context.view(x, indices.shape, index)]
