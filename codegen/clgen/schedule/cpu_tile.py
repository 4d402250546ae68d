"""The register tile family on a CPU: one work-item walks a panel of a matrix, strip by strip.

A strip is a few rows, so the hardware prefetcher can follow each of them. Its square blocks are
transposed in registers. They go straight to the output if that is small or if they are whole cache
lines; otherwise they are staged, and leave the stage as whole lines.
"""

from dataclasses import dataclass

from clgen.expr import (
    Int,
    Var,
    all_of,
    ceil_div,
    dot,
    eq,
    exact_div,
    high,
    le,
    maximum,
    minimum,
    named,
    select,
    substitute,
)
from clgen.ir import Conversion, Load

from .cpu_matrix import Matrix, step_of
from .cpu_ranges import LINE_BYTES, Range, Scope, is_large
from .parts import Digits, Let, Part
from .targets import Target
from .vectors import is_multiple

# Each column of a panel may lie in a page of its own, and all of them should stay in the TLB.
_MAX_COLUMNS = 1024
_PANEL_ROW_BYTES = 4096
_PANEL_COLUMN_BYTES = 4096
_SMALL_PANEL_BYTES = 512
_STAGE_BYTES = 128 << 10
_BAND_BYTES = 128
# Columns up to this long are staged whole, so that neighbours in the output can be joined.
_WHOLE_COLUMN_BYTES = 512
_STRIP_ROWS = 16


@dataclass(frozen=True)
class Offsets:
    """Where each row starts in the input, or each column in the output."""

    index: Var
    count: Int
    capacity: int
    digits: Digits
    value: Int
    following: Int
    is_table: bool


@dataclass(frozen=True)
class Block:
    """`edge` by `edge` cells of `size` bytes. With an edge of 1, cells are copied one by one."""

    edge: int
    size: Int
    lanes: Int
    left: Int
    source: Int
    sink: Int


@dataclass(frozen=True)
class Stage:
    """A band of rows in local memory. Before each column is room for the line carried over."""

    pitch: Int
    place: Int
    is_whole: Int
    band_end: Int
    band_offset: Int
    band_bytes: Int


@dataclass(frozen=True)
class Panel:
    origin: Digits
    lets: tuple[Let, ...]
    load: Load
    conversions: tuple[Conversion, ...]
    address: Int
    columns: Int
    column_offsets: Offsets
    rows: Range
    strips: Range
    strip_lets: tuple[Let, ...]
    row_offsets: Offsets
    block: Block
    stage: Stage | None
    streams: Int


@dataclass(frozen=True)
class Sizes:
    """A panel's extents in cells. It is staged `band` rows at a time, or not at all."""

    edge: int
    columns: Int
    rows: Int
    streams: Int
    band: Int = 0
    pitch: Int = 0
    is_whole: Int = 0
    stage_bytes: int = 0


def writes_whole_lines(matrix: Matrix, edge: int) -> Int:
    """A host condition under which each block's columns are aligned cache lines."""
    if edge > 1 and edge * matrix.cell_bytes != LINE_BYTES:
        return 0
    move, line = matrix.move, LINE_BYTES // matrix.move.target.width
    along = (matrix.down if edge > 1 else ()) + ((matrix.kept,) if matrix.kept else ())
    starts = substitute(move.address, dict.fromkeys(along, 0))
    length = matrix.cell * (matrix.rows if edge > 1 else 1)
    return all_of(eq(length % line, 0), is_multiple(starts, line))


def direct_sizes(
    matrix: Matrix, edge: int, streams: Int, target: Target, pinned: tuple[int, int] | None
) -> Sizes:
    if pinned:
        return Sizes(edge, *pinned, streams)
    columns, rows = _panel(matrix, edge, target)
    return Sizes(
        edge, _even(matrix.columns, columns, edge), _even(matrix.rows, rows, edge), streams
    )


