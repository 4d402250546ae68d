"""What add, subtract, multiply and divide share."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field

from clgen.expr import Int, any_of, eq, select
from clgen.ir import Arithmetic, Conversion, Node, Operator
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor, show
from clgen.spec import fields
from clgen.spec.ops import Op

FLOATS = ("float32", "float16", "bfloat16")


class Binary(Op):
    arity = None
    computes = True
    operator: ClassVar[Operator]

    value: fields.Values | None = Field(
        default=None, description="A number, or a list along `axis`. By default a second operand."
    )
    axis: fields.Integer = Field(default=-1, description="The axis of a list.")
    reverse: fields.Switch = Field(default=False, description="Swaps the two sides.")
    saturate: fields.Switch = Field(
        default=False, description="Turns an infinite float32 into the largest, as LiteRT does."
    )

    def operand_counts(self) -> Sequence[int]:
        return [2 if self.value is None else 1]

    def operand_advice(self) -> str:
        return 'give a value, or choose two operands with "in"'


def lower(context: Context, op: Binary) -> list[Tensor]:
    x, reverse = context.operand, op.reverse
    for i, each in enumerate(context.operands):
        if each.dtype not in FLOATS:
            cure = "dequantize" if each.quant else "cast"
            raise context.error(f"operand {i} is {each.dtype}; {cure} it to {' or '.join(FLOATS)}")
        if each.dtype != x.dtype:
            raise context.error(f"operand {i} is {each.dtype} but operand 0 is {x.dtype}; cast one")
    if op.value is None:
        x, y = context.operands
        if _breadth(y) > _breadth(x):  # Schedules follow the first.
            x, y, reverse = y, x, not reverse
        shape = _common_shape(context, x.shape, y.shape)
        x, side = stretched(context, x, shape), stretched(context, y, shape).node
    elif isinstance(op.value, int | float | str):
        side = context.graph.filled(x.shape, x.dtype, op.value)
    else:
        axis = context.axis(op.axis, x.rank)
        side = along(context, op.value, x.dtype, "value", axis)
    data, side = (as_type(context, node, "float32") for node in (x.node, side))
    result = context.graph.apply(Arithmetic(op.operator, reverse, op.saturate), data, side)
    return [Tensor(as_type(context, result, x.dtype))]


def as_type(context: Context, x: Node, dtype: str) -> Node:
    return context.graph.convert(x, Conversion(x.dtype, dtype))


def along(
    context: Context, numbers: Sequence[float], dtype: str, key: str, axis: int, block: Int = 1
) -> Node:
    """A constant for each `block` elements of an axis of the first operand, in its shape."""
    shape = context.operand.shape
    if len(numbers) != 1:
        count = (shape[axis] + block - 1) // block
        each = "element" if block == 1 else "block"
        problem = f"{key} has {len(numbers)} entries, but needs one for each {each} of axis {axis}"
        context.require(eq(count, len(numbers)), f"{problem} ({count})")
    if len(set(map(repr, numbers))) <= 1:
        return context.graph.filled(shape, dtype, next(iter(numbers), 0))
    return context.view(context.table(dtype, numbers), shape, lambda at: [at[axis] // block]).node


def stretched(context: Context, x: Tensor, shape: Sequence[Int]) -> Tensor:
    """`x` broadcast to a shape that suits it."""
    added = len(shape) - x.rank
    pairs = zip(x.shape, shape[added:], strict=True)
    steps = [1 if extent == wanted else select(eq(extent, 1), 0, 1) for extent, wanted in pairs]
    return context.view(
        x, shape, lambda at: [c * step for c, step in zip(at[added:], steps, strict=True)]
    )


def _breadth(x: Tensor) -> int:
    return sum(extent != 1 for extent in x.shape)


def _common_shape(context: Context, first: Sequence[Int], second: Sequence[Int]) -> list[Int]:
    rank = max(len(first), len(second))
    ones: list[Int] = [1] * rank
    padded = ([*ones[len(shape) :], *shape] for shape in (first, second))
    shape = []
    for axis, (a, b) in enumerate(zip(*padded, strict=True)):
        problem = f"{show(first)} and {show(second)} must broadcast, on axis {axis - rank} too"
        context.require(any_of(eq(a, b), eq(a, 1), eq(b, 1)), problem)
        if isinstance(b, int):
            a, b = b, a
        shape.append(select(eq(a, 1), b, a))
    return shape
