"""Which blocks each work-item serves, so that neighbours share what an image's cache fetches."""

from collections.abc import Sequence
from dataclasses import dataclass

from clgen.expr import (
    ANY_INDEX,
    Int,
    Substitution,
    Var,
    all_of,
    ceil_div,
    ge,
    lt,
    named,
    select,
    variable,
    variables,
)
from clgen.ir import Load, Move, apparent_stride
from clgen.ir.values import loads
from clgen.schedule.parts import Digits, Let
from clgen.schedule.vectors import halvings
from clgen.spec.storages import TEXEL

from .block import Block, Held

# This many neighbouring work-items write a patch of a 2D image that has so many rows.
_PATCH, _PATCH_ROWS = 32, 8
# An axis is near enough where it stands if the faster ones have fewer points than this.
_NEAR_IN_2D, _NEAR_IN_1D = 16, 128
_NEAR_TEXELS = 2


@dataclass(frozen=True)
class Order:
    """`item` has these digits: its place in a patch, the axes that share reads, and the patch.

    At each `step` it moves a patch further along the target's rows.
    """

    groups: Int
    item: Let
    digits: Digits
    step: Int
    place: tuple[Let, ...]
    inside: Int
    across: Digits
    down: Digits
    axes: tuple[Let, ...]


def order_of(move: Move, block: Block, steps: int, size: int) -> Order:
    is_2d = len(move.target.image or ()) > 1
    in_x = variables(move.target.texel(block.stores[0].address)[1]) if is_2d else block.axes
    shared: list[Int] = []
    lets: list[Let] = []

    def staying(axes: Sequence[Var]) -> list[Int]:
        """The digits of one coordinate, fastest first, less those that go to `shared`."""
        digits: list[Int] = []
        inner: Int = 1
        for axis in reversed(axes):
            # Known not to be negative, an extent divides by a multiplication.
            extent = named(f"{axis.name}_extent", axis.extent, 0)
            is_far = ge(inner, _NEAR_IN_2D if is_2d else _NEAR_IN_1D)
            leaves = is_far if is_far != 0 and _shares_reads(move, block, axis) else 0
            if isinstance(leaves, int):
                (shared if leaves else digits).append(Var(axis.name, extent))
                inner *= 1 if leaves else extent
                continue
            gone, left = select(leaves, extent, 1), select(leaves, 1, extent)
            shared.append(Var(f"{axis.name}_near", named("near", gone, 0)))
            digits.append(Var(f"{axis.name}_far", named("far", left, 0)))
            lets.append(Let(axis, shared[-1] + digits[-1]))
            inner *= left
        return digits

    x, y, patch, step = _any("x"), _any("y"), _any("patch"), variable("step", steps)
    across = Digits.of(x, staying([axis for axis in block.axes if axis in in_x]))
    down = Digits.of(y, staying([axis for axis in block.axes if axis not in in_x]))
    width, height = named("width", across.count, 0), named("height", down.count, 0)
    rows = next(halvings(min(height, _PATCH_ROWS) if isinstance(height, int) else _PATCH_ROWS))
    columns = _PATCH // rows
    column, row = variable("column", columns), variable("row", rows)
    along = (patch * steps + step) * columns + column
    if height == 1:
        length, place, inside = width, [Let(x, along)], lt(x, width)
    else:
        # Pairs of texels stay together, since caches hold them in squares.
        pitch, position = named("pitch", (width + 1) // 2 * 2, 0), _any("position")
        length = pitch * ceil_div(height, rows)
        strip = position // pitch
        place = [Let(position, along), Let(x, position % pitch), Let(y, strip * rows + row)]
        inside = all_of(1 if pitch == width else lt(x, width), lt(y, height))
    patches = Var(patch.name, named("patches", ceil_div(length, steps * columns), 0))
    digits = Digits.of(_any("item"), [column, row, *shared, patches])
    item = Let(_any("item"), _any("group") * size + Var("lid", size))
    groups = ceil_div(digits.count, size)
    return Order(groups, item, digits, step, tuple(place), inside, across, down, tuple(lets))


def _any(name: str) -> Var:
    return Var(name, ANY_INDEX)


def _shares_reads(move: Move, block: Block, axis: Var) -> bool:
    """Whether a step along the axis reads the same texels, or their neighbours."""
    picks = (load for store in block.stores for x in store.values for load in loads(x))
    if any(isinstance(x.buffer, Held) and axis in variables(x.address) for x in picks):
        return True
    sources = {read.load for read in block.reads}
    ahead = Substitution({axis: axis + 1})
    box = Move(block.axes, move.target, 0, move.value)
    for load in sources:
        if Load(load.buffer, ahead(load.address)) in sources:
            return True
        if not load.buffer.image:
            distance = apparent_stride(box, load.address, axis) // TEXEL
        else:
            _, *texel = load.buffer.texel(load.address)
            distance = sum(apparent_stride(box, coordinate, axis) for coordinate in texel)
        if distance <= _NEAR_TEXELS:
            return True
    return False
