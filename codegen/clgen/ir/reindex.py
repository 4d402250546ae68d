"""Index functions that take some working out: reshapes, and concatenations that are views."""

from collections.abc import Sequence

from clgen.expr import Int, dot, exact_div

from .buffers import dense_strides
from .nodes import Node


def unflatten(flat: Int, shape: Sequence[Int]) -> list[Int]:
    """The coordinates of element number `flat`. The slowest one is not wrapped."""
    index: list[Int] = []
    outermost = True
    for extent, step in zip(shape, dense_strides(shape), strict=True):
        index.append(0 if extent == 1 else flat // step if outermost else flat // step % extent)
        outermost = outermost and extent == 1
    return index


def reshaped(point: Sequence[Int], shape: Sequence[Int], old: Sequence[Int]) -> list[Int]:
    """The coordinates in `old` of `point` in `shape`, worked out group of axes by group."""
    index: list[Int] = []
    new_start = old_start = new_end = old_end = 0
    new_size: Int = 1
    old_size: Int = 1
    while old_start < len(old):
        last = new_end == len(shape) and old_end == len(old)
        if last or (new_size == old_size and old_start < old_end < len(old)):
            flat = dot(point[new_start:new_end], dense_strides(shape[new_start:new_end]))
            index += unflatten(flat, old[old_start:old_end])
            new_start, old_start, new_size, old_size = new_end, old_end, 1, 1
        elif old_end == len(old) or (new_end < len(shape) and _is_short(new_size, old_size)):
            new_size, new_end = new_size * shape[new_end], new_end + 1
        else:
            old_size, old_end = old_size * old[old_end], old_end + 1
    return index


def _is_short(size: Int, other: Int) -> bool:
    if isinstance(size, int) and isinstance(other, int):
        return size < other
    return size != other and exact_div(other, size) is not None


def regular_steps(parts: Sequence[Node]) -> list[tuple[int, list[Int]]] | None:
    """If the parts are evenly spaced views of one tensor: a count and a step for each digit.

    The part's number is read as digits, fastest first, and each digit shifts the index by its step.
    """
    first = parts[0]
    alike = (first.shape, first.base, first.steps)
    if any((part.shape, part.base, part.steps) != alike for part in parts):
        return None
    if any(sides for _, sides in first.steps):
        return None
    shifts = [[a - b for a, b in zip(part.index, first.index, strict=True)] for part in parts]
    if not all(isinstance(x, int) for shift in shifts for x in shift):
        return None
    digits = []
    while len(shifts) > 1:
        step = shifts[1]
        off_line = (k for k, shift in enumerate(shifts) if shift != [k * x for x in step])
        count = next(off_line, len(shifts))
        expected = [
            [x + k * y for x, y in zip(start, step, strict=True)]
            for start in shifts[::count]
            for k in range(count)
        ]
        if shifts != expected:
            return None
        digits.append((count, step))
        shifts = shifts[::count]
    return digits
