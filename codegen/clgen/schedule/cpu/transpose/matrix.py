"""A transpose seen as a batch of matrices, whose rows and columns may each span several axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from clgen.expr import (
    Int,
    Var,
    all_of,
    any_of,
    dot,
    low,
    lt,
    named,
    negate,
    product,
    select,
    stride,
    variable,
)
from clgen.ir import Epilogue, Load, Move, split_epilogue, typical

# Longer runs are no faster, so more axes would only add index work.
_LONG_RUN_BYTES = 4096
_RUNTIME_AXES = 5
# A run of the output ends in partial cache lines, so it is worth more than one of the input.
_OUTPUT_WEIGHT = 3


@dataclass(frozen=True)
class Matrix:
    """The input is contiguous along `reading` and the output along `writing`, fastest first.

    A cell is one element, or the run along `kept` if both sides have the same fastest axis.
    """

    move: Move
    load: Load
    epilogue: Epilogue
    kept: Var | None
    reading: tuple[Var, ...]
    writing: tuple[Var, ...]

    @property
    def cell(self) -> Int:
        """Elements per cell."""
        return self.kept.extent if self.kept else 1

    @property
    def cell_bytes(self) -> Int:
        return self.cell * self.move.target.width

    @property
    def column_step(self) -> Int:
        """The distance between neighbouring columns in the input."""
        return step_of(self.load.address, self.reading[0])

    @property
    def row_step(self) -> Int:
        """The distance between neighbouring rows in the output."""
        return step_of(self.move.address, self.writing[0])

    @property
    def depth(self) -> Int:
        """The output's contiguous cells before its next column, or to the end of `writing`."""
        return _length_before(self.reading[0], self.writing)

    @property
    def breadth(self) -> Int:
        """The input's contiguous cells before its next row, or to the end of `reading`."""
        return _length_before(self.writing[0], self.reading)


@dataclass(frozen=True)
class Side:
    """Digits, fastest first, with their strides in the input and in the output."""

    digits: tuple[Var, ...]
    input_steps: tuple[Int, ...]
    output_steps: tuple[Int, ...]

    @property
    def count(self) -> Int:
        return product(digit.extent for digit in self.digits)

    @property
    def input_offset(self) -> Int:
        return dot(self.digits, self.input_steps)

    @property
    def output_offset(self) -> Int:
        return dot(self.digits, self.output_steps)


def step_of(address: Int, axis: Var) -> Int:
    """The stride of an address that is known to be linear."""
    step = stride(address, axis)
    assert step is not None
    return step


def as_matrix(move: Move) -> Matrix | None:
    """None unless the move reorders the axes of one input and does nothing else but convert."""
    load, epilogue = split_epilogue(move.value)
    if not isinstance(load, Load) or move.guard != 1 or not move.axes:
        return None
    if any(stride(load.address, axis) is None for axis in move.axes):
        return None
    axes, kept = list(reversed(move.axes)), None
    if step_of(load.address, axes[0]) == 1 == step_of(move.address, axes[0]):
        kept = axes.pop(0)
    moving = [axis for axis in axes if step_of(load.address, axis) != 0]
    closest = min(moving, key=lambda axis: _distance(step_of(load.address, axis)), default=None)
    if closest is None or closest == axes[0] or axes[0] not in moving:
        return None
    cell_bytes = (kept.extent if kept else 1) * move.target.width
    reading = _run(load.address, closest, axes[1:], cell_bytes)
    writing = _run(move.address, axes[0], axes, cell_bytes)
    return Matrix(move, load, epilogue, kept, reading, writing)


