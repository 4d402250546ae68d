"""The register tile family on a CPU: one work-item walks down a panel of a matrix, tile by tile.

A tile is transposed in registers, block by block, into a stage that the cache holds, while later
rows are prefetched. It leaves the stage as whole cache lines, which need not be read first.
"""

from dataclasses import dataclass

from clgen.expr import (
    ANY_INDEX,
    Int,
    Var,
    all_of,
    ceil_div,
    eq,
    exact_div,
    ge,
    gt,
    high,
    le,
    maximum,
    minimum,
    named,
    ne,
    select,
    substitute,
)
from clgen.ir import Epilogue, Load
from clgen.schedule.cpu.ranges import LINE_BYTES, VECTOR_BYTES, Range, Scope, is_large
from clgen.schedule.parts import Digits, Let, Part
from clgen.schedule.targets import Target
from clgen.schedule.vectors import widest_element

from .matrix import Matrix
from .shape import CELL_STRIP, TileShape, tile_shape
from .table import ENTRY, Table, table_of

# Shuffles are cheapest within 16 bytes, so a word holds that much of each of two rows.
_ROW_BYTES = VECTOR_BYTES // 2
_PREFETCH_BYTES = 16384


@dataclass(frozen=True)
class Way:
    """How `rows` cells are copied `when` a host condition holds."""

    when: Int
    rows: Int
    word_bytes: int
    is_one_word: bool


@dataclass(frozen=True)
class Block:
    """`rows` rows from `top` on, and `edge` columns. With an edge of 1, `ways` copy the cells.

    A block may read past the last column, up to `reach` elements from the start of a row. Where
    that could leave the buffer's `span`, only the first `safe` columns go by blocks.
    So do only the first `covered` rows, if a last strip would add very few.
    """

    edge: int
    rows: Int
    top: Int
    cell: Int
    ways: tuple[Way, ...]
    column_step: Int
    reach: Int | None
    safe: Int
    span: Int
    lets: tuple[Let, ...]
    covered: Int


@dataclass(frozen=True)
class Prefetch:
    """Touch every `step`th of `rows` rows, in each line before the byte `end`, up to `last`.

    These rows lie `lead` rows after the ones that are being read.
    """

    when: Int
    lead: Int
    rows: Int
    step: Int
    end: Int
    last: Int


@dataclass(frozen=True)
class Stage:
    """Runs of `joined` columns, `pitch` elements apart. Each row adds `row_size` to a run.

    A second stage, if there is one, lies `twin` elements after the first.
    """

    joined: Int
    pitch: Int
    row_size: Int
    most_columns: int
    column_place: Int
    layer_place: Int
    streams: Int
    twin: int | None


@dataclass(frozen=True)
class Panel:
    """A band of `height` rows has layers of `depth`, which are `layer_rows` apart if several."""

    origin: Digits
    successor: Digits
    lets: tuple[Let, ...]
    load: Load
    epilogue: Epilogue
    address: Int
    columns: Int
    rows: Range
    height: Int
    depth: Int
    layer_rows: Int | None
    row_table: Table
    run_table: Table
    block: Block
    prefetch: Prefetch
    stage: Stage


def block_edge(matrix: Matrix) -> int:
    """The columns of a block; 1 if cells must be copied one by one."""
    size = matrix.cell_bytes
    if not isinstance(size, int) or size not in (1, 2, 4, 8) or matrix.column_step != matrix.cell:
        return 1
    widest_row = _ROW_BYTES // matrix.move.target.width * widest_element(matrix.move)
    return _ROW_BYTES // size if widest_row <= LINE_BYTES else 1


