"""Put two integers of 4 bits in each byte."""

from typing import Literal

from clgen.expr import ceil_div
from clgen.ir import NibblePair
from clgen.ops.common.context import Context
from clgen.ops.common.steps import pad_constant
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.ops import Op


class PackInt4(Op):
    """The inverse of `unpack_int4`. It saturates int8 to int4, and uint8 to uint4, and pads an odd
    extent with 0.
    """

    op: Literal["pack_int4"] = "pack_int4"
    axis: fields.Axis = -1

    computes = True
    examples = ("--dtype int8 --shape rows,4096",)


def lower(context: Context, op: PackInt4) -> list[Tensor]:
    x = context.operand
    if x.dtype not in ("int8", "uint8"):
        raise context.error(f"the operand must be int8 or uint8, not {x.dtype}")
    axis = context.axis(op.axis, x.rank)
    steps = [2 if each == axis else 1 for each in range(x.rank)]
    shape = [ceil_div(extent, step) for extent, step in zip(x.shape, steps, strict=True)]
    paddings = [(0, extent % step) for extent, step in zip(x.shape, steps, strict=True)]
    low = context.graph.slice(x.node, [0] * x.rank, shape, steps)
    padded = pad_constant(context, x, paddings, 0)
    high = context.graph.slice(padded.node, [step - 1 for step in steps], shape, steps)
    return [x.moved(context.graph.apply(NibblePair(x.dtype), low, high))]
