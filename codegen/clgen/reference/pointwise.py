"""The origin and expected value of chosen output elements, whatever the size of the tensors."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from clgen.reference.arrays import Array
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


def trace(spec: SpecLike, values: Values, output: int, indices: npt.ArrayLike) -> list[Origin]:
    """Where the elements of an output come from. Each row of `indices` names one."""
    walk = _Walk(Graph(spec, values), output, indices)
    origins = [Origin(-1, ())] * walk.count
    for number, group in walk.reads:
        for row, coordinates in zip(group.rows, group.coordinates.T.tolist(), strict=True):
            origins[row] = Origin(number, tuple(coordinates))
    return origins


def sample(
    spec: SpecLike,
    values: Values,
    output: int,
    indices: npt.ArrayLike,
    read: Callable[[int, Array], Array],
) -> tuple[Array, Bound | None]:
    """The expected values of those elements, and their bounds if any of them is converted.

    `read(number, coordinates)` gives the elements of an input, one for each row of coordinates.
    """
    graph = Graph(spec, values)
    walk = _Walk(graph, output, indices)
    # Each element has one dtype at a time. For each dtype: the values, the lows and the highs.
    dtypes = {tensor.dtype for tensor in graph.types}
    state = {name: np.zeros((3, walk.count), numpy_dtype(name)) for name in dtypes}
    for number, group in walk.reads:
        state[graph.types[number].dtype][:, group.rows] = read(number, group.coordinates.T)
    for rows, fill in walk.fills:
        state[fill.dtype.name][:, rows] = fill
    for rows, source_dtype, conversion in reversed(walk.conversions):
        value, low, high = state[source_dtype].take(rows, axis=1)
        converted = conversion.values(value), *conversion.bound(Bound(low, high))
        state[conversion.dtype][:, rows] = converted
    value, low, high = state[graph.types[graph.outputs[output]].dtype]
    return value, Bound(low, high) if walk.conversions else None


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

    def __init__(self, graph: Graph, output: int, indices: npt.ArrayLike) -> None:
        self.graph = graph
        self.fills: list[tuple[Array, Array]] = []
        self.conversions: list[tuple[Array, str, Conversion]] = []
        self._waiting: defaultdict[int, list[_Group]] = defaultdict(list)

        tensor = graph.outputs[output]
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

    def _take(self, tensor: int) -> _Group:
        groups = self._waiting.pop(tensor)
        if len(groups) == 1:
            return groups[0]
        return _Group(*(np.concatenate(arrays, axis=-1) for arrays in zip(*groups, strict=True)))

    def _step_back(self, step: Step, position: int, group: _Group) -> None:
        definition = step.definition
        which, at = definition.origins(list(group.coordinates), position)
        group = group.moved(at)
        which = np.broadcast_to(which, group.rows.shape)
        for choice in np.flatnonzero(np.bincount(which)).tolist():
            operand, chosen = definition.operands[choice], group.where(which == choice)
            inside = _inside(chosen.coordinates, operand.shape)
            if not inside.all():
                self.fills.append((chosen.rows[~inside], definition.fill))
            if inside.any():
                chosen = chosen.where(inside)
                if conversion := definition.conversion(operand):
                    self.conversions.append((chosen.rows, operand.dtype, conversion))
                self._waiting[step.operands[choice]].append(chosen)


def _inside(coordinates: Array, shape: tuple[int, ...]) -> Array:
    extents = np.array(shape, np.int64)[:, None]
    return np.asarray(((coordinates >= 0) & (coordinates < extents)).all(axis=0))
