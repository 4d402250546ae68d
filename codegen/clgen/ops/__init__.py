"""Each op's shape rule, and its lowering onto the index form."""

from clgen.ops.lowering import lower

__all__ = ["lower"]
