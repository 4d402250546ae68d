"""Add a constant or a broadcast operand."""

from typing import Literal

from clgen.ops.common.arithmetic import Binary, lower

__all__ = ["Add", "lower"]


class Add(Binary):
    """`x + value`, or `x + y`. See [Arithmetic](arithmetic.md)."""

    op: Literal["add"] = "add"

    operator = "+"
    examples = ("--value 0.5 --rank 1", "--shape n,197,768 --shape 197,768")
