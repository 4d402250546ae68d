"""A transpose seen as a batch of matrices, whose rows and columns may each span several axes."""

from dataclasses import dataclass

from clgen.expr import Int, Var, product, stride
from clgen.ir import Conversion, Load, Move, typical

from .parts import peel_conversions

# Runs of this length keep the hardware prefetcher busy; more axes would only add index work.
_LONG_RUN_BYTES = 4096


@dataclass(frozen=True)
class Matrix:
    """The input runs along `across` and the output along `down`, each listed fastest first.

    A cell is one element, or the run along `kept` if both sides have the same fastest axis.
    """

    move: Move
    load: Load
    conversions: tuple[Conversion, ...]
    kept: Var | None
    across: tuple[Var, ...]
    down: tuple[Var, ...]

    @property
    def cell(self) -> Int:
        """Elements per cell."""
        return self.kept.extent if self.kept else 1

    @property
    def cell_bytes(self) -> Int:
        return self.cell * self.move.target.width

    @property
    def columns(self) -> Int:
        return product(axis.extent for axis in self.across)

    @property
    def rows(self) -> Int:
        return product(axis.extent for axis in self.down)

    @property
    def batch(self) -> list[Var]:
        """The other axes, fastest in the output first."""
        inside = {self.kept, *self.across, *self.down}
        return [axis for axis in reversed(self.move.axes) if axis not in inside]

    @property
    def column_step(self) -> Int:
        """The distance between neighbouring columns in the input."""
        return step_of(self.load.address, self.across[0])

    @property
    def row_step(self) -> Int:
        """The distance between neighbouring rows in the output."""
        return step_of(self.move.address, self.down[0])


def step_of(address: Int, axis: Var) -> Int:
    """The stride of an address that is known to be linear."""
    step = stride(address, axis)
    assert step is not None
    return step


def as_matrix(move: Move, input_weight: int = 1) -> Matrix | None:
    """None unless the move reorders the axes of one input and does nothing else but convert.

    Where both sides could take an axis, the input's run may grow `input_weight` times as long.
    """
    load, conversions = peel_conversions(move.value)
    if not isinstance(load, Load) or move.guard != 1 or not move.axes:
        return None
    if any(stride(load.address, axis) is None for axis in move.axes):
        return None
    writing = list(reversed(move.axes))
    reading = sorted(
        (axis for axis in writing if step_of(load.address, axis) != 0),
        key=lambda axis: _distance(step_of(load.address, axis)),
    )
    kept = None
    if step_of(load.address, writing[0]) == 1 == step_of(move.address, writing[0]):
        kept = writing.pop(0)
        reading.remove(kept)
    if not reading or reading[0] == writing[0] or writing[0] not in reading:
        return None

    across, down = [reading[0]], [writing[0]]
    cell_bytes = typical(kept.extent if kept else 1) * move.target.width
    while True:
        choices = []
        for run, address, weight in ((across, load.address, input_weight), (down, move.address, 1)):
            length = cell_bytes * typical(product(axis.extent for axis in run))
            following = step_of(address, run[-1]) * run[-1].extent
            choices += [
                (length / weight, run, axis)
                for axis in writing
                if length < _LONG_RUN_BYTES
                and axis not in across + down
                and step_of(address, axis) == following
            ]
        if not choices:
            return Matrix(move, load, conversions, kept, tuple(across), tuple(down))
        _, run, axis = min(choices, key=lambda choice: choice[0])
        run.append(axis)


def _distance(step: Int) -> tuple[int, bool]:
    return abs(typical(step)), not isinstance(step, int)
