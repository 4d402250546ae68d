"""A model's graph in a form that is the same for every file format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from clgen.expr import Int

Shape = tuple[Int, ...]
# A value that involves dynamic dimensions is an array of objects, with expressions among them.
Value = NDArray[Any]
# An op of a spec, with expressions where the spec has formulas.
OpForm = dict[str, Any]
# A shape as far as it is known: an extent may be only a name, or nothing at all.
PartialShape = Sequence[Int | str | None]

ARITHMETIC = ("add", "subtract", "multiply", "divide")
CONVERSIONS = ("cast", "quantize", "dequantize", *ARITHMETIC)


class Unsupported(Exception):
    """A node cannot become part of a spec. The message says why."""


class Unknown(Unsupported):
    """A tensor's type or rank could not be derived."""


class Quant(NamedTuple):
    """Per-tensor quantisation."""

    scale: float
    zero_point: int


class AxisQuant(NamedTuple):
    """Quantisation with a scale for each element of an axis."""

    scales: list[float]
    zero_points: list[int]
    axis: int


@dataclass(eq=False)
class Tensor:
    """A tensor of the model. `compute` gives its value, if that does not depend on input data.

    `declared` is what the file claims about its shape, and `shape` what has been derived. If
    its type or rank is unknown because that of an earlier tensor is, that one is `lost_at`. It
    `may_be_empty` if it can have no elements although the model's inputs have some.
    """

    name: str
    index: int | None = None
    dtype: str | None = None
    shape: Shape | None = None
    declared: PartialShape | None = None
    may_be_empty: bool = False
    quant: Quant | None = None
    axis_quant: AxisQuant | None = None
    producer: Node | None = field(default=None, repr=False)
    lost_at: Tensor | None = field(default=None, repr=False)
    compute: Callable[[], Value] | None = None
    needs: list[Tensor] = field(default_factory=list, repr=False)
    _value: Value | Unsupported | None = None

    @property
    def is_known(self) -> bool:
        """Whether the value follows from constants and shapes alone."""
        return self.compute is not None

    @property
    def dims(self) -> Shape:
        if self.shape is None:
            raise Unknown(f"the rank of {(self.lost_at or self).name!r} is unknown")
        return self.shape

    def value(self) -> Value:
        """The contents, worked out on first use, after those of the tensors it `needs`."""
        pending = [self]
        while self._value is None:
            tensor = pending[-1]
            if missing := [other for other in tensor.needs if other._value is None]:
                pending += missing
                continue
            if tensor.compute is None:
                raise Unsupported(f"its parameter {self.name!r} depends on the input data")
            if tensor._value is None:
                try:
                    tensor._value = tensor.compute()
                except Unsupported as error:
                    tensor._value = error
            pending.pop()
        if isinstance(self._value, Unsupported):
            raise self._value.with_traceback(None)
        return self._value


@dataclass(eq=False)
class Node:
    """A node of the model.

    `captures` are the tensors that its nested graphs read. A pure node gives the same results for
    the same inputs. A node with side effects runs `after` the one before it. `defect` says why
    nothing may replace the node, if that is so. It also stands for the nodes that it has
    `absorbed`, whose parameters follow its own inputs.
    """

    index: int
    name: str
    kind: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    attributes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    captures: list[Tensor] = field(default_factory=list, repr=False)
    is_pure: bool = True
    after: Node | None = field(default=None, repr=False)
    defect: str | None = None
    absorbed: list[Node] = field(default_factory=list, repr=False)

    @property
    def label(self) -> str:
        return self.name or f"{self.kind}#{self.index}"

    @property
    def reads(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor] + self.captures

    def has_input(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def input(self, position: int) -> Tensor:
        tensor = self.inputs[position] if position < len(self.inputs) else None
        if tensor is None:
            raise Unsupported(f"its input {position} is missing")
        return tensor

    def attribute(self, name: str) -> Any:
        if name not in self.attributes:
            raise Unsupported(f"its attribute {name!r} is missing")
        return self.attributes[name]

    def sizes(self, position: int) -> list[Int]:
        """An integer parameter, flattened. It may involve dynamic dimensions."""
        tensor = self.input(position)
        if tensor.is_known and "int" not in str(tensor.dtype):
            raise Unsupported(f"its parameter {tensor.name!r} is {tensor.dtype}, not an integer")
        return list(tensor.value().ravel().tolist())

    def scalar(self, position: int) -> Any:
        """A parameter that is one number."""
        tensor = self.input(position)
        if tensor.value().size != 1:
            raise Unsupported(f"its parameter {tensor.name!r} is not a single value")
        return tensor.value().item()


@dataclass
class Movement:
    """What a node does, as the ops of a spec whose inputs are `operands` and then `sides`.

    The operands are the data that moves, and the sides are indices, scales and the like. Unless it
    says otherwise, the first op reads all, and the last gives the results.

    `reads` and `writes` are the quantisation that the ops take their operands to have, and that
    they give their results.
    """

    operands: list[Tensor]
    ops: list[OpForm]
    reads: list[Quant | None]
    writes: Quant | None
    sides: list[Tensor] = field(default_factory=list)
    results: list[str] = field(default_factory=list)

    @property
    def inputs(self) -> list[tuple[Tensor, Quant | None]]:
        return [*zip(self.operands, self.reads, strict=True), *((x, None) for x in self.sides)]

    @property
    def is_alias(self) -> bool:
        """Whether a runtime needs no copy for it."""
        source, *others = self.operands
        return not others and all(
            op["op"] == "reshape" or (op["op"] == "cast" and op["dtype"] == source.dtype)
            for op in self.ops
        )

    @property
    def computes(self) -> bool:
        return self.ops[0]["op"] in ARITHMETIC

    @property
    def converts(self) -> bool:
        return any(op["op"] in CONVERSIONS for op in self.ops)


Translator = Callable[[Node], Movement]
Formula = Callable[..., Any]


class Model(ABC):
    """A graph whose nodes are in execution order, with what only its file format knows."""

    translators: Mapping[str, Translator]
    # Shape arithmetic: functions of a node and its input values, as arrays of Python objects.
    formulas: Mapping[str, Formula]
    # The translators of arithmetic, which is taken only where that saves a pass.
    arithmetic: Mapping[str, Translator]
    # The kinds of node that read only the shape of their input.
    shape_readers: Mapping[str, Callable[[Node], Any]]
    # What a user can do about a tensor whose type or rank is unknown.
    remedy: str

    def __init__(self) -> None:
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.nodes: list[Node] = []
        # Movement nodes in nested graphs, each with the place where it is.
        self.nested: list[tuple[Node, str]] = []

    @abstractmethod
    def infer(self, node: Node) -> list[PartialShape | None]:
        """The shapes of a node's outputs, from those of its inputs. Also sets their dtypes."""

    @abstractmethod
    def run(self, node: Node, values: list[Value]) -> list[Value] | None:
        """Evaluate a node on plain numbers, or give None to leave it to the formulas."""
