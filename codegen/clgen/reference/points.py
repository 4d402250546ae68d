"""Many points at once, as one array of coordinates for each axis."""

from collections.abc import Sequence
from typing import Any, TypeAlias

# An entry is an array, or one number that holds for all points.
Points: TypeAlias = list[Any]


def number(at: Sequence[Any], extents: Sequence[int]) -> Any:
    """The row-major position of coordinates."""
    position = 0
    for digit, extent in zip(at, extents, strict=True):
        position = position * extent + digit
    return position


def digits(position: Any, extents: Sequence[int]) -> Points:
    """The coordinates of a row-major position."""
    found = []
    for extent in reversed(extents):
        position, digit = divmod(position, extent)
        found.append(digit)
    return found[::-1]
