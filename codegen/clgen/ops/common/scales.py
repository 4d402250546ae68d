"""Scales and zero points that vary along an axis, as constants or tensors."""

from collections.abc import Sequence
from typing import Protocol

from clgen.expr import Int, any_of, ceil_div, eq
from clgen.ir import Node
from clgen.ops.common.arithmetic import FLOATS, along, as_type, stretched
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor, show
from clgen.ops.common.values import stored_value
from clgen.spec.errors import SpecError

SCALES = "A scale for each element or block of `axis`. By default a second operand, if any."
ZERO_POINTS = "The zero points of `scales`. By default 0."
AXIS = "The axis along which the scales vary."
BLOCK_SIZE = "How many neighbours on `axis` share a scale. By default 1."


class Scaled(Protocol):
    @property
    def scales(self) -> Sequence[float] | None: ...
    @property
    def zero_points(self) -> Sequence[int] | None: ...
    @property
    def axis(self) -> int | None: ...
    @property
    def block_size(self) -> int | str | None: ...


def check_fields(op: Scaled) -> None:
    if op.zero_points is not None and op.scales is None:
        raise SpecError("zero_points needs scales; with a tensor of scales, pass a third operand")
    if op.axis is None and (op.scales is not None or op.block_size is not None):
        raise SpecError(f"'axis' is missing. {AXIS}")


def open_shape(op: Scaled, shape: list[int | str], operand: int) -> list[int | str]:
    """An operand's shape, given that of the first."""
    if op.axis is None or not -len(shape) <= op.axis < len(shape):
        return [] if operand else shape
    if op.block_size is None:
        return [shape[op.axis]] if operand else shape
    if operand:
        shape[op.axis] = f"({shape[op.axis]} + {op.block_size} - 1) // ({op.block_size})"
    return shape


def scales_and_zero_points(context: Context, op: Scaled, dtype: str) -> tuple[Node, Node | None]:
    """Both as float32 in the first operand's shape. `dtype` is that of the stored integers."""
    x, *given = context.operands
    if x.quant:
        raise context.error("the operand has a scale of its own; remove that, or dequantize it")
    axis = None if op.axis is None else context.axis(op.axis, x.rank)
    block = 1 if op.block_size is None else context.size(op.block_size, "block_size", 1)
    if op.scales is not None and axis is not None:
        scales = along(context, op.scales, "float32", "scales", axis, block)
        if op.zero_points is None:
            return scales, None
        for point in op.zero_points:
            stored_value(context, point, dtype, "zero_points")
        points = along(context, op.zero_points, dtype, "zero_points", axis, block)
        return scales, as_type(context, points, "float32") if any(op.zero_points) else None
    if given[0].dtype not in FLOATS:
        raise context.error(f"the scales are {given[0].dtype}; cast them to {' or '.join(FLOATS)}")
    if given[1:] and given[1].dtype != dtype:
        raise context.error(f"the zero points are {given[1].dtype}; cast them to {dtype}")
    scales, *others = (
        as_type(context, _spread(context, each, what, axis, block), "float32")
        for each, what in zip(given, ("scales", "zero points"), strict=False)
    )
    return scales, next(iter(others), None)


def _spread(context: Context, given: Tensor, what: str, axis: int | None, block: Int) -> Node:
    shape = context.operand.shape
    subject = f"the {what} {show(given.shape)}"
    if axis is None or all(extent == 1 for extent in given.shape):
        for extent in given.shape:
            context.require(eq(extent, 1), f"{subject} must be one element, unless axis is given")
        return context.view(given, shape, lambda _: [0] * given.rank).node
    blocks = [ceil_div(n, block) if each == axis else n for each, n in enumerate(shape)]
    if given.rank not in (1, len(shape)):
        raise context.error(f"{subject} must have shape {show([blocks[axis]])} or {show(blocks)}")
    axes = [axis] if given.rank == 1 else range(len(shape))
    wanted = [blocks[each] for each in axes]
    for extent, count in zip(given.shape, wanted, strict=True):
        fits = any_of(eq(extent, count), eq(extent, 1))
        context.require(fits, f"{subject} must broadcast to {show(wanted)}")
    whole = stretched(context, given, wanted)
    return context.view(
        whole, shape, lambda at: [at[each] // block if each == axis else at[each] for each in axes]
    ).node
