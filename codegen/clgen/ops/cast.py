"""Convert to another element type."""

from typing import Annotated, Literal

from pydantic import Field

from clgen.ir import Conversion
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.dtypes import DTYPES
from clgen.spec.fields import RealDType
from clgen.spec.marks import Flag
from clgen.spec.ops import Op


class Cast(Op):
    """To a float: round to nearest even. Float to integer: truncate and saturate; NaN gives 0.
    Between integers: wrap. To `bool`: not zero. Complex types cannot be cast.
    """

    op: Literal["cast"] = "cast"
    dtype: Annotated[RealDType, Flag("to")] = Field(
        description="The result's element type, such as float16."
    )

    computes = True
    examples = ("--to float16 --rank 1", "--dtype uint8 --to float32 --shape 224,224,3")


def lower(context: Context, op: Cast) -> list[Tensor]:
    x = context.operand
    if DTYPES[x.dtype].kind == "complex":
        raise context.error(f"dtype: complex types cannot be cast ({x.dtype} to {op.dtype})")
    if op.dtype == x.dtype:
        return [Tensor(x.node)]
    return [Tensor(context.graph.convert(x.node, Conversion(x.dtype, op.dtype)))]
