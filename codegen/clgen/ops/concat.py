"""Join the inputs along an axis that they have."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from clgen.expr import Int, eq
from clgen.ir import Quant, Rounding
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor, show
from clgen.ops.common.values import quantisation
from clgen.ops.quantize import quantised
from clgen.spec import fields
from clgen.spec.fields import Axis
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Join(Op):
    arity = None

    axis: Axis
    scale: Annotated[fields.Scale | None, Flag("to-scale")] = Field(
        default=None, description="The result's scale. By default the first operand's."
    )
    zero_point: Annotated[fields.ZeroPoint | None, Flag("to-zero-point")] = Field(
        default=None, description="The result's zero point. By default the first operand's."
    )
    rounding: Annotated[Rounding, fields.Choice("rounding")] = Field(
        default="half_even", description="How to requantise."
    )


class Concat(Join):
    """`numpy.concatenate`. Operands with another quantisation are requantised."""

    op: Literal["concat"] = "concat"

    examples = (
        "--axis 1 --rank 4 --inputs 3",
        "--axis -1 --shape 1,27,27,128 --shape 1,27,27,64",
        "--axis 0 --shape 8,4 --shape 2,4 --dtype uint8 --scale 0.5 --scale 0.25",
    )

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        if -rank <= self.axis < rank:
            shape[self.axis] = f"{shape[self.axis]}_{operand}"
        return shape


def lower(context: Context, op: Concat) -> list[Tensor]:
    parts = joinable(context, op)
    axis = context.axis(op.axis, parts[0].rank)
    common = common_shape(context, parts, free_axis=axis)
    nodes = []
    for x in parts:
        shape = (*common[:axis], x.shape[axis], *common[axis + 1 :])
        nodes.append(x.node if shape == x.shape else context.view(x, shape, list).node)
    return [parts[0].moved(context.graph.concat(nodes, axis))]


def joinable(context: Context, op: Join) -> list[Tensor]:
    """The operands, all of one dtype and rank, in the result's quantisation."""
    first = context.operands[0]
    for i, x in enumerate(context.operands):
        if x.dtype != first.dtype:
            raise context.error(
                f"operand {i} is {x.dtype} but operand 0 is {first.dtype}; cast one"
            )
        if x.rank != first.rank:
            raise context.error(f"operand {i} {show(x.shape)} must have operand 0's rank")
        if (x.quant is None) != (first.quant is None):
            raise context.error(f"only one of operands 0 and {i} is quantised; give both a scale")
    if first.quant is None:
        if op.scale is not None or op.zero_point is not None or op.rounding != "half_even":
            raise context.error(
                "scale, zero_point and rounding need quantised operands; give each a scale"
            )
        return list(context.operands)
    scale = first.quant.scale if op.scale is None else op.scale
    if op.zero_point is None:
        quant = Quant(scale, first.quant.zero_point)
    else:
        quant = quantisation(context, first.dtype, scale, op.zero_point)
    return [quantised(context, x, x.dtype, quant, op.rounding) for x in context.operands]


def common_shape(
    context: Context, parts: Sequence[Tensor], free_axis: int | None = None
) -> list[Int]:
    """The extents that all parts must share, taken from a part that fixes them if there is one."""
    common = list(parts[0].shape)
    for axis in range(len(common)):
        if axis == free_axis:
            continue
        extents = [x.shape[axis] for x in parts]
        model = next((i for i, extent in enumerate(extents) if isinstance(extent, int)), 0)
        common[axis] = extents[model]
        for i, extent in enumerate(extents):
            problem = f"must equal that of operand {model} ({common[axis]})"
            context.require(
                eq(extent, common[axis]), f"axis {axis} of operand {i} ({extent}) {problem}"
            )
    return common
