"""Merges neighbours in a directed acyclic graph for as long as no cycle arises.

A merge makes a cycle when a second path joins the two vertices. The graph keeps its vertices in
topological order, so only those between the two need searching. It searches from both ends in
step and stops as soon as either is done, which keeps long skip connections cheap.
"""

from collections.abc import Iterator
from itertools import count

# Compared as tuples. Each ends in 0, and a longer one fits in just before or after it.
Place = tuple[float, ...]
Neighbours = list[dict[int, None]]


class Contraction:
    """A graph on the vertices 0, 1, ..., in which every edge leads to a larger number."""

    def __init__(self) -> None:
        self._before: Neighbours = []
        self._after: Neighbours = []
        self._places: list[Place] = []
        self._parents: list[int] = []
        self._moves = count(1)

    def add(self, predecessors: list[int]) -> int:
        vertex = len(self._places)
        self._before.append(dict.fromkeys(predecessors))
        self._after.append({})
        self._places.append((vertex, 0))
        self._parents.append(vertex)
        for predecessor in predecessors:
            self._after[predecessor][vertex] = None
        return vertex

    def group(self, vertex: int) -> int:
        """The vertex that stands for all those merged with this one."""
        while self._parents[vertex] != vertex:
            self._parents[vertex] = vertex_above = self._parents[self._parents[vertex]]
            vertex = vertex_above
        return vertex

    def merge_along(self, edges: list[tuple[int, int]]) -> None:
        """Merge the ends of as many of the edges as possible, once all vertices are added."""
        pending = sorted(edges, key=lambda edge: (edge[1], -edge[0]))
        while True:
            blocked = [edge for edge in pending if not self._merge(*map(self.group, edge))]
            if len(blocked) == len(pending):
                return
            pending = blocked

    def _merge(self, first: int, second: int) -> bool:
        if first == second:
            return True
        reached: dict[int, None] = {}
        reaching: dict[int, None] = {}
        forward = self._search(first, second, True, reached, reaching)
        backward = self._search(second, first, False, reaching, reached)
        while True:
            met = next(forward, None)
            if met is None:
                self._join(first, second, self._move_beside(second, reached, side=1))
                return True
            met_backward = next(backward, None)
            if met or met_backward:
                return False
            if met_backward is None:
                self._join(first, second, self._move_beside(first, reaching, side=-1))
                return True

    def _search(
        self, start: int, goal: int, forward: bool, seen: dict[int, None], theirs: dict[int, None]
    ) -> Iterator[bool]:
        """Follow one edge per step, and say whether it shows a second path to the goal."""
        neighbours = self._after if forward else self._before
        limit = self._places[goal]
        queue = [start]
        for vertex in queue:
            for other in neighbours[vertex]:
                is_new = other not in seen and other != goal
                if is_new and (self._places[other] < limit) == forward:
                    seen[other] = None
                    queue.append(other)
                    yield other in theirs or goal in neighbours[other]
                else:
                    yield False

    def _move_beside(self, anchor: int, vertices: dict[int, None], side: int) -> Place:
        """Put the vertices, in their order, right after or before the anchor. Gives its place."""
        place = self._places[anchor]
        distance = side / next(self._moves)
        for position, vertex in enumerate(sorted(vertices, key=self._places.__getitem__)):
            self._places[vertex] = (*place[:-1], distance, position, 0)
        return place

    def _join(self, first: int, second: int, place: Place) -> None:
        del self._after[first][second], self._before[second][first]
        gone, kept = sorted(
            (first, second), key=lambda vertex: len(self._before[vertex]) + len(self._after[vertex])
        )
        for outward, inward in ((self._after, self._before), (self._before, self._after)):
            for other in outward[gone]:
                del inward[other][gone]
                inward[other][kept] = outward[kept][other] = None
        self._parents[gone] = kept
        self._places[kept] = place
