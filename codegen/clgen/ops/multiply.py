"""Multiply by a constant or a broadcast operand."""

from typing import Literal

from clgen.ops.common.arithmetic import Binary, lower

__all__ = ["Multiply", "lower"]


class Multiply(Binary):
    """`x * value`, or `x * y`. See [Arithmetic](arithmetic.md)."""

    op: Literal["multiply"] = "multiply"

    operator = "*"
    examples = ("--value gain --rank 1 --dtype float16", "--shape n,c,h,w --shape c,1,1")
