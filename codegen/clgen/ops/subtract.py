"""Subtract a constant or a broadcast operand."""

from typing import Literal

from clgen.ops.common.arithmetic import Binary, lower

__all__ = ["Subtract", "lower"]


class Subtract(Binary):
    """`x - value`, or `x - y`. See [Arithmetic](arithmetic.md)."""

    op: Literal["subtract"] = "subtract"

    operator = "-"
    examples = ("--value 123.675,116.28,103.53 --shape n,h,w,3", "--value 1 --reverse --rank 1")
