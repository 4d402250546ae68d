"""The sizes of a CPU's tiles, as host formulas that hold for fixed and run-time extents alike."""

from dataclasses import dataclass

from clgen.expr import Int, all_of, ceil_div, gt, high, le, maximum, minimum, named, select
from clgen.schedule.cpu.ranges import ANY, LINE_BYTES, WORD_BYTES, is_large
from clgen.schedule.targets import Target
from clgen.spec import SpecError

from .matrix import Matrix, Side, sides

MAX_CELL_BYTES = 2048
CELL_STRIP = 8
"""How many rows are read at a time where cells are copied one by one."""

# Each row and each column of a tile takes an entry in a table.
_MAX_SIDE = 1024
_MAX_STAGE_BYTES = 192 << 10
# With this much local memory, which on a CPU is its second-level cache, two stages take turns.
_ROOM_FOR_TWO_BYTES = 256 << 10
_TILE_BYTES = 32768
_INPUT_RUN_BYTES = 512
# What comes from memory is read faster in longer runs.
_LONG_RUN_BYTES = 8192
_INPUT_RUN_CELLS = 512
_OUTPUT_RUN_BYTES = 256
# Columns up to this long are staged whole, so that neighbours in the output can be joined.
_WHOLE_COLUMN_BYTES = 512
# The most that a work-item writes of each output run. In a small tensor it takes a single tile.
_PANEL_BYTES = 32768
_PANELS_PER_CORE = 16
_LEAST_BANDS = 4
# A run in the stage has a line carried over before it, and room for a spilt word behind it.
_MARGIN_BYTES = LINE_BYTES + WORD_BYTES


@dataclass(frozen=True)
class TileShape:
    """A work-item takes `width` columns and `panel` rows, and stages `band` rows at a time.

    `joined` neighbouring columns make one run of the output, in layers of `depth` rows, of which
    a block takes `strip`. Each of the `runs` takes `pitch` elements of the stage. If there are two
    `stages`, a band leaves one while the next band fills the other.
    """

    columns: Side
    rows: Side
    batch: Side
    width: Int
    panel: Int
    band: Int
    joined: Int
    depth: Int
    strip: Int
    runs: Int
    pitch: Int
    stage_bytes: int
    stages: int


