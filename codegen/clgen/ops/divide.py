"""Divide by a constant or a broadcast operand."""

from typing import Literal

from clgen.ops.common.arithmetic import Binary, lower

__all__ = ["Divide", "lower"]


class Divide(Binary):
    """`x / value`, or `x / y`. See [Arithmetic](arithmetic.md)."""

    op: Literal["divide"] = "divide"

    operator = "/"
    examples = ("--value 255 --rank 1", "--value 58.395,57.12,57.375 --axis 1 --shape n,3,h,w")
