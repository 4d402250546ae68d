"""How a work-group of a kernel with several parts finds its part, and its number there."""

from dataclasses import dataclass

from clgen.expr import ANY_INDEX, Int, Var, lt, named
from clgen.schedule import Kernel
from clgen.schedule.parts import Let, Part

# The phases between a kernel's barriers, and how many barriers a part has if it takes part in one.
_PHASES = (("tables", 2), ("read", 0), ("write", 1))


@dataclass(frozen=True)
class Branch:
    part: Part
    is_mine: Int
    """Whether the work-group is this part's, given that it is no earlier one's."""
    is_last: bool
    group: Let
    in_range: Int


@dataclass(frozen=True)
class Dispatch:
    lets: tuple[Let, ...]
    phases: tuple[tuple[str, tuple[Branch, ...]], ...]


def dispatch(kernel: Kernel) -> Dispatch:
    launched, turn, slot, group = (Var(n, ANY_INDEX) for n in ("launched", "turn", "slot", "group"))
    rounds = kernel.rounds
    place = launched if rounds == 1 else slot
    branches = []
    end: Int = 0
    for k, (part, quota) in enumerate(zip(kernel.parts, kernel.quotas, strict=True)):
        start, end = end, named(f"part{k}_end", quota + end)
        number = Let(group, place - start + (0 if rounds == 1 else turn * quota))
        in_range = 1 if rounds == 1 or rounds * quota == part.groups else lt(group, part.groups)
        branches.append(Branch(part, lt(place, end), k == len(kernel.parts) - 1, number, in_range))
    lets = () if rounds == 1 else (Let(turn, launched // end), Let(slot, launched % end))
    phases = ((name, tuple(b for b in branches if b.part.barriers >= n)) for name, n in _PHASES)
    return Dispatch(lets, tuple(phase for phase in phases if phase[1]))
