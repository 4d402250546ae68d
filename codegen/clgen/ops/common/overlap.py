"""Whether a strided view holds one element twice."""

from collections.abc import Sequence
from itertools import permutations

from clgen.expr import Int, all_of, any_of, floor_mod, ge, gt, le, lt, maximum, ne, product, total

# The exact question is NP-hard. Past this many steps of search, an overlap counts as unproven.
MAX_WORK = 10_000
# Hosts check before each launch, so only this many innermost axes are compared pair by pair.
MAX_PAIRED_AXES = 6


def proven_overlap(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether two coordinates of a view are known to give the same element."""
    # An op's help imports this module, and should not wait for numpy.
    import numpy as np
    from numpy.lib.stride_tricks import as_strided

    if 0 in shape:
        return False
    # Only the addresses of this array are compared; its elements are never read.
    view = as_strided(np.zeros(1, np.uint8), shape, strides, writeable=False)
    for _ in shape:
        try:
            if np.shares_memory(view[:1], view[1:], max_work=MAX_WORK):  # type: ignore[arg-type]
                return True
        except np.exceptions.TooHardError:
            pass
        view = view[0, ...]
    return False


def no_plain_overlap(shape: Sequence[Int], strides: Sequence[Int]) -> Int:
    """A condition for the host to check, which fails only if the view overlaps itself.

    It catches a stride of 0, an axis that steps onto another, and more elements than room.
    """
    axes = [(n, maximum(s, -s)) for n, s in zip(shape, strides, strict=True) if n != 1]
    moving = [any_of(le(extent, 1), gt(step, 0)) for extent, step in axes]
    apart = [
        any_of(
            le(extent, 1), lt(step, inner), ge(step, inner * count), ne(floor_mod(step, inner), 0)
        )
        for (extent, step), (count, inner) in permutations(axes[-MAX_PAIRED_AXES:], 2)
    ]
    room = 1 + total((extent - 1) * step for extent, step in axes)
    elements = product(shape)
    return any_of(le(elements, 1), all_of(*moving, *apart, le(elements, room)))