def sides(matrix: Matrix, is_joined: Int, is_cut: Int) -> tuple[Side, Side, Side]:
    """Deal the axes to the columns, the rows and the batch.

    If `is_joined`, the rows take all that the output has before the first axis of the columns, and
    may go on behind it. If also `is_cut`, the columns have that axis alone, and the rows stop.
    An axis whose side depends on the call stands in each, with an extent of 1 in all but one.
    """
    reading, writing, first = matrix.reading, matrix.writing, matrix.reading[0]
    leading = list(takewhile(lambda axis: axis != first, writing))

    def suits_rows(axis: Var) -> Int:
        return 1 if axis in leading else all_of(int(axis in writing), is_joined, negate(is_cut))

    def suits_columns(axis: Var) -> Int:
        read, written = _length_before(axis, reading), _length_before(axis, writing)
        wins = all_of(
            lt(read * _OUTPUT_WEIGHT, written), negate(is_joined) if axis in leading else 1
        )
        return any_of(wins, negate(suits_rows(axis)))

    claimed = _prefix("claims", reading[1:], lambda a: all_of(negate(is_cut), suits_columns(a)))
    down = _prefix(
        "is_row",
        [axis for axis in writing if axis != first],
        lambda axis: all_of(suits_rows(axis), negate(claimed.get(axis, 0))),
    )
    across = {first: 1} | _prefix(
        "is_column", reading[1:], lambda axis: all_of(negate(is_cut), negate(down.get(axis, 0)))
    )
    batch = {
        axis: negate(any_of(across.get(axis, 0), down.get(axis, 0)))
        for axis in _by_distance(matrix)
    }
    return _side(matrix, "c", across), _side(matrix, "r", down), _side(matrix, "", batch)


def line_sides(matrix: Matrix, cut: Var, per_line: int) -> tuple[Side, Side]:
    """Deal axes to the columns until these make a long run of the input, and the rest to strips.

    `cut` is the output's fastest axis or the kept one. It counts in lines of `per_line` steps.
    """
    row, reading = matrix.writing[0], matrix.reading
    across = _prefix(
        "is_column",
        reading,
        lambda axis: lt(_length_before(axis, reading) * matrix.cell_bytes, _LONG_RUN_BYTES),
    )
    others = sorted(_by_distance(matrix), key=lambda axis: axis != row)
    down = {axis: negate(across.get(axis, 0)) for axis in others if axis != cut}
    columns, strips = _side(matrix, "c", across), _side(matrix, "", down)
    line = variable(f"{cut.name}_line", named(f"{cut.name}_lines", cut.extent // per_line))
    if not isinstance(line, Var):
        return columns, strips
    side = strips if cut == row else columns
    side = Side(
        (line, *side.digits),
        (step_of(matrix.load.address, cut) * per_line, *side.input_steps),
        (step_of(matrix.move.address, cut) * per_line, *side.output_steps),
    )
    return (columns, side) if cut == row else (side, strips)


def _by_distance(matrix: Matrix) -> list[Var]:
    """The axes, first those whose neighbours are closest on either side."""
    return sorted(
        (axis for axis in matrix.move.axes if axis != matrix.kept),
        key=lambda axis: min(
            _distance(step_of(address, axis))
            for address in (matrix.load.address, matrix.move.address)
        ),
    )


def _run(address: Int, first: Var, axes: Sequence[Var], cell_bytes: Int) -> tuple[Var, ...]:
    """`first`, and those of `axes` that continue it without a gap."""
    run = [first]
    most = max(_RUNTIME_AXES, 2 * len(axes) // 5)  # The more axes, the shorter they must be.
    while low(cell_bytes * product(axis.extent for axis in run)) < _LONG_RUN_BYTES:
        end = step_of(address, run[-1]) * run[-1].extent
        following = [axis for axis in axes if axis not in run and step_of(address, axis) == end]
        if not following or sum(not isinstance(a.extent, int) for a in run) == most:
            break
        run.append(following[0])
    return tuple(run)


def _length_before(axis: Var, run: Sequence[Var]) -> Int:
    return product(other.extent for other in takewhile(lambda other: other != axis, run))


def _prefix(role: str, axes: Sequence[Var], takes: Callable[[Var], Int]) -> dict[Var, Int]:
    """For each axis, the host condition that `takes` holds for it and for all before it."""
    conditions: dict[Var, Int] = {}
    so_far: Int = 1
    for axis in axes:
        so_far = conditions[axis] = named(f"{axis.name}_{role}", all_of(so_far, takes(axis)))
    return conditions


def _side(matrix: Matrix, suffix: str, members: dict[Var, Int]) -> Side:
    digits = {}
    for axis, is_member in members.items():
        name = axis.name + ("" if is_member == 1 else suffix)
        digit = variable(name, named(f"{name}_extent", select(is_member, axis.extent, 1)))
        if isinstance(digit, Var):
            digits[digit] = axis
    input_steps, output_steps = (
        tuple(step_of(address, axis) for axis in digits.values())
        for address in (matrix.load.address, matrix.move.address)
    )
    return Side(tuple(digits), input_steps, output_steps)


def _distance(step: Int) -> tuple[int, bool]:
    return abs(typical(step)), not isinstance(step, int)
