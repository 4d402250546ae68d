"""Likely values of run-time strides, each worth a fast variant of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from clgen.expr import Expr, Int, Symbol, all_of, any_of, eq, le, stride
from clgen.ir import Buffer, Move, dense_strides

_MAX_GUESSED_RANK = 6


@dataclass(frozen=True)
class Guess:
    name: str
    when: Int
    facts: dict[Expr, Int]
    permutes: bool = False
    """Whether the strides turn a copy into a transpose."""


def stride_guesses(moves: Sequence[Move]) -> Iterator[Guess]:
    """Guesses from the most to the least specific. The last one assumes nothing."""
    buffers = dict.fromkeys(buffer for move in moves for buffer in move.buffers)
    free = [
        b
        for b in buffers
        if b.strides and all(isinstance(s, Symbol) and s.low < 0 for s in b.strides)
    ]
    if free:
        if any(len(buffer.shape) > 1 for buffer in free):
            dense = [(b, dict(enumerate(dense_strides(b.shape)))) for b in free]
            yield _guess("dense", dense, any_if_unused=True)
        yield _guess("rows", [(buffer, {len(buffer.shape) - 1: 1}) for buffer in free])
    sources = [load.buffer for move in moves for load in move.loads]
    if len(sources) == 1 and sources[0] in free and _is_copy(moves[0], sources[0]):
        others = [(b, {len(b.shape) - 1: 1}) for b in free if b != sources[0]]
        for axis in range(len(sources[0].shape) - 1):
            guess = _guess(f"axis{axis}", [(sources[0], {axis: 1}), *others])
            yield replace(guess, permutes=True)
    yield Guess("", 1, {})


def _is_copy(move: Move, source: Buffer) -> bool:
    """Whether the move keeps the source's axes, so that its strides alone may permute them."""
    steps = [stride(move.loads[0].address, axis) for axis in move.axes] if move.loads else []
    kept = [step for step in source.strides if step in steps]
    return steps == kept and len(source.shape) <= _MAX_GUESSED_RANK


def _guess(
    name: str, strides: Sequence[tuple[Buffer, Mapping[int, Int]]], *, any_if_unused: bool = False
) -> Guess:
    facts: dict[Expr, Int] = {}
    tests = []
    for buffer, values in strides:
        for axis, value in values.items():
            symbol = buffer.strides[axis]
            assert isinstance(symbol, Symbol)
            facts[symbol] = value
            # The stride of an axis with one position is never used, and hosts may pass anything.
            unused = le(buffer.shape[axis], 1) if any_if_unused else 0
            tests.append(any_of(eq(symbol, value), unused))
    return Guess(name, all_of(*tests), facts)
