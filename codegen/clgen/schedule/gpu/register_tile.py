"""The register tile family on a GPU: each work-item transposes one small tile."""

from dataclasses import dataclass

from clgen.expr import Int, Var, all_of, ceil_div, exact_div, le, lt, stride, substitute, variable
from clgen.ir import Epilogue, Load, Move, Value, split_epilogue
from clgen.schedule.parts import Digits, Let, Part
from clgen.schedule.targets import Target
from clgen.spec import Schedule, SpecError

_EDGE = 4
_VECTOR_SIZES = (2, 4, 8, 16)
_MAX_TILE_BYTES = 1024


@dataclass(frozen=True)
class SmallTile:
    """`row.extent` vectors of `column.extent` elements in, and the other way round out.

    A tile that is not whole, or has no `load` to read by vectors, moves element by element.
    """

    item: Let
    in_range: Int
    digits: Digits
    row: Var
    column: Var
    is_whole: Int
    load: Load | None
    epilogue: Epilogue
    column_address: Int
    guard: Int
    address: Int
    value: Value


def small_tile_part(move: Move, across: Var, target: Target, pins: Schedule, reason: str) -> Part:
    """Tile the input's fastest axis, `across`, and the output's."""
    down = move.axes[-1]
    edge = pins.vector_width or _EDGE
    width, height = pins.tile or (edge, edge)
    if pins.vector_width not in (None, min(width, height)):
        raise SpecError(
            "schedule.vector_width: a register tile moves whole rows, so the width must be "
            f"the tile's shorter side, {min(width, height)}"
        )
    if pins.tile and width * height * move.target.width > max(_MAX_TILE_BYTES, 16 * 16):
        raise SpecError(
            f"schedule.tile: {width} by {height} elements do not fit one work-item's registers; "
            f"use a tile of at most {_MAX_TILE_BYTES} bytes"
        )
    row, column = Var("row", height), Var("column", width)
    tiles, places, inside, whole = {}, {}, [], []
    for axis, offset, size in ((across, column, width), (down, row, height)):
        tiles[axis] = variable(f"{axis.name}_tile", ceil_div(axis.extent, size))
        places[axis] = tiles[axis] * size + offset
        if exact_div(axis.extent, size) is None:
            inside.append(lt(places[axis], axis.extent))
            whole.append(le(tiles[axis] * size + size, axis.extent))
    others = [axis for axis in reversed(move.axes) if axis not in tiles]
    tiled = move.substitute(places, move.axes)

    source, epilogue = split_epilogue(tiled.value)
    load = None
    if (
        isinstance(source, Load)
        and move.guard == 1
        and stride(source.address, column) == 1 == stride(tiled.address, row)
        and {width, height} <= set(_VECTOR_SIZES)
        and max(source.buffer.width, move.target.width) <= 4
    ):
        load = Load(source.buffer, substitute(source.address, {column: 0}))

    size = target.work_group
    axes = [tiles[down], tiles[across], *others]
    count = Digits.of(0, axes).count
    groups = ceil_div(count, size)
    item = Var("item", groups * size)
    body = SmallTile(
        item=Let(item, Var("group", groups) * size + Var("lid", size)),
        in_range=1 if exact_div(count, size) is not None else lt(item, count),
        digits=Digits.of(item, axes),
        row=row,
        column=column,
        is_whole=all_of(*whole) if load else 0,
        load=load,
        epilogue=epilogue,
        column_address=substitute(tiled.address, {row: 0}),
        guard=all_of(*inside, tiled.guard),
        address=tiled.address,
        value=tiled.value,
    )
    summary = f"a {height}x{width} tile per work-item"
    return Part(
        "register_tile",
        "gpu/register_tile",
        move,
        body,
        groups,
        size,
        summary,
        reason=reason,
        lanes=max(width, height) if load else 1,
    )
