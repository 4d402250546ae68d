"""The choices that make up one local tile, and the ways to see a move as rows of a matrix."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Literal, get_args

from clgen.expr import Int, Var, product, stride
from clgen.ir import Move, apparent_stride, dtype_of, flatten, split_epilogue, typical
from clgen.spec.dtypes import DTYPES

Side = Literal["read", "write"]
Order = Literal["turns", "read", "write"]
ORDERS: tuple[Order, ...] = get_args(Order)
Extents = Mapping[Var, Int]

# A small call is hardly slower with a large tensor's tile, but a large one with a small tile is.
_ASSUMED_BYTES = 16 << 20


def input_order(move: Move) -> list[Var]:
    """The axes by how closely the input holds their elements; repeated ones come last."""

    def distance(axis: Var) -> tuple[bool, int]:
        step = min((apparent_stride(move, load.address, axis) for load in move.loads), default=0)
        return step == 0, step

    fastest_first = move.axes[::-1]  # Among equals, the sort keeps the output's order.
    return sorted(fastest_first, key=distance)


@dataclass(frozen=True)
class Subject:
    """A move, widened to units of `lanes` elements, with its axes in the input's order."""

    move: Move
    lanes: int
    reads: tuple[Var, ...]

    @classmethod
    def of(cls, move: Move, lanes: int) -> "Subject":
        return cls(move, lanes, tuple(input_order(move)))

    @property
    def writes(self) -> tuple[Var, ...]:
        return self.move.axes[::-1]

    @property
    def unit_bytes(self) -> int:
        """The size of a unit in the tile, where it is held before the epilogue."""
        return self.lanes * DTYPES[dtype_of(split_epilogue(self.move.value)[0])].size

    @cached_property
    def likely_extents(self) -> dict[Var, int]:
        """The extents to choose a tile for. A run-time slowest one is taken to be large."""
        extents = {axis: max(typical(axis.extent), 1) for axis in self.move.axes}
        size = math.prod(extents.values()) * self.unit_bytes
        for axis in self.move.axes[:1]:
            if not isinstance(axis.extent, int):
                extents[axis] *= -(-_ASSUMED_BYTES // size)
        return extents

    @property
    def keeps_inner(self) -> bool:
        return self.reads[:1] == self.writes[:1]

    @property
    def can_transpose(self) -> bool:
        """Whether the two sides differ in their fastest axis or in the one after it."""
        return self.reads[:2] != self.writes[:2]

    def walk(self, order: Order, cut: Container[Var]) -> list[Var]:
        """The axes that are `cut` into tiles, fastest first, as the work-groups go along them."""
        reads, writes = ([a for a in axes if a in cut] for axes in (self.reads, self.writes))
        if order == "turns":
            return list(dict.fromkeys(chain(*zip(writes, reads, strict=True))))
        return reads if order == "read" else writes

    def flattened(self, *turns: Side) -> "Subject":
        """Join the axes that are contiguous in the input into one, and likewise for the output.

        Tiles can then have round extents whatever the shape. An axis that both sides have as their
        fastest stays apart. In each of the `turns`, one side takes all the axes that it can. With
        none, the sides take one each in turn, and stop at the first axis that both want next.
        """
        move, skip = self.move, int(self.keeps_inner)
        reads, writes = self.reads[skip:], self.writes[skip:]
        if len(move.loads) != 1 or not move.is_linear or not reads or reads[0] == writes[0]:
            return self
        across, along = [reads[0]], [writes[0]]
        grow = {
            "read": partial(self._grow, across, reads, move.loads[0].address, along),
            "write": partial(self._grow, along, writes, move.address, across),
        }
        for side in turns:
            while grow[side]():
                pass
        while not turns and reads[len(across) :][:1] != writes[len(along) :][:1]:
            if not grow["write"]() | grow["read"]():
                break
        for group in (across, along):
            move = flatten(move, group[::-1])
        by_name = {axis.name: axis for axis in move.axes}
        return Subject(
            move, self.lanes, tuple(by_name[a.name] for a in self.reads if a.name in by_name)
        )

    def _grow(self, group: list[Var], order: Sequence[Var], address: Int, rival: list[Var]) -> bool:
        if len(group) == len(order) or (axis := order[len(group)]) in rival:
            return False
        if any(stride(test, a) != 0 for test in self.move.conditions for a in (*group, axis)):
            return False
        step = stride(address, group[0])
        if step is None or stride(address, axis) != step * product(a.extent for a in group):
            return False
        group.append(axis)
        return True


@dataclass(frozen=True)
class TileForm:
    tile: Extents
    work_group: int
    load_bytes: int
    store_bytes: int
    overlap: bool = True
    """Whether tiles may read into the next, so that no sector of the output is shared by two."""
    order: Order = "turns"
    """Whose order the work-groups follow from tile to tile, or whether the sides take turns."""
    capacity: int = 0
    """With run-time extents: the most units that the tile holds."""
    skewed: bool = True
    """With run-time extents: whether to skew the tile against bank conflicts."""
    aligned_reads: bool = False
    aligned_writes: bool = False
    """Whether to assume aligned vectors, and leave it to the host to check."""
