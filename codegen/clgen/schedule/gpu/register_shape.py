"""The box that a work-item holds in registers, and the patch of boxes that neighbours cover."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from clgen.expr import Int, Var, stride, substitute
from clgen.ir import Move, apparent_stride
from clgen.schedule.vectors import MAX_LANES, halvings, is_multiple, widest_element

Box = dict[Var, int]

VECTOR_BYTES = 16
# Twenty registers. A Mali core holds half as many work-items if each has more than 32.
_BOX_BYTES = 80
_WARP = 16
_MANY = 32


class Side(NamedTuple):
    """The input or the output of a move."""

    address: Int
    axes: list[Var]
    """Fastest first."""
    width: int

    def runs(self) -> Iterator[tuple[Var, int]]:
        """The leading axes with their steps, for as long as they leave no wide gaps."""
        covered = 1
        for axis in self.axes:
            step = stride(self.address, axis)
            if not isinstance(step, int) or not 0 < abs(step) <= 2 * covered:
                return
            yield axis, abs(step)
            if not isinstance(axis.extent, int):
                return
            covered = abs(step) * axis.extent

    def box(self, lanes: int) -> Box:
        """The least box whose runs on this side are whole vectors of `lanes`."""
        box: Box = {}
        for axis, step in self.runs():
            size, extent = lanes // math.gcd(lanes, step), axis.extent
            if not isinstance(extent, int) or extent == size or extent >= 2 * size:
                return {**box, axis: size}
            box[axis] = extent
        return box

    def patch(self, box: Box, line: int) -> Box:
        """How many boxes make a run of a line, or of half a line where rows are so aligned."""
        half = self._patch(box, line // 2)
        starts = substitute(self.address, dict.fromkeys(half, 0)) * self.width
        return half if is_multiple(starts, line // 2) == 1 else self._patch(box, line)

    def _patch(self, box: Box, wanted: int) -> Box:
        patch = {}
        for axis, step in self.runs():
            size = box.get(axis, 1)
            patch[axis] = _power_above(-(-wanted // (size * step * self.width)))
            if not isinstance(axis.extent, int) or axis.extent >= patch[axis] * size:
                break
            patch[axis] = _power_above(-(-axis.extent // size))
        return patch


def sides(move: Move) -> tuple[Side, Side]:
    load = move.loads[0]
    steps = {axis: apparent_stride(move, load.address, axis) for axis in move.axes[::-1]}
    reads = sorted((axis for axis in steps if steps[axis]), key=steps.__getitem__)
    written = Side(move.address, list(move.axes[::-1]), move.target.width)
    return Side(load.address, reads, load.buffer.width), written


def choose_box(move: Move, most_lanes: int = MAX_LANES) -> Box:
    """The box with the widest vectors on both sides that leaves the registers room."""
    read, written = sides(move)
    limits = (read.width, widest_element(move))
    choices = product(*(halvings(min(VECTOR_BYTES // width, most_lanes)) for width in limits))
    for lanes in sorted(choices, key=lambda pair: (-min(pair), -sum(pair))):
        box = _union(read.box(lanes[0]), written.box(lanes[1]))
        if math.prod(box.values()) * read.width <= _BOX_BYTES:
            break
    return box


def choose_patch(move: Move, box: Box, line: int) -> tuple[Box, Box]:
    """Along each axis: how many neighbouring work-items, and how many boxes for each of them."""
    if not move.loads:
        return {}, {}
    read, written = sides(move)
    items = _union(written.patch(box, line), read.patch(box, line))
    turns = dict.fromkeys(items, 1)
    while math.prod(items.values()) > _WARP:
        axis = max(items, key=items.__getitem__)
        items[axis] //= 2
        turns[axis] *= 2
    for axis, width in items.items():
        if isinstance(axis.extent, int):
            # A sliver at the end of a row would use little of its lines, so the others take it in.
            count = -(-axis.extent // box.get(axis, 1))
            patches, left = divmod(count, width * turns[axis])
            if 0 < patches < _MANY and left > 0:
                turns[axis] = -(-count // (patches * width))
    return items, turns


def _union(a: Box, b: Box) -> Box:
    sizes = {axis: max(a.get(axis, 1), b.get(axis, 1)) for axis in (*a, *b)}
    return {axis: size for axis, size in sizes.items() if size > 1}


def _power_above(x: int) -> int:
    return 1 << (x - 1).bit_length()
