"""Replace a box, at a position that may lie on the device."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import Int, all_of, floor_mod, ge, le, lt, maximum, minimum
from clgen.ir import Update, coordinates
from clgen.ops.common.context import Context
from clgen.ops.common.indices import (
    BatchDims,
    InPlace,
    check_indices,
    check_update,
    expect_shape,
    in_place,
)
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.ops import Op

# With the extent added, a position still fits an index of 32 bits.
_MAX_WRAPPED = 2**30


class UpdateSlice(Op):
    """The operand with a box replaced by a second one, as in a KV cache. A third may hold the
    position. See [Indexing](indexing.md#scatter).
    """

    op: Literal["update_slice"] = "update_slice"
    axes: fields.Axes | None = Field(
        default=None, description="The axes of the position. By default all after the batch."
    )
    begin: fields.PerAxis[fields.Signed] | None = Field(
        default=None, description="The position, if the host knows it. By default a third operand."
    )
    batch_dims: BatchDims = 0
    mode: Annotated[Literal["clamp", "wrap"], fields.Choice("mode")] = Field(
        default="clamp", description="Whether a box past the end is moved back or wraps round."
    )
    in_place: InPlace = False

    arity = None
    examples = (
        "--axes 2 --shape 1,8,2048,128 --shape 1,8,1,128 --shape 1 --dtype float16 --in-place",
        "--begin y,x --rank 2",
    )

    def operand_counts(self) -> Sequence[int]:
        return [3 if self.begin is None else 2]

    def operand_advice(self) -> str:
        return "it needs the tensor, the update, and either begin or a tensor with the position"

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        axes = range(self.batch_dims, rank) if self.axes is None else self.axes
        if operand == 2:
            return [*shape[: self.batch_dims], len(axes)]
        is_cut = [operand and (axis in axes or axis - rank in axes) for axis in range(rank)]
        return [f"size{axis}" if is_cut[axis] else extent for axis, extent in enumerate(shape)]

    def open_dtype(self, first: str, operand: int) -> str:
        return "int32" if operand == 2 else first


def lower(context: Context, op: UpdateSlice) -> list[Tensor]:
    x, update = context.operands[:2]
    axes = _checked_axes(context, op)
    shape = [update.shape[axis] if axis in axes else n for axis, n in enumerate(x.shape)]
    values, wraps = context.view(update, shape, list).node, op.mode == "wrap"

    def start(entry: int, batch: Sequence[Int]) -> Int:
        extent, size = x.shape[axes[entry]], shape[axes[entry]]
        most = _MAX_WRAPPED if wraps else extent - size
        if op.begin is not None:
            given = minimum(maximum(context.integer(op.begin[entry]), 0), most)
        else:
            positions = context.operands[2]
            point = [*batch, entry][: positions.rank]
            given = context.graph.index(positions.node, point, 0, most)
        return floor_mod(given, extent) if wraps else given

    at = list(coordinates(shape if op.in_place else x.shape))
    inside: list[Int] = []
    for entry, axis in enumerate(axes):
        first, extent = start(entry, at[: op.batch_dims]), x.shape[axis]
        at[axis] += first if op.in_place else extent * wraps - first
        at[axis] = floor_mod(at[axis], extent) if wraps else at[axis]
        inside += (ge(at[axis], 0), lt(at[axis], shape[axis]))
    if op.in_place:
        return [in_place(context, Update(values, at))]
    return [x.moved(context.graph.either(all_of(*inside), values, at, x.node))]


def _checked_axes(context: Context, op: UpdateSlice) -> list[int]:
    x, update, *positions = context.operands
    check_update(context, update)
    listed = range(op.batch_dims, x.rank) if op.axes is None else op.axes
    axes = [context.axis(axis, x.rank, "axes") for axis in listed]
    if len(set(axes)) < len(axes) or any(axis < op.batch_dims for axis in axes):
        raise context.error(f"axes {list(listed)} must name axes after the batch, each once")
    if update.rank != x.rank:
        raise context.error(f"the update must have the operand's rank ({x.rank})")
    wanted = [update.shape[axis] if axis in axes else n for axis, n in enumerate(x.shape)]
    expect_shape(context, update.shape, wanted, "the update")
    for axis in axes:
        size, extent = update.shape[axis], x.shape[axis]
        problem = f"axis {axis} of the update ({size}) must not pass the operand's ({extent})"
        context.require(le(size, extent), problem)
    if op.begin is not None:
        context.expect_per_axis(op.begin, "begin", len(axes))
        if op.batch_dims:
            raise context.error("batch_dims: begin has no batch")
    for each in positions:
        check_indices(context, each, op.batch_dims)
        if len(axes) != 1 or each.rank > op.batch_dims:
            wanted = [*x.shape[: op.batch_dims], len(axes)]
            expect_shape(context, each.shape, wanted, "the positions")
    return axes
