"""The origin and expected value of chosen output elements, whatever the size of the tensors."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from clgen.reference.arrays import Array
from clgen.reference.computing import Computing, Taken
from clgen.reference.conversions import Conversion
from clgen.reference.exactness import Bound
from clgen.reference.graph import Graph, SpecLike, Step, Values
from clgen.reference.points import Points
from clgen.spec import SpecError
from clgen.spec.numpy_types import numpy_dtype


class Origin(NamedTuple):
    """An input's number and coordinates in it; or -1 and no coordinates, for a fill value."""

    input: int
    coordinates: tuple[int, ...]


Read: TypeAlias = Callable[[int, Array], Array]


def trace(
    spec: SpecLike, values: Values, output: int, indices: npt.ArrayLike, read: Read | None = None
) -> list[Origin]:
    """Where the elements of an output come from. Each row of `indices` names one.

    A spec with tensors of indices needs `read`, as `sample` has it.
    """
    graph = Graph(spec, values)
    walk = _Walk(graph, graph.outputs[output], indices, read)
    origins = [Origin(-1, ())] * walk.count
    for number, group in walk.reads:
        for row, coordinates in zip(group.rows, group.coordinates.T.tolist(), strict=True):
            origins[row] = Origin(number, tuple(coordinates))
    return origins


def sample(
    spec: SpecLike, values: Values, output: int, indices: npt.ArrayLike, read: Read
) -> tuple[Array, Bound | None]:
    """The expected values of those elements, and their bounds if any of them is converted.

    `read(number, coordinates)` gives the elements of an input, one for each row of coordinates.
    """
    graph = Graph(spec, values)
    walk = _Walk(graph, graph.outputs[output], indices, read)
    value, low, high = walk.values()
    return value, Bound(low, high) if walk.changes else None


class _Group(NamedTuple):
    """Elements of one tensor: their rows in `indices`, and one row of coordinates per axis."""

    rows: Array
    coordinates: Array

    def moved(self, at: Points) -> "_Group":
        coordinates = np.empty((len(at), len(self.rows)), np.int64)
        for axis, index in enumerate(at):
            coordinates[axis] = index
        return _Group(self.rows, coordinates)

    def where(self, chosen: Array) -> "_Group":
        return self if chosen.all() else _Group(self.rows[chosen], self.coordinates[:, chosen])


class _Walk:
    """Follows elements back through the ops, and notes what each one meets on the way."""

    def __init__(
        self, graph: Graph, tensor: int, indices: npt.ArrayLike, read: Read | None
    ) -> None:
        self.graph, self._tensor, self._read = graph, tensor, read
        self.fills: list[tuple[Array, Array]] = []
        self.changes: list[tuple[Array, str, Callable[[Array], Array]]] = []
        self._waiting: defaultdict[int, list[_Group]] = defaultdict(list)

        shape = graph.types[tensor].shape
        points = np.asarray(indices, np.int64)
        if points.shape[1:] != (len(shape),) or not _inside(points.T, shape).all():
            raise SpecError(f"indices must be rows of coordinates in shape {list(shape)}")
        self.count = len(points)
        if self.count:
            self._waiting[tensor].append(_Group(np.arange(self.count), points.T.copy()))

        for step in reversed(graph.steps):
            for position, result in enumerate(step.results):
                if result in self._waiting:
                    self._step_back(step, position, self._take(result))
        self.reads = [(number, self._take(number)) for number in sorted(self._waiting)]

    def values(self) -> Array:
        """Three rows: the elements' values, and the least and greatest that are right."""
        assert self._read is not None
        types = self.graph.types
        # Each element has one dtype at a time.
        state = {x.dtype: np.zeros((3, self.count), numpy_dtype(x.dtype)) for x in types}
        for number, group in self.reads:
            state[types[number].dtype][:, group.rows] = self._read(number, group.coordinates.T)
        for rows, fill in self.fills:
            state[fill.dtype.name][:, rows] = fill
        for rows, dtype, change in reversed(self.changes):
            changed = change(state[dtype].take(rows, axis=1))
            state[changed.dtype.name][:, rows] = changed
        return state[types[self._tensor].dtype]

    def _fetch(self, tensor: int, at: Points, count: int) -> Array:
        """The `values` of another tensor's elements."""
        group = _Group(np.arange(count), np.empty(0)).moved(at)
        return _Walk(self.graph, tensor, group.coordinates.T, self._read).values()

    def _compute(self, step: Step, at: Points, first: Array) -> Array:
        definition, arguments = step.definition, [first]
        assert isinstance(definition, Computing)
        for other in definition.others(at):
            if isinstance(other, Taken):
                other = self._fetch(step.operands[other.operand], other.at, first.shape[1])
            arguments.append(np.broadcast_to(other, first.shape))
        with np.errstate(all="ignore"):
            bound = definition.formula_bound(*(Bound(*x[1:]) for x in arguments))
            return np.stack([definition.formula(*(x[0] for x in arguments)), *bound])

    def _take(self, tensor: int) -> _Group:
        groups = self._waiting.pop(tensor)
        if len(groups) == 1:
            return groups[0]
        return _Group(*(np.concatenate(arrays, axis=-1) for arrays in zip(*groups, strict=True)))

    def _step_back(self, step: Step, position: int, group: _Group) -> None:
        definition = step.definition

        def look(operand: int, at: Points) -> Array:
            count = max((np.size(coordinate) for coordinate in at), default=1)
            return np.asarray(self._fetch(step.operands[operand], at, count)[0])

        if isinstance(definition, Computing):
            compute = partial(self._compute, step, list(group.coordinates))
            self.changes.append((group.rows, definition.operands[0].dtype, compute))
        which, at = definition.locate(list(group.coordinates), position, look)
        moved = None if isinstance(at, dict) else group.moved(at)
        which = np.broadcast_to(which, group.rows.shape)
        for choice in np.flatnonzero(np.bincount(which)).tolist():
            operand = definition.operands[choice]
            chosen = (moved or group.moved(at[choice])).where(which == choice)
            inside = _inside(chosen.coordinates, operand.shape)
            if not inside.all():
                self.fills.append((chosen.rows[~inside], definition.fill))
            if inside.any():
                chosen = chosen.where(inside)
                if conversion := definition.conversion(operand):
                    self.changes.append((chosen.rows, operand.dtype, partial(_convert, conversion)))
                self._waiting[step.operands[choice]].append(chosen)


def _convert(conversion: Conversion, x: Array) -> Array:
    return np.stack([conversion.values(x[0]), *conversion.bound(Bound(*x[1:]))])


def _inside(coordinates: Array, shape: tuple[int, ...]) -> Array:
    extents = np.array(shape, np.int64)[:, None]
    return np.asarray(((coordinates >= 0) & (coordinates < extents)).all(axis=0))
