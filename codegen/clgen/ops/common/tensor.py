"""A tensor as ops see it: a node of the graph, and its quantisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clgen.expr import Int
from clgen.ir import Node, Quant, Update


@dataclass(frozen=True)
class Tensor:
    node: Node
    quant: Quant | None = None
    image: tuple[int, ...] | None = None
    """That of the storage that its op names, should the tensor be an output."""
    update: Update | None = None
    """For the result of an op that works in place: what is written into `node`, an input."""

    @property
    def shape(self) -> tuple[Int, ...]:
        return tuple(self.node.shape)

    @property
    def rank(self) -> int:
        return len(self.node.shape)

    @property
    def dtype(self) -> str:
        return self.node.dtype

    @property
    def fill(self) -> Int:
        """The stored value that stands for zero."""
        return self.quant.zero_point if self.quant else 0

    def moved(self, node: Node) -> "Tensor":
        """The result of moving this tensor's elements, which keeps their quantisation."""
        return replace(self, node=node)


def show(sizes: Sequence[Int]) -> str:
    """A shape or another list of sizes, as messages print it."""
    return f"[{', '.join(map(str, sizes))}]"
