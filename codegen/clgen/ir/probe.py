"""Estimates of how an address behaves, for choosing among forms that are all correct."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from clgen.expr import Int, Symbol, Var, evaluate, stride, walk

from .moves import Move

_TYPICAL_SIZE = 16


def typical(x: Int, coordinates: Mapping[str, int] | None = None) -> int:
    """The value of `x` if every run-time size were modest, and unnamed coordinates 0."""
    if isinstance(x, int):
        return x
    sizes = {node.name: _TYPICAL_SIZE for node in walk([x]) if isinstance(node, Symbol)}
    return evaluate(x, defaultdict(int, {**sizes, **(coordinates or {})}), bits=1024)


def apparent_stride(move: Move, address: Int, axis: Var) -> int:
    """How far `address` usually moves per step along `axis`."""
    step = stride(address, axis)
    if step is not None:
        return abs(typical(step))
    middle = {other.name: typical(other.extent) // 3 for other in move.axes}
    points = range(min(max(typical(axis.extent), 2), 8))
    start = min(middle[axis.name], max(typical(axis.extent) - len(points), 0))
    seen = [typical(address, {**middle, axis.name: start + k}) for k in points]
    steps = sorted(abs(b - a) for a, b in pairwise(seen))
    return steps[(len(steps) - 1) // 2]
