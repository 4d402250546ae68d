"""Turn the tensors that must reach memory into moves, and order those into passes."""

from collections.abc import Callable, Sequence
from itertools import count

from clgen.expr import Int, Var, product, stride

from .buffers import Buffer
from .lookups import lookups
from .moves import Alias, Move, Program
from .nodes import Node, coordinates
from .probe import apparent_stride
from .simplify import simplify, straighten
from .values import Load

# Below this many elements, a second launch costs more than scattered reads.
_MIN_TWO_PASS_SIZE = 1 << 18
_SECTOR_BYTES = 32


def move_into(x: Node, buffer: Buffer, place: Sequence[Int] | None = None, guard: Int = 1) -> Move:
    """Write `x`. `place` and `guard` are in terms of its coordinates."""
    point = coordinates(x.shape)
    axes = tuple(axis for axis in point if isinstance(axis, Var))
    address = buffer.address(point if place is None else place)
    return simplify(Move(axes, buffer, address, x.value_at(point), guard))


def is_scattered(x: Node) -> bool:
    """Whether `x` is large and no box of its coordinates reads neighbouring elements."""
    size = product(x.shape)
    if not isinstance(size, int) or size < _MIN_TWO_PASS_SIZE or x.weight > 1:
        return False
    move = move_into(x, Buffer.dense("", x.dtype, x.shape))
    if move.is_linear or lookups(move.expressions) or straighten(move):
        return False
    load = move.loads[0]
    steps = (apparent_stride(move, load.address, axis) for axis in move.axes)
    return all(step * load.buffer.width >= _SECTOR_BYTES or step == 0 for step in steps)


class Passes:
    """The inputs, outputs and scratch tensors of a graph."""

    def __init__(self) -> None:
        self.inputs: list[Buffer] = []
        self.outputs: list[tuple[Node, Buffer]] = []
        self.outputs_in_place: dict[str, tuple[str, list[Move]]] = {}
        self._stored: dict[Node, Node] = {}
        self._scratch: list[tuple[Buffer, Callable[[Buffer], list[Move]], str]] = []

    def store(self, x: Node, reason: str) -> Node:
        """`x`, read back from scratch memory."""
        if x not in self._stored:
            self._stored[x] = self.scratch(x.shape, x.dtype, lambda b: [move_into(x, b)], reason)
        return self._stored[x]

    def scratch(
        self, shape: Sequence[Int], dtype: str, write: Callable[[Buffer], list[Move]], reason: str
    ) -> Node:
        """A tensor that some moves write one after the other, if anything reads it."""
        buffer = Buffer.dense(f"#{len(self._scratch)}", dtype, shape)
        self._scratch.append((buffer, write, reason))
        return Node.whole(buffer, shape, dtype)

    def program(self) -> Program:
        outputs = [buffer for _, buffer in self.outputs]
        updated = self.outputs_in_place
        whole = [(x, b) for x, b in self.outputs if 0 not in x.shape and b.name not in updated]
        moves = [move_into(x, buffer) for x, buffer in whole]
        aliases = [alias for move in moves if (alias := self._alias(move))]
        moves += (move for _, some in updated.values() for move in some)

        read = {load.buffer.name for move in moves for load in move.all_loads}
        scratch: dict[Buffer, str] = {}
        for buffer, write, reason in reversed(self._scratch):
            if buffer.name in read:
                moves[:0] = writes = write(buffer)
                read.update(load.buffer.name for move in writes for load in move.all_loads)
                scratch[buffer] = reason

        ready: dict[str, int] = {}
        passes: list[list[Move]] = []
        for move in moves:
            level = max(ready.get(buffer.name, 0) for buffer in move.buffers)
            ready[move.target.name] = level + 1
            if level == len(passes):
                passes.append([])
            passes[level].append(move)

        taken = {buffer.name for buffer in self.inputs + outputs}
        free = (name for k in count() if (name := f"t{k}") not in taken)
        names = {buffer.name: next(free) for buffer in reversed(scratch)}
        return Program(
            self.inputs,
            outputs,
            [buffer.renamed(names) for buffer in reversed(scratch)],
            [[move.renamed(names) for move in moves] for moves in passes] if names else passes,
            aliases=aliases,
            in_place={output: source for output, (source, _) in updated.items()},
            notes=[
                f"{names[b.name]} takes a pass of its own: {scratch[b]}" for b in reversed(scratch)
            ],
        )

    def _alias(self, move: Move) -> Alias | None:
        load, target = move.value, move.target
        if not isinstance(load, Load) or load.buffer.name.startswith("#") or len(move.axes) > 1:
            return None
        if not target.is_dense or target.offset != 0 or target.image or load.buffer.image:
            return None
        if lookups([load.address]) or any(stride(load.address, axis) != 1 for axis in move.axes):
            return None
        return Alias(target.name, load.buffer.name, load.address - move.address)
