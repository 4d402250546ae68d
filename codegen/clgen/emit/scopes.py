"""Declarations of index values, of which a block gets only those that it reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from clgen.expr import ANY_INDEX, Int, Var, low, named
from clgen.schedule.parts import Digits, Let

from .index import IndexPrinter

Declared = Let | Digits | Sequence[Let]


@dataclass(frozen=True)
class Assignment:
    """`name = value`, which `declares` the name unless it is a later value of a mutable one."""

    name: str
    value: Int | str
    is_constant: bool = True
    declares: bool = True

    def text(self, printer: IndexPrinter) -> str:
        value = self.value if isinstance(self.value, str) else printer.whole(self.value, self.name)
        kind = ("const " if self.is_constant else "") + f"{printer.type} " if self.declares else ""
        return f"{kind}{self.name} = {value};"


def assignments(declared: Declared, rest: str, printer: IndexPrinter) -> Iterator[Assignment]:
    """For digits, `rest` names what is left of the number after each."""
    if not isinstance(declared, Digits):
        lets = [declared] if isinstance(declared, Let) else declared
        yield from (Assignment(let.variable.name, let.value) for let in lets)
        return
    source, inner = declared.source, declared.axes[:-1]
    for count, axis in enumerate(inner):
        extent, name = axis.extent, f"{axis.name}_extent"
        if low(extent) < 0:  # No valid call has that, and it would rule out a fast division.
            extent = named(name, extent, 0)
        printer.name_hint(extent, name)
        yield Assignment(axis.name, source % extent)
        source //= extent
        if axis is not inner[-1]:
            yield Assignment(rest, source, is_constant=False, declares=count == 0)
            source = Var(rest, ANY_INDEX)
    yield from (Assignment(axis.name, source) for axis in declared.axes[-1:])


def block(wanted: Sequence[Assignment], body: Callable[[], str], printer: IndexPrinter) -> str:
    """`body`, after the assignments that it reads, be it through later ones."""
    outer, printer.read = printer.read, set()
    lines = [body().rstrip()]
    for assignment in reversed(wanted):
        if assignment.name in printer.read:
            if assignment.declares:
                printer.read.remove(assignment.name)
            lines.insert(0, assignment.text(printer))
    printer.read |= outer
    return "\n".join(lines) + "\n"