def staged_sizes(
    matrix: Matrix, edge: int, target: Target, pinned: tuple[int, int] | None
) -> Sizes | None:
    """None if the target's local memory cannot hold a band. Cells must not exceed 512 bytes."""
    width, cell_bytes = matrix.move.target.width, matrix.cell_bytes
    room = min(target.local_memory, _STAGE_BYTES) - LINE_BYTES
    columns, rows = pinned or _panel(matrix, edge, target)
    strip = edge if edge > 1 else 4
    band = ceil_div(_BAND_BYTES, maximum(cell_bytes, 1) * strip) * strip
    is_whole = le(matrix.rows * cell_bytes, _WHOLE_COLUMN_BYTES)
    if pinned:
        is_whole = all_of(is_whole, le(matrix.rows, rows))
    carrying = band * matrix.cell + LINE_BYTES // width
    pitch = named("pitch", select(is_whole, matrix.rows * matrix.cell, carrying), at_least=1)
    longest = (
        pitch * width
        if isinstance(pitch, int)
        else _WHOLE_COLUMN_BYTES * (4 if edge == 1 else 1) + 2 * LINE_BYTES
    )
    if (pinned[0] if pinned else edge) + edge - 1 > room // longest:
        return None
    if not pinned:
        most = (room // (pitch * width) - edge + 1) // edge * edge
        columns = _even(matrix.columns, minimum(columns, most), edge)
        rows = select(is_whole, matrix.rows, _even(matrix.rows, rows, edge))
    used = minimum(columns + edge - 1, matrix.columns) * pitch * width
    band = named("band_rows", select(is_whole, matrix.rows, band), at_least=1)
    streams = is_large(matrix.move, target)
    stage_bytes = min(high(used), room) + LINE_BYTES
    return Sizes(edge, columns, rows, streams, band, pitch, is_whole, stage_bytes)


def _panel(matrix: Matrix, edge: int, target: Target) -> tuple[Int, Int]:
    """The most columns and rows of a panel. A small tensor gets small ones, to occupy all cores."""
    cell_bytes, large = maximum(matrix.cell_bytes, 1), is_large(matrix.move, target)
    across, down = (
        maximum(select(large, run, _SMALL_PANEL_BYTES) // (cell_bytes * edge), 4) * edge
        for run in (_PANEL_ROW_BYTES, _PANEL_COLUMN_BYTES)
    )
    return minimum(across, _MAX_COLUMNS), down


def _even(extent: Int, most: Int, edge: int) -> Int:
    """A multiple of `edge`, up to `most`, that cuts `extent` into about equal pieces."""
    pieces = maximum(ceil_div(extent, most), 1)
    return ceil_div(extent, pieces * edge) * edge


def tile_part(matrix: Matrix, sizes: Sizes, reason: str) -> Part:
    """Schedule a matrix that has at least `sizes.edge` rows and columns."""
    move, edge, scope = matrix.move, sizes.edge, Scope()
    most_columns = sizes.columns if isinstance(sizes.columns, int) else _MAX_COLUMNS
    column_panel, across = scope.piece("column", matrix.columns, sizes.columns, edge)
    row_panel, down = scope.piece("row", matrix.rows, sizes.rows, edge)
    columns = scope.let("columns", across.end - across.start, matrix.columns + 1)
    origin = Digits.of(Var("group", 1 << 62), [row_panel, *matrix.batch, column_panel])

    height = edge if edge > 1 else _STRIP_ROWS
    rows = Range(down.start, down.end, sizes.band)
    band, band_end = Var("band", matrix.rows + 1), Var("band_end", matrix.rows + 1)
    has_bands = sizes.band != 0 and sizes.is_whole != 1
    strips = Range(band, band_end, height) if has_bands else Range(down.start, down.end, height)

    inner = Scope()
    strip, r = Var("strip", 1 << 62), Var("r", height)
    top: Int = strip
    count: Int = height
    if edge == 1:
        count = inner.let("height", minimum(strips.end - strip, height), height + 1)
    elif exact_div(matrix.rows, edge) is None:
        top = inner.let("top", minimum(strip, strips.end - edge), matrix.rows + 1)

    column, left = Var("column", 1 << 62), Var("next", 1 << 62)
    row = top if edge > 1 else top + r
    block = Block(
        edge=edge,
        size=matrix.cell_bytes,
        lanes=edge * matrix.cell,
        left=left if exact_div(matrix.columns, edge) is not None else minimum(left, columns - edge),
        source=(Var("left", 1 << 62) if edge > 1 else column) * matrix.column_step,
        sink=row * matrix.row_step,
    )
    stage = None
    if sizes.band != 0:
        stage = Stage(
            pitch=sizes.pitch,
            place=column * sizes.pitch + (row - strips.start) * matrix.cell,
            is_whole=sizes.is_whole,
            band_end=minimum(band + sizes.band, down.end),
            band_offset=band * matrix.cell,
            band_bytes=(band_end - band) * matrix.cell_bytes,
        )

    corner = {axis: 0 for axis in move.axes if axis not in matrix.batch}
    start = substitute(matrix.load.address, corner) + across.start * matrix.column_step
    body = Panel(
        origin=origin,
        lets=tuple(scope.lets),
        load=Load(matrix.load.buffer, start),
        conversions=matrix.conversions,
        address=substitute(move.address, corner),
        columns=columns,
        column_offsets=_offsets(
            move.address, matrix.across, across.start, column, columns, most_columns + edge - 1
        ),
        rows=rows,
        strips=strips,
        strip_lets=tuple(inner.lets),
        row_offsets=_offsets(matrix.load.address, matrix.down, top, r, count, height),
        block=block,
        stage=stage,
        streams=sizes.streams,
    )
    summary = _summary(matrix, sizes)
    return Part(
        "register_tile", "cpu_tile", move, body, origin.count, 1, summary, sizes.stage_bytes, reason
    )


def _offsets(
    address: Int, axes: tuple[Var, ...], first: Int, index: Var, count: Int, capacity: int
) -> Offsets:
    """Along one axis an offset is a product. Along several it takes divisions, so it is tabled."""
    steps = [step_of(address, axis) for axis in axes]
    value = dot(axes, steps) if len(axes) > 1 else (first + index) * steps[0]
    digits = Digits.of(first + index, axes if len(axes) > 1 else ())
    return Offsets(index, count, capacity, digits, value, value + steps[0], len(axes) > 1)


def _summary(matrix: Matrix, sizes: Sizes) -> str:
    words = [f"{sizes.edge}x{sizes.edge} blocks" if sizes.edge > 1 else "runs copied whole"]
    if isinstance(sizes.columns, int) and isinstance(sizes.rows, int):
        words.append(f"panels of {sizes.rows} rows and {sizes.columns} columns")
    if sizes.band != 0:
        words.append("staged")
    if sizes.streams != 0:
        words.append("written past the cache" + ("" if sizes.streams == 1 else " if large"))
    return ", ".join(words)
