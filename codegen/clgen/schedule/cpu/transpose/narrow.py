"""Transposes with so narrow a side that shuffling whole vectors beats blocks with idle lanes."""

from collections.abc import Iterator, Mapping

from clgen.expr import Expr, Int, Symbol, all_of, any_of, eq, ge, le, lt
from clgen.ir import Move, simplify
from clgen.schedule.cpu.copy.rows import MAX_SHUFFLED
from clgen.schedule.vectors import MAX_LANES

from .matrix import Matrix, as_matrix, step_of

_NARROW_ROW_BYTES = 4
_NARROW_COLUMN_BYTES = 8
_TINY_MATRIX_BYTES = 64
# Shorter planes that lie far apart need the prefetching that tiles have.
_PLANE_BYTES = 256
_TINY_SQUARES = (2, 3, 4)


def has_thin_side(matrix: Matrix) -> bool:
    """Whether neighbours in the input and in the output lie only a few cells apart in all calls."""
    return any(isinstance(n, int) and n <= MAX_SHUFFLED for n in (matrix.depth, matrix.breadth))


def is_narrow(matrix: Matrix) -> Int:
    """A host condition: the move splits or interleaves a few planes, or turns tiny matrices."""
    if matrix.kept or matrix.column_step != 1:
        return 0
    column, row, width = matrix.reading[0], matrix.writing[0], matrix.move.target.width
    splits = int(step_of(matrix.load.address, row) == column.extent)
    interleaves = int(step_of(matrix.move.address, column) == row.extent)
    long = MAX_LANES if splits and interleaves else _PLANE_BYTES // width
    read = matrix.breadth
    few_columns = le(column.extent * matrix.load.buffer.width, _NARROW_ROW_BYTES)
    few_rows = le(row.extent * width, _NARROW_COLUMN_BYTES)
    cells = row.extent * column.extent
    is_tiny = any_of(le(cells * width, _TINY_MATRIX_BYTES), lt(cells, MAX_LANES))
    return any_of(
        all_of(splits, int(few_columns == 1), ge(row.extent, long)),
        all_of(interleaves, int(few_rows == 1), ge(column.extent, MAX_LANES), ge(read, long)),
        all_of(splits, interleaves, int(is_tiny == 1)),
    )


def narrow_cases(matrix: Matrix) -> Iterator[tuple[str, Int, Move]]:
    """A name, a condition and a move for each run-time extent that would make the matrix narrow."""
    for name, facts in _guesses(matrix):
        move = simplify(matrix.move.assume(facts))
        if (assumed := as_matrix(move)) and (narrow := is_narrow(assumed)) != 0:
            yield name, all_of(*(eq(extent, n) for extent, n in facts.items()), narrow), move


def _guesses(matrix: Matrix) -> Iterator[tuple[str, Mapping[Expr, Int]]]:
    if matrix.kept:
        return
    yield "narrow", {}  # The narrow side may be fixed already, and only the long one a symbol.
    if has_thin_side(matrix):
        return
    columns, rows = matrix.reading[0].extent, matrix.writing[0].extent
    for name, extent in (("split", columns), ("interleave", rows)):
        if isinstance(extent, Symbol):
            for n in range(2, MAX_SHUFFLED + 1):
                yield f"{name}{n}", {extent: n}
    if isinstance(columns, Symbol) and isinstance(rows, Symbol) and len(matrix.move.axes) > 2:
        for n in _TINY_SQUARES:
            yield f"square{n}", {columns: n, rows: n}