def tile_part(matrix: Matrix, target: Target, pinned: tuple[int, int] | None, reason: str) -> Part:
    """Schedule a matrix whose rows are contiguous in the output. Only blocks can convert."""
    move, edge, scope = matrix.move, block_edge(matrix), Scope()
    shape = tile_shape(matrix, edge, target, pinned)
    column_piece, across = scope.piece("column", shape.columns.count, shape.width)
    row_piece, down = scope.piece("row", shape.rows.count, shape.panel)
    columns = scope.let("columns", across.end - across.start, shape.width + 1)
    numbers = [column_piece, row_piece, *shape.batch.digits]
    origin = Digits.of(Var("group", ANY_INDEX), numbers)
    last_group = named("last_group", maximum(origin.count - 1, 0))

    height = depth = shape.band
    if exact_div(shape.rows.count, shape.band) is None:
        height = depth = Var("height", shape.band + 1)
    has_layers = shape.depth != shape.band
    if has_layers:
        depth = shape.depth if isinstance(shape.depth, int) else Var("depth", shape.depth + 1)

    corner = dict.fromkeys(move.axes, 0)
    start = substitute(matrix.load.address, corner) + shape.batch.input_offset
    # The last strip of a band may have fewer rows than its blocks read.
    listed = named("listed_rows", shape.band + (2 * edge if edge > 1 else 0))
    runs = columns
    if shape.joined != 1:
        runs = scope.let("runs", maximum(columns - 1, 0) // shape.joined + 1, shape.runs + 1)
    row = minimum(Var("first_row", ANY_INDEX) + ENTRY, shape.rows.count - 1)
    column = across.start + ENTRY * shape.joined
    block, streams = _block(matrix, shape, edge, columns, depth), is_large(move, target)
    body = Panel(
        origin=origin,
        successor=Digits.of(minimum(origin.source + 1, last_group), numbers),
        lets=tuple(scope.lets),
        load=Load(matrix.load.buffer, start + across.start * matrix.column_step),
        epilogue=matrix.epilogue,
        address=substitute(move.address, corner) + shape.batch.output_offset,
        columns=columns,
        rows=Range(down.start, down.end, shape.band),
        height=height,
        depth=depth,
        layer_rows=shape.depth if has_layers else None,
        row_table=table_of(shape.rows, row, shape.rows.input_offset, listed, listed),
        run_table=table_of(shape.columns, column, shape.columns.output_offset, runs, shape.runs),
        block=block,
        prefetch=_prefetch(matrix, shape, block, columns, streams),
        stage=_stage(matrix, shape, columns, streams),
    )
    summary, local_bytes = _summary(shape, edge, streams), shape.stages * shape.stage_bytes
    return Part(
        "register_tile", "cpu/tile", move, body, origin.count, 1, summary, local_bytes, reason
    )


def _block(matrix: Matrix, shape: TileShape, edge: int, columns: Int, depth: Int) -> Block:
    size, step, scope = matrix.cell_bytes, matrix.column_step, Scope()
    ways = _ways(size, shape.strip)
    reach: Int | None = None
    safe: Int = 0
    if any(exact_div(count, edge) is None for count in (shape.width, shape.columns.count)):
        reach, safe = (columns + edge - 1) * step, columns - columns % edge
    elif edge == 1 and exact_div(size, ways[-1].word_bytes) is None:
        spare = ways[-1].word_bytes // matrix.move.target.width
        reach = (columns - 1) * maximum(step, 0) + matrix.cell + spare
        if step == matrix.cell:
            safe = maximum(columns - ceil_div(spare, maximum(step, 1)), 0)
    top: Int = Var("strip", ANY_INDEX)
    if exact_div(depth, shape.strip) is None:
        top = maximum(minimum(top, depth - shape.strip), 0)
    span, covered = matrix.load.buffer.span, depth
    if edge > 1:
        few = depth % shape.strip
        covered = select(all_of(gt(depth, shape.strip), le(4 * few, edge)), depth - few, depth)
        covered = scope.let("covered", covered, depth + 1)
    lets = tuple(scope.lets)
    return Block(edge, shape.strip, top, matrix.cell, ways, step, reach, safe, span, lets, covered)


def _ways(size: Int, rows: Int) -> tuple[Way, ...]:
    """The first whose condition holds serves. Small cells are only fast in unrolled loops."""
    if isinstance(size, int):
        word = min(1 << (size - 1).bit_length(), VECTOR_BYTES)
        last = Way(1, rows, word, size <= word)
        unrolled = [word] if last.is_one_word and not isinstance(rows, int) else []
        rolled = []
    else:
        last, unrolled, rolled = Way(1, rows, VECTOR_BYTES, False), [4, 8, 16], [16]
    ways = [
        Way(all_of(le(size, word), eq(rows, count)), count, word, True)
        for count, words in ((CELL_STRIP, unrolled), (rows, rolled))
        for word in words
    ]
    return (*(way for way in ways if way.when != 0), last)


def _prefetch(
    matrix: Matrix, shape: TileShape, block: Block, columns: Int, is_large: Int
) -> Prefetch:
    width = matrix.load.buffer.width
    step, size = matrix.column_step * width, matrix.cell * width
    row_bytes = shape.rows.input_steps[0] * width
    # A row's last line is not worth a hint of its own if the row is short or the next one has it.
    read = shape.width * step
    has_tail = all_of(gt(read, VECTOR_BYTES), ne(row_bytes, read))
    slack = named("fetch_slack", select(has_tail, LINE_BYTES - 1, 0))
    strips = ceil_div(_PREFETCH_BYTES, named("strip_bytes", maximum(shape.strip * read, 1)))
    return Prefetch(
        when=named("prefetches", all_of(is_large, ge(step, size), le(step, size + LINE_BYTES))),
        lead=named("lead_rows", minimum(strips * shape.strip, shape.band)),
        rows=named("prefetched_rows", minimum(shape.depth, shape.strip)),
        step=named("rows_per_line", maximum(LINE_BYTES // maximum(row_bytes, -row_bytes, 1), 1)),
        end=(Var("left", ANY_INDEX) + block.edge - 1) * step + size + slack,
        last=(columns - 1) * step + size - 1,
    )


def _stage(matrix: Matrix, shape: TileShape, columns: Int, streams: Int) -> Stage:
    column, joined = Var("column", shape.width), shape.joined
    return Stage(
        joined=joined,
        pitch=shape.pitch,
        row_size=matrix.cell * (1 if joined == 1 else minimum(joined, columns)),
        most_columns=high(shape.width),
        column_place=column // joined * shape.pitch + column % joined * (shape.depth * matrix.cell),
        layer_place=Var("layer", ANY_INDEX) * (joined * matrix.cell),
        streams=streams,
        twin=shape.stage_bytes // matrix.move.target.width if shape.stages > 1 else None,
    )


def _summary(shape: TileShape, edge: int, streams: Int) -> str:
    words = [f"{shape.strip}x{edge} blocks" if edge > 1 else "runs copied whole"]
    if isinstance(shape.band, int) and isinstance(shape.width, int):
        words.append(f"tiles of {shape.band} rows and {shape.width} columns")
    if streams != 0:
        words.append("written past the cache" + ("" if streams == 1 else " if large"))
    return ", ".join(words)
