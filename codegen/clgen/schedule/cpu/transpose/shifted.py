"""Large transposes on a CPU whose output rows are long, but start anywhere in a cache line.

As in `lines`, a strip of the input gives 64 bytes of each row of the output. Together with the
64 that the previous strip left, they hold one whole line, which goes past the cache at once.
"""

from dataclasses import dataclass

from clgen.expr import (
    ANY_INDEX,
    Int,
    Var,
    all_of,
    ceil_div,
    exact_div,
    ge,
    high,
    maximum,
    minimum,
    named,
    substitute,
)
from clgen.ir import Load
from clgen.schedule.cpu.ranges import LINE_BYTES, Range, Scope, is_large
from clgen.schedule.parts import Digits, Let, Option, Part
from clgen.schedule.targets import Target

from .lines import MAX_BLOCK_COLUMNS, PANELS_PER_CORE, PREFETCH_BYTES, column_pieces
from .matrix import Matrix, sides
from .table import ENTRY, Table, table_of
from .tile import block_edge

# Each row of the output has a partial line at both ends, which has to be read first.
_LEAST_ROW_BYTES = 512
_MAX_PANEL_ROWS = 4096


@dataclass(frozen=True)
class ShiftedLines:
    """A work-item takes the columns in its table from some `rows`, in blocks of `edge` columns.

    The row table goes on with the first `lead` rows of the `successor`, which are prefetched.
    """

    origin: Digits
    successor: Digits
    lets: tuple[Let, ...]
    column_table: Table
    rows: Range
    row_table: Table
    lead_table: Table
    lead: Int
    load: Load
    address: Int
    edge: int
    cell: int
    is_ragged: bool


def shifted_option(matrix: Matrix, target: Target, reason: str) -> Option | None:
    """None if no call of the matrix is large and has long rows."""
    move, edge = matrix.move, block_edge(matrix)
    if edge == 1 or matrix.epilogue or matrix.row_step != matrix.cell:
        return None
    cell, size = high(matrix.cell), high(matrix.cell_bytes)
    strip = LINE_BYTES // size
    limit = min(MAX_BLOCK_COLUMNS, (target.local_memory // LINE_BYTES // strip - 2) * strip)
    columns, rows, batch = sides(matrix, 0, 0)
    when = all_of(
        is_large(move, target),
        ge(rows.count, _LEAST_ROW_BYTES // size),
        ge(columns.count, strip),
    )
    if when == 0 or limit < strip:
        return None

    scope = Scope()
    width, pieces, piece, own = column_pieces(scope, columns.count, strip, limit)
    first = scope.let("first_column", piece * width, width * pieces)
    height = _panel_rows(rows.count, strip, width * LINE_BYTES, matrix, target)
    panel, down = scope.piece("row", rows.count, height)
    numbers = [panel, piece, *batch.digits]
    origin = Digits.of(Var("group", ANY_INDEX), numbers)
    last_group = named("last_group", maximum(origin.count - 1, 0))

    lead = named("lead_strips", ceil_div(PREFETCH_BYTES, width * LINE_BYTES)) * strip
    most_columns = high(width) + strip
    corner = dict.fromkeys(move.axes, 0)
    start = substitute(matrix.load.address, corner) + batch.input_offset + first * cell
    row, offset = minimum(down.start + ENTRY, rows.count - 1), start + rows.input_offset
    body = ShiftedLines(
        origin=origin,
        successor=Digits.of(minimum(origin.source + 1, last_group), numbers),
        lets=tuple(scope.lets),
        column_table=table_of(columns, first + ENTRY, columns.output_offset, own, most_columns),
        rows=Range(down.start, down.end, strip),
        row_table=table_of(rows, row, offset, height, height),
        lead_table=table_of(rows, row, offset, lead + edge, lead + edge),
        lead=lead,
        load=Load(matrix.load.buffer, start),
        address=substitute(move.address, corner) + batch.output_offset + down.start * cell,
        edge=edge,
        cell=cell,
        is_ragged=exact_div(columns.count, edge) is None,
    )
    summary = "whole cache lines, shifted into place and written past the cache"
    kept = most_columns * LINE_BYTES
    part = Part("register_tile", "cpu/shifted", move, body, origin.count, 1, summary, kept, reason)
    return Option("shifted_lines", when, (part,))


def _panel_rows(rows: Int, strip: int, strip_bytes: Int, matrix: Matrix, target: Target) -> Int:
    """Whole strips that cut the rows about evenly, and leave each core several panels."""
    share = matrix.move.target.bytes // (PANELS_PER_CORE * target.compute_units) // strip_bytes
    most = minimum(maximum(share, _LEAST_ROW_BYTES // LINE_BYTES), _MAX_PANEL_ROWS // strip)
    strips = named("strips", maximum(ceil_div(rows, strip), 1))
    even = ceil_div(strips, named("panels", ceil_div(strips, named("most_strips", most))))
    return named("panel_strips", even, 1, _MAX_PANEL_ROWS // strip) * strip
