"""concat and stack."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import Int, eq
from clgen.ir import Conversion, Quant
from clgen.ops.context import Context
from clgen.ops.tensor import Tensor, show
from clgen.ops.values import quantisation


def concat(context: Context, op: spec.Concat) -> list[Tensor]:
    parts = _operands(context, op)
    axis = context.axis(op.axis, parts[0].rank)
    common = _common_shape(context, parts, free_axis=axis)
    nodes = []
    for x in parts:
        shape = (*common[:axis], x.shape[axis], *common[axis + 1 :])
        nodes.append(x.node if shape == x.shape else context.view(x, shape, list).node)
    return [parts[0].moved(context.graph.concat(nodes, axis))]


def stack(context: Context, op: spec.Stack) -> list[Tensor]:
    parts = _operands(context, op)
    axis = context.axis(op.axis, parts[0].rank + 1)
    shape = _common_shape(context, parts)
    shape.insert(axis, 1)
    nodes = [context.view(x, shape, lambda at: [*at[:axis], *at[axis + 1 :]]).node for x in parts]
    return [parts[0].moved(context.graph.concat(nodes, axis))]


def _operands(context: Context, op: spec.Concat | spec.Stack) -> list[Tensor]:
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
        if op.scale is not None or op.zero_point is not None:
            raise context.error("scale and zero_point need quantised operands; give each a scale")
        return list(context.operands)
    scale = first.quant.scale if op.scale is None else op.scale
    if op.zero_point is None:
        quant = Quant(scale, first.quant.zero_point)
    else:
        quant = quantisation(context, first.dtype, scale, op.zero_point)
    return [_requantised(context, x, quant) for x in context.operands]


def _requantised(context: Context, x: Tensor, quant: Quant) -> Tensor:
    if x.quant == quant:
        return x
    conversion = Conversion(x.dtype, x.dtype, dequantize=x.quant, quantize=quant)
    return Tensor(context.graph.convert(x.node, conversion), quant)


def _common_shape(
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
