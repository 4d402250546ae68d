"""Take the slices that rows of coordinates name."""

from collections.abc import Sequence
from typing import Literal

from clgen.expr import Int
from clgen.ops.common.context import Context
from clgen.ops.common.indices import BatchDims, check_indices, check_not_empty, coordinate, depth_of
from clgen.ops.common.tensor import Tensor
from clgen.spec.ops import Op


class GatherNd(Op):
    """ONNX's GatherND: the last axis of the indices holds coordinates on the leading axes"""

    op: Literal["gather_nd"] = "gather_nd"
    batch_dims: BatchDims = 0

    arity = 2
    examples = ("--shape h,w,64 --shape points,2", "--batch-dims 1 --rank 3")

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        return [*shape[: self.batch_dims], "count", 1] if operand else shape

    def open_dtype(self, first: str, operand: int) -> str:
        return "int32" if operand else first


def lower(context: Context, op: GatherNd) -> list[Tensor]:
    (x, indices), batch = context.operands, op.batch_dims
    check_indices(context, indices, batch)
    axes = range(batch, batch + depth_of(context, indices, batch))
    shape = [*indices.shape[:-1], *x.shape[axes.stop :]]
    check_not_empty(context, axes, shape)
    end = indices.rank - 1

    def index(at: Sequence[Int]) -> list[Int]:
        taken = [coordinate(context, indices, [*at[:end], axis - batch], axis) for axis in axes]
        return [*at[:batch], *taken, *at[end:]]

    return [context.view(x, shape, index)]
