"""What the replayed tile's template lays out."""

from dataclasses import dataclass

from clgen.expr import Int, Var
from clgen.ir import Buffer, Epilogue, Fill
from clgen.schedule.parts import Digits, Let

from .room import Room


@dataclass(frozen=True)
class Row:
    """The row of the tile that a work-item serves. Positions count the output's elements."""

    lets: tuple[Let, ...]
    digits: Digits
    coordinates: tuple[Let, ...]
    inside: Int
    start: Int
    stop: Int
    address: Int
    in_fence: Int
    fence: Int
    block_start: Int
    span: Int
    last_span: Int


@dataclass(frozen=True)
class Source:
    buffer: Buffer
    end: Int
    """Of its origins."""
    delta: Int
    """What turns an origin into an address, at the current `repeat`."""


@dataclass(frozen=True)
class Replay:
    room: Room
    stages: int
    sector: int
    corner: Digits
    row: Row
    axes: tuple[Var, ...]
    """Fastest first."""
    first_digits: Digits
    """A vector's first coordinates, from which the `axes` count up."""
    origin: Int
    fills: tuple[Fill, ...]
    sources: tuple[Source, ...]
    repeats: Int
    step: Int
    moved: tuple[Let, ...]
    is_blank: Int
    """Whether the current `repeat` lies in the border, where all is fill."""
    epilogue: Epilogue
