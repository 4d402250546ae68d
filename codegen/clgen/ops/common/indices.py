"""What the ops that read indices from a tensor share."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from clgen.expr import Int, any_of, eq, gt, product
from clgen.ir import Buffer, Update, coordinates
from clgen.ops.common.buffers import check_overlap
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor, show
from clgen.spec import fields
from clgen.spec.storages import TEXEL

INDEX_DTYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16")

BatchDims = Annotated[
    fields.Mask, Field(description="How many leading axes the operand and the indices share.")
]
InPlace = Annotated[
    fields.Switch,
    Field(description="Writes only the update, into the first operand's own buffer."),
]


def check_indices(context: Context, indices: Tensor, batch_dims: int = 0) -> None:
    """Refuse indices of the wrong type, or whose batch is not that of the first operand."""
    x = context.operand
    if indices.dtype not in INDEX_DTYPES:
        raise context.error(f"the indices are {indices.dtype}; cast them to int32 or int64")
    if batch_dims > min(x.rank, indices.rank):
        raise context.error(f"batch_dims ({batch_dims}) must not pass the rank of an operand")
    expect_shape(context, indices.shape[:batch_dims], x.shape[:batch_dims], "the indices' batch")


def expect_shape(context: Context, shape: Sequence[Int], wanted: Sequence[Int], what: str) -> None:
    problem = f"{what} must have shape {show(wanted)}, not {show(shape)}"
    context.require(int(len(shape) == len(wanted)), problem)
    for extent, other in zip(shape, wanted, strict=True):
        context.require(eq(extent, other), problem)


def check_not_empty(context: Context, axes: Sequence[int], result: Sequence[Int]) -> None:
    for axis in axes:
        extent = context.operand.shape[axis]
        problem = f"axis {axis} ({extent}) must not be empty, as elements are taken from it"
        context.require(any_of(gt(extent, 0), eq(product(result), 0)), problem)


def depth_of(context: Context, indices: Tensor, batch_dims: int = 0) -> int:
    """How many axes each row of `indices` addresses."""
    room = context.operand.rank - batch_dims
    depth = indices.shape[-1] if indices.rank > batch_dims else None
    if not isinstance(depth, int) or depth > room:
        raise context.error(
            f"the indices need a last axis of fixed extent, at most {room}, for their coordinates"
        )
    return depth


def coordinate(context: Context, indices: Tensor, point: Sequence[Int], axis: int) -> Int:
    """`indices[point]` as a place on an axis of the first operand."""
    extent = context.operand.shape[axis]
    return context.graph.index(indices.node, point, extent, extent - 1)


def check_update(context: Context, update: Tensor) -> None:
    x = context.operand
    if update.dtype != x.dtype:
        raise context.error(
            f"the update is {update.dtype} but operand 0 is {x.dtype}; "
            "cast one, or check the operands' order"
        )
    if update.quant != x.quant:
        raise context.error("the update needs the scale and zero point of operand 0; quantize it")


def _last(shape: Sequence[Int]) -> Int | None:
    """The coordinate of the last axis, if that is a whole texel."""
    return coordinates(shape)[-1] if shape[-1] == TEXEL else None


def in_place(context: Context, update: Update) -> Tensor:
    x = context.operand
    if not any(x is each for each in context.inputs):
        raise context.error("in_place: the first operand must be one of the spec's inputs")
    buffer = x.node.base
    assert isinstance(buffer, Buffer)
    if buffer.image and update.guard != 0 and update.place[-1] != _last(update.values.shape):
        raise context.error(
            "in_place: an image is written in whole texels, so update all of its last axis"
        )
    if not buffer.is_dense:
        check_overlap(context, buffer.shape, buffer.strides)
    return Tensor(x.node, x.quant, update=update)