def tile_shape(
    matrix: Matrix, edge: int, target: Target, pinned: tuple[int, int] | None
) -> TileShape:
    """Blocks have `edge` columns. `pinned` gives the elements per run of the input and output."""
    room, large = _room(target), is_large(matrix.move, target)
    has_two = large != 0 and target.local_memory >= _ROOM_FOR_TWO_BYTES
    size = named("cell_bytes", maximum(matrix.cell_bytes, 1))
    if pinned:
        if not tile_fits(pinned, matrix.move.target.width, target):
            raise SpecError(
                f"schedule.tile: {pinned[0]} by {pinned[1]} elements do not fit the {room} bytes "
                f"in which a tile is staged; use a smaller tile, with sides of at most {_MAX_SIDE}"
            )
        wide, tall = (ceil_div(length * matrix.move.target.width, size) for length in pinned)
        tile_bytes, whole = 0, minimum(tall, _WHOLE_COLUMN_BYTES // size)
    else:
        run = select(all_of(int(has_two), large), _LONG_RUN_BYTES, _INPUT_RUN_BYTES)
        wide = _count("run_cells", minimum(ceil_div(run, size), _INPUT_RUN_CELLS), _INPUT_RUN_CELLS)
        tall = ceil_div(_OUTPUT_RUN_BYTES * (1 if edge > 1 else 2), size)
        tile_bytes, whole = min(_TILE_BYTES, room // 2), _WHOLE_COLUMN_BYTES // size

    first, depth = matrix.reading[0], _count("depth", matrix.depth)
    is_joined = named("is_joined", all_of(int(first in matrix.writing), le(depth, whole)))
    fitting = (room - 2 * _MARGIN_BYTES) // (depth * size)
    most = minimum(maximum(wide, tile_bytes // (depth * size)), fitting, _MAX_SIDE)
    is_cut = named("is_cut", all_of(is_joined, gt(first.extent, most)))
    joined = select(is_cut, _even("joined", first.extent, most, edge), first.extent)
    joined = _count("joined", select(is_joined, joined, 1))
    columns, rows, batch = sides(matrix, is_joined, is_cut)
    column_count, row_count = _count("columns", columns.count), _count("rows", rows.count)

    step = select(is_joined, depth, 2 * edge if edge > 1 else 1)
    filling = tile_bytes // (minimum(column_count, maximum(wide, joined)) * size)
    steps = maximum(filling // step, ceil_div(tall, joined * step))
    band = minimum(steps, _MAX_SIDE // step) * step
    is_whole = le(row_count * joined, whole)
    band = _count("band_rows", select(is_whole, row_count, minimum(band, row_count)), _MAX_SIDE)
    run_bytes = _count("run_bytes", band * joined * size)
    # An odd number of words apart, the runs spread over all sets of the cache.
    pitch = _count("pitch_words", ceil_div(run_bytes + _MARGIN_BYTES, WORD_BYTES) // 2 * 2 + 1)

    runs = maximum(ceil_div(wide, joined), tile_bytes // run_bytes)
    runs = minimum(runs, room // (pitch * WORD_BYTES), _MAX_SIDE // joined)
    runs = _even("runs", ceil_div(column_count, joined), runs, select(is_joined, 1, edge))
    runs = _count("runs", select(is_cut, 1, runs), _MAX_SIDE)
    share = matrix.move.target.bytes // (_PANELS_PER_CORE * target.compute_units) // runs
    bands = select(large, maximum(minimum(share, _PANEL_BYTES) // run_bytes, _LEAST_BANDS), 1)
    bands = _even("bands", ceil_div(row_count, band), bands, 1)
    # A cell's word may spill into the next column, which must then be written later.
    strip = select(is_joined, depth, minimum(band, CELL_STRIP))
    return TileShape(
        columns,
        rows,
        batch,
        width=_count("tile_columns", minimum(runs * joined, column_count), _MAX_SIDE),
        panel=_count("panel_rows", minimum(bands * band, row_count)),
        band=band,
        joined=joined,
        depth=_count("layer_rows", select(is_joined, depth, band), _MAX_SIDE),
        strip=2 * edge if edge > 1 else _count("strip_rows", strip),
        runs=runs,
        pitch=pitch * (WORD_BYTES // matrix.move.target.width),
        stage_bytes=min(high(runs * pitch) * WORD_BYTES, room) + LINE_BYTES,
        stages=2 if has_two and bands != 1 else 1,
    )


def tile_fits(tile: tuple[int, int], width: int, target: Target) -> bool:
    """Whether the stage can hold a pinned tile of elements that are `width` bytes each."""
    read, written = tile
    return max(tile) <= _MAX_SIDE and read * (written * width + 2 * _MARGIN_BYTES) <= _room(target)


def _room(target: Target) -> int:
    """The most bytes of one stage."""
    share = min(target.local_memory, max(target.local_memory, _ROOM_FOR_TWO_BYTES) // 4)
    return min(share, _MAX_STAGE_BYTES) - LINE_BYTES


def _count(name: str, value: Int, most: int = ANY) -> Int:
    """A size that is safe to divide by, even if the tensor is empty."""
    return named(name, maximum(value, 1), at_most=most)


def _even(name: str, extent: Int, most: Int, multiple: Int) -> Int:
    """Up to `most`, cutting `extent` about equally, and a `multiple` if there is room for one."""
    most = _count(f"{name}_limit", most)
    unit = _count(f"{name}_unit", minimum(multiple, most))
    pieces = _count(f"{name}_pieces", ceil_div(extent, most // unit * unit))
    return ceil_div(extent, pieces * unit) * unit
