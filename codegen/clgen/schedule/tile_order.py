"""The order in which work-groups take tiles."""

from collections.abc import Sequence

from clgen.expr import Int, Var, dot
from clgen.ir import Move, dense_strides, typical

from .parts import Let
from .targets import Target
from .tile_grid import Grid


def group_order(
    move: Move, grid: Grid, reads: Sequence[Var], unit_bytes: int, target: Target
) -> tuple[list[Var], list[Let]]:
    """The digits of a work-group's number, fastest first, and the tile numbers made of several."""
    writes = move.axes[::-1]
    left = {a: n.extent for a, n in grid.number.items() if isinstance(n, Var)}
    taken: dict[Var, list[Int]] = {axis: [] for axis in move.axes}
    sequence: list[tuple[Var, int]] = []

    def take(axis: Var, count: Int) -> None:
        sequence.append((axis, len(taken[axis])))
        taken[axis].append(count)
        left[axis] = left[axis] // count
        if left[axis] == 1:
            del left[axis]

    def reach(order: Sequence[Var], wanted: int) -> None:
        run = unit_bytes
        for axis in order:
            run *= typical(grid.advance.get(axis, 1))
            for count in taken[axis]:
                run *= typical(count)
            if run >= wanted:
                return
            if axis in left:
                count = left[axis]
                if isinstance(count, int):
                    least = -(-wanted // run)
                    count = next(
                        (k for k in range(least, min(count, 4096)) if count % k == 0), count
                    )
                take(axis, count)
                run *= typical(count)
                if axis in left:
                    return

    mode = target.knob("order", 1)
    if mode == 0 or not move.is_fixed:
        for pair in zip(writes, reads, strict=True):
            for axis in pair:
                if axis in left:
                    take(axis, left[axis])
    elif mode > 1:
        reach(writes, target.knob("first", 0))
        reach(reads, mode)
    for axis in writes:
        if axis in left:
            take(axis, left[axis])

    pieces: dict[Var, list[Var]] = {}
    lets = []
    for axis, number in grid.number.items():
        if isinstance(number, Var):
            pieces[axis] = [number]
            if len(taken[axis]) > 1:
                pieces[axis] = [Var(f"{number.name}_{k}", n) for k, n in enumerate(taken[axis])]
                lets.append(Let(number, dot(pieces[axis][::-1], dense_strides(taken[axis][::-1]))))
    return [pieces[axis][k] for axis, k in sequence], lets
