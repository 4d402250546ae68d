"""A value as a source, which is scheduled, and an epilogue, which runs just before the store."""

from dataclasses import dataclass

from clgen.expr import Int, Substitution, Var, variable

from .values import Apply, Change, Function, Value, rewrite


def element(lanes: int) -> Int:
    """Counts the elements of a word of `lanes`.

    Where a value stands for such a word, its source is given at the first element. Its side
    operands are given at this one, so they may follow the lanes in any way.
    """
    return variable("element", lanes)


@dataclass(frozen=True)
class Step:
    fn: Function
    sides: tuple[Value, ...]


@dataclass(frozen=True)
class Epilogue:
    """The functions around a source, innermost first. Side operands load at output coordinates."""

    steps: tuple[Step, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.steps)

    @property
    def has_sides(self) -> bool:
        return any(step.sides for step in self.steps)

    def around(self, source: Value) -> Value:
        for step in self.steps:
            source = Apply(step.fn, (source, *step.sides))
        return source

    def at(self, change: Change) -> "Epilogue":
        """The epilogue in other coordinates."""
        steps = (Step(s.fn, tuple(rewrite(x, change) for x in s.sides)) for s in self.steps)
        return Epilogue(tuple(steps))

    def joined(self, unit: Int, lanes: int) -> "Epilogue":
        """The epilogue of one word that holds the words of `lanes` at all values of `unit`."""
        if not isinstance(unit, Var) or not self.has_sides:
            return self
        assert isinstance(unit.extent, int)
        inner, whole = element(lanes), element(unit.extent * lanes)
        places = {unit: whole // lanes} | ({inner: whole % lanes} if isinstance(inner, Var) else {})
        return self.at(Substitution(places))


def split_epilogue(value: Value) -> tuple[Value, Epilogue]:
    steps: list[Step] = []
    while isinstance(value, Apply):
        steps.insert(0, Step(value.fn, value.operands[1:]))
        value = value.operands[0]
    return value, Epilogue(tuple(steps))
