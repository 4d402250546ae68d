"""The index form: boxes of coordinates, each of which writes one part of one buffer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from clgen.expr import Expr, Int, Substitution, Symbol, Var, is_op, product, variable, walk

from .buffers import Buffer
from .lookups import Constants, Renaming, lookups
from .values import Load, Value, conditions, loads, map_loads, rewrite


@dataclass(frozen=True)
class Move:
    """For every point of the box `axes` at which `guard` holds: `target[address] = value`.

    The axes are in the target's order, slowest first. `address` is linear in them, unless the
    move scatters.
    """

    axes: tuple[Var, ...]
    target: Buffer
    address: Int
    value: Value
    guard: Int = 1

    @cached_property
    def loads(self) -> list[Load]:
        """The sources: several mean a choice, as in a concat. Side operands are left out."""
        return loads(self.value)

    @cached_property
    def all_loads(self) -> list[Load]:
        """Of all tensors that are read: sources, side operands and indices."""
        indices = (Load(x.buffer, x.args[0]) for x in lookups(self.expressions))
        found = (*loads(self.value, sides=True), *indices)
        return [load for load in found if not isinstance(load.buffer, Constants)]

    @cached_property
    def scatters(self) -> bool:
        """Whether indices in memory say where it writes."""
        return bool(lookups([self.address]))

    @cached_property
    def conditions(self) -> list[Int]:
        return conditions(self.value) + ([] if self.guard == 1 else [self.guard])

    @property
    def expressions(self) -> list[Int]:
        """Every address and condition."""
        tests = dict.fromkeys([*self.conditions, *conditions(self.value, sides=True)])
        return [self.address, *(load.address for load in loads(self.value, sides=True)), *tests]

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys([*(load.buffer for load in self.all_loads), self.target]))

    @property
    def size(self) -> Int:
        return product(axis.extent for axis in self.axes)

    @cached_property
    def is_fixed(self) -> bool:
        """Whether no extent, address or condition depends on a symbol."""
        return not any(isinstance(node, Symbol) for node in walk([self.size, *self.expressions]))

    @cached_property
    def is_linear(self) -> bool:
        """Whether every source address is a plain sum of coordinates times strides."""
        nodes = walk(load.address for load in self.loads)
        return not any(
            n.variables and is_op(n, "div", "mod", "min", "max", "select", "fetch") for n in nodes
        )

    def substitute(self, replacements: Mapping[Var, Int], axes: Sequence[Int]) -> "Move":
        """The move in terms of other `axes`, among which constants are left out."""
        return self._changed(Substitution(replacements), axes)

    def replace_axis(self, axis: Var, value: Int, new: Sequence[Int]) -> "Move":
        at = self.axes.index(axis)
        return self.substitute({axis: value}, [*self.axes[:at], *new, *self.axes[at + 1 :]])

    def split(self, axis: Var, inner_extent: Int) -> "Move":
        """Split an axis in two. `inner_extent` must divide its extent."""
        outer = variable(f"{axis.name}o", axis.extent // inner_extent)
        inner = variable(f"{axis.name}i", inner_extent)
        return self.replace_axis(axis, outer * inner_extent + inner, (outer, inner))

    def restrict(self, axis: Var, start: Int, count: Int) -> "Move":
        """The part of the move where `start <= axis < start + count`."""
        part = variable(axis.name, count)
        return self.replace_axis(axis, part + start, (part,))

    def assume(self, facts: Mapping[Expr, Int]) -> "Move":
        """The move for calls in which some symbols have the given values."""
        known = Substitution(facts)
        axes = {axis: variable(axis.name, known(axis.extent)) for axis in self.axes}
        replacements: dict[Expr, Int] = {**facts}
        replacements.update(axes.items())
        return self._changed(Substitution(replacements), list(axes.values()))

    def renamed(self, names: Mapping[str, str]) -> "Move":
        """The move with other names for some buffers."""
        value = map_loads(self.value, lambda load: Load(load.buffer.renamed(names), load.address))
        moved = replace(self, target=self.target.renamed(names), value=value)
        return moved._changed(Renaming(names), self.axes) if lookups(self.expressions) else moved

    def _changed(self, change: Substitution, axes: Sequence[Int]) -> "Move":
        kept = tuple(axis for axis in axes if isinstance(axis, Var))
        value = rewrite(self.value, change)
        return Move(kept, self.target, change(self.address), value, change(self.guard))


@dataclass(frozen=True)
class Requirement:
    """A condition of a valid call."""

    condition: Int
    message: str


@dataclass(frozen=True)
class Alias:
    """An output that equals the elements of an input's buffer from `offset` on."""

    output: str
    input: str
    offset: Int


@dataclass(frozen=True)
class Program:
    """A whole spec in index form. Passes run in order; the moves of a pass are independent."""

    inputs: list[Buffer]
    outputs: list[Buffer]
    scratch: list[Buffer]
    passes: list[list[Move]]
    symbols: dict[str, str] = field(default_factory=dict)
    requires: list[Requirement] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    in_place: dict[str, str] = field(default_factory=dict)
    """For each output that is only updated, the input whose buffer it is."""
