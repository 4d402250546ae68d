"""What every lowering works with: the graph, the symbols, and the checks on parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from clgen.expr import Expr, Int, ge, is_op, ne, symbol, walk
from clgen.ir import Graph, Requirement
from clgen.ops.common.tensor import Tensor, show
from clgen.spec import DTYPES, SpecError, parse_size
from clgen.spec.limits import MAX_CONSTANT_BYTES

SHAPES_SHOWN = 4


@dataclass
class Context:
    """The state of one spec's lowering.

    `place` and `operands` say what is being lowered now, so that every message can name them.
    """

    kinds: dict[str, str]
    graph: Graph = field(default_factory=Graph)
    requirements: dict[Int, Requirement] = field(default_factory=dict)
    inputs: list[Tensor] = field(default_factory=list)
    tables: dict[str, int] = field(default_factory=dict)
    """The bytes of each list of constants."""
    place: str = ""
    operands: Sequence[Tensor] = ()

    @property
    def operand(self) -> Tensor:
        """The operand of an op that takes one."""
        return self.operands[0]

    def enter(self, place: str, operands: Sequence[Tensor] = ()) -> None:
        self.place, self.operands = place, operands

    def error(self, problem: str) -> SpecError:
        return SpecError(self._message(problem))

    def require(self, condition: Int, problem: str) -> None:
        """Check a condition now if it is known, else before each launch."""
        if isinstance(condition, Expr):
            if condition not in self.requirements:
                self.requirements[condition] = Requirement(condition, self._message(problem))
        elif not condition:
            raise self.error(problem)

    @contextmanager
    def checking(self, parameter: str) -> Iterator[None]:
        """Say where we are in any `SpecError` that other code raises."""
        try:
            yield
        except SpecError as error:
            raise self.error(f"{parameter}: {error}") from None

    def integer(self, value: int | str) -> Int:
        """A number or a formula of the spec, as an expression."""
        if isinstance(value, int):
            return value
        with self.checking("formula"):
            result = parse_size(value, lambda name: symbol(name, self.kinds[name] == "int"))
        for node in walk([result]):
            if is_op(node, "div", "mod"):
                self.require(ne(node.args[1], 0), f"formula {value!r} must not divide by 0")
        return result

    def size(self, value: int | str, parameter: str, least: int = 0) -> Int:
        """Like `integer`, for a parameter that has a least value."""
        size = self.integer(value)
        self.require(ge(size, least), f"{parameter} ({size}) must be at least {least}")
        return size

    def sizes(self, values: Iterable[int | str], parameter: str, least: int = 0) -> list[Int]:
        return [self.size(value, f"{parameter}[{i}]", least) for i, value in enumerate(values)]

    def pairs(self, values: Iterable[Iterable[int | str]], parameter: str) -> list[tuple[Int, Int]]:
        """A list of [before, after]."""
        sized = (self.sizes(pair, f"{parameter}[{i}]") for i, pair in enumerate(values))
        return [(before, after) for before, after in sized]

    def expect_per_axis(self, values: Sequence[object], parameter: str, rank: int) -> None:
        if len(values) != rank:
            raise self.error(f"{parameter} needs one entry per axis: {rank}, not {len(values)}")

    def axis(self, axis: int, rank: int, parameter: str = "axis") -> int:
        """An axis counted from the front."""
        if not -rank <= axis < rank:
            choices = f"use {-rank} to {rank - 1}" if rank else "a scalar has no axes"
            raise self.error(f"{parameter}: {axis} is out of range; {choices}")
        return axis % rank

    def view(
        self, x: Tensor, shape: Sequence[Int], index: Callable[[Sequence[Int]], Sequence[Int]]
    ) -> Tensor:
        """The tensor whose element at `coordinates` is that of `x` at `index(coordinates)`."""
        return x.moved(self.graph.view(x.node, tuple(shape), index))

    def table(self, dtype: str, numbers: Sequence[float]) -> Tensor:
        """A list of constants as a tensor."""
        node = self.graph.table(dtype, numbers)
        self.tables[repr((dtype, numbers))] = len(numbers) * DTYPES[dtype].size
        if sum(self.tables.values()) > MAX_CONSTANT_BYTES:
            raise self.error(
                f"the spec's lists of constants are past the limit of {MAX_CONSTANT_BYTES:,} "
                "bytes; pass some as tensors"
            )
        return Tensor(node)

    def _message(self, problem: str) -> str:
        shapes = [show(x.shape) for x in self.operands[:SHAPES_SHOWN]]
        if not shapes:
            return f"{self.place}: {problem}"
        if len(self.operands) > SHAPES_SHOWN:
            shapes.append(f"and {len(self.operands) - SHAPES_SHOWN} more")
        label = "operand shape" if len(shapes) == 1 else "operand shapes"
        return f"{self.place}: {problem} ({label} {', '.join(shapes)})"
