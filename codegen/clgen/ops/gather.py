"""Take the slices that some indices name along an axis."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from pydantic import Field

from clgen.expr import Int, all_of, ge, lt
from clgen.ops.common.context import Context
from clgen.ops.common.indices import BatchDims, check_indices, check_not_empty, coordinate
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.ops import Op


class Gather(Op):
    """`numpy.take`, with the indices' axes in place of `axis`. See [Indexing](indexing.md)."""

    op: Literal["gather"] = "gather"
    axis: fields.Axis = 0
    indices: fields.Constants[fields.Integer] | None = Field(
        default=None, description="A fixed list, such as [2, 1, 0]. By default a second operand."
    )
    batch_dims: BatchDims = 0

    arity = None
    examples = (
        "--shape 32000,768 --shape n,tokens --dtype float16 --dtype int64",
        "--indices 2,1,0 --axis -1 --shape n,h,w,3 --dtype uint8",
        "--axis 1 --batch-dims 1 --rank 3",
    )

    def operand_counts(self) -> Sequence[int]:
        return [2 if self.indices is None else 1]

    def operand_advice(self) -> str:
        return 'give indices, or choose a tensor of them as a second operand with "in"'

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        return [*shape[: self.batch_dims], "count"] if operand else shape

    def open_dtype(self, first: str, operand: int) -> str:
        return "int32" if operand else first


def lower(context: Context, op: Gather) -> list[Tensor]:
    x, batch = context.operand, op.batch_dims
    axis = context.axis(op.axis, x.rank)
    if op.indices is not None:
        if batch:
            raise context.error("batch_dims: a fixed list of indices has no batch")
        return [_listed(context, op.indices, axis)]
    indices = context.operands[1]
    check_indices(context, indices, batch)
    if batch > axis:
        raise context.error(f"batch_dims ({batch}) must not pass axis ({axis})")
    shape = [*x.shape[:axis], *indices.shape[batch:], *x.shape[axis + 1 :]]
    check_not_empty(context, [axis], shape)
    end = axis + indices.rank - batch

    def index(at: Sequence[Int]) -> list[Int]:
        taken = coordinate(context, indices, [*at[:batch], *at[axis:end]], axis)
        return [*at[:axis], taken, *at[end:]]

    return [context.view(x, shape, index)]


def _listed(context: Context, listed: Sequence[int], axis: int) -> Tensor:
    x = context.operand
    extent = x.shape[axis]
    for end in (min(listed), max(listed)) if listed else ():
        problem = f"indices: {end} must lie within axis {axis} ({extent})"
        context.require(all_of(ge(end, -extent), lt(end, extent)), problem)
    places = [index + extent if index < 0 else index for index in listed]
    steps = {b - a for a, b in pairwise(places)}

    def source(position: Int) -> Int:
        if len(steps) <= 1:
            return places[0] + position * next(iter(steps), 0)
        numbers = [index % extent for index in listed] if isinstance(extent, int) else listed
        shift, most = (extent, extent - 1) if min(numbers) < 0 else (0, max(numbers))
        dtype = "int32" if max(map(abs, numbers)) < 2**31 else "int64"
        return context.graph.index(context.table(dtype, numbers).node, [position], shift, most)

    shape = [*x.shape[:axis], len(listed), *x.shape[axis + 1 :]]
    return context.view(x, shape, lambda at: [*at[:axis], source(at[axis]), *at[axis + 1 :]])
