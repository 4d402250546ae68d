"""What the local tile's template lays out."""

from dataclasses import dataclass

from clgen.expr import Int, Var
from clgen.ir import Epilogue, Value
from clgen.schedule.parts import Digits, Let

from .banks import Layout
from .grid import Sweep


@dataclass(frozen=True)
class Shift:
    """How to read a vector that may start anywhere, without leaving the buffer."""

    masked_address: Int
    last_vector: Int
    is_at_end: Int
    reaches_end: Int
    """Whether any of the work-item's vectors does, given their `furthest` address."""
    span: Int
    in_tile: Int
    """Whether the slot has a place in the tile, be it past the end of the tensor."""


@dataclass(frozen=True)
class Reading:
    sweep: Sweep
    count: int
    """Units per access."""
    value: Value
    shift: Shift | None
    place: Int


@dataclass(frozen=True)
class Writing:
    sweep: Sweep
    count: int
    loops: tuple[Var, ...]
    lane: Int
    place: Int
    address: Int
    epilogue: Epilogue
    when: Int = 1
    """Whether this tile needs these stores at all."""


@dataclass(frozen=True)
class LocalTile:
    """Places in the tile count units of `lanes` elements; addresses count elements."""

    origin: Digits
    lets: tuple[Let, ...]
    lanes: int
    dtype: str
    unit_bytes: int
    layout: Layout
    reading: Reading
    writing: Writing
    edges: tuple[Writing, ...]
    """Single units at the ends of rows, where no aligned vector fits."""
