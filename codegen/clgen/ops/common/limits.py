"""The limits on a tensor's shape."""

import math
from collections.abc import Sequence

from clgen.expr import Expr, Int, le, product
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import show
from clgen.spec.limits import MAX_ELEMENTS, MAX_RANK

# A formula is written out in full in manifests and headers, and each op can double its length.
MAX_FORMULA_SIZE = 10_000
MAX_FORMULA_DEPTH = 40


def check_shape(context: Context, shape: Sequence[Int], subject: str) -> None:
    """Refuse a shape that is past a limit, now or before each launch."""
    if len(shape) > MAX_RANK:
        raise context.error(f"{subject} has rank {len(shape)}, past the limit of {MAX_RANK}")
    for axis, extent in enumerate(shape):
        if isinstance(extent, Expr) and (
            extent.size > MAX_FORMULA_SIZE or extent.depth > MAX_FORMULA_DEPTH
        ):
            raise context.error(
                f"axis {axis} of {subject} cannot be derived, as its formula grows too long;"
                " fix that extent, or cut the spec in two"
            )
    # An empty tensor's other extents count too, since they make up its strides.
    fixed = math.prod(extent for extent in shape if isinstance(extent, int) and extent)
    problem = f"{subject} {show(shape)} must keep within the limit of 2^48 elements"
    context.require(fixed <= MAX_ELEMENTS and le(product(shape), MAX_ELEMENTS), problem)
