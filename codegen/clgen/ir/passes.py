"""Turn the tensors that must reach memory into moves, and order those into passes."""

from itertools import count

from clgen.expr import Var, product, stride

from .buffers import Buffer
from .moves import Alias, Move, Program
from .nodes import Node, coordinates
from .probe import apparent_stride
from .simplify import simplify, straighten
from .values import Load

# Below this many elements, a second launch costs more than scattered reads.
_MIN_TWO_PASS_SIZE = 1 << 18
_SECTOR_BYTES = 32


def move_into(x: Node, buffer: Buffer) -> Move:
    point = coordinates(x.shape)
    axes = tuple(axis for axis in point if isinstance(axis, Var))
    return simplify(Move(axes, buffer, buffer.address(point), x.value_at(point)))


def is_scattered(x: Node) -> bool:
    """Whether `x` is large and no box of its coordinates reads neighbouring elements."""
    size = product(x.shape)
    if not isinstance(size, int) or size < _MIN_TWO_PASS_SIZE or x.weight > 1:
        return False
    move = move_into(x, Buffer.dense("", x.dtype, x.shape))
    if move.is_linear or straighten(move):
        return False
    load = move.loads[0]
    steps = (apparent_stride(move, load.address, axis) for axis in move.axes)
    return all(step * load.buffer.width >= _SECTOR_BYTES or step == 0 for step in steps)


class Passes:
    """The inputs, outputs and scratch tensors of a graph."""

    def __init__(self) -> None:
        self.inputs: list[Buffer] = []
        self.outputs: list[tuple[Node, Buffer]] = []
        self._stored: dict[Node, tuple[Buffer, str]] = {}

    def store(self, x: Node, reason: str) -> Node:
        """`x`, read back from scratch memory."""
        if x not in self._stored:
            self._stored[x] = Buffer.dense(f"#{len(self._stored)}", x.dtype, x.shape), reason
        return Node.whole(self._stored[x][0], x.shape, x.dtype)

    def program(self) -> Program:
        outputs = [buffer for _, buffer in self.outputs]
        moves = [move_into(x, buffer) for x, buffer in self.outputs if 0 not in x.shape]
        aliases = [alias for move in moves if (alias := self._alias(move))]

        read = {load.buffer.name for move in moves for load in move.all_loads}
        scratch: dict[Buffer, str] = {}
        for x, (buffer, reason) in reversed(self._stored.items()):
            if buffer.name in read:
                moves.insert(0, move_into(x, buffer))
                read.update(load.buffer.name for load in moves[0].all_loads)
                scratch[buffer] = reason

        ready: dict[str, int] = {}
        passes: list[list[Move]] = []
        for move in moves:
            level = max((ready.get(load.buffer.name, 0) for load in move.all_loads), default=0)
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
        if any(stride(load.address, axis) != 1 for axis in move.axes):
            return None
        return Alias(target.name, load.buffer.name, load.address - move.address)
