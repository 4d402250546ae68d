"""A plan: the kernels that run a program, for each kind of call."""

from dataclasses import dataclass

from clgen.expr import Int, all_of, ceil_div, maximum, named, total
from clgen.ir import Program

from .parts import Part
from .targets import Target

# Parts that share a buffer take turns in rounds of about this many work-groups, so that the cache
# lines they share are still cached when the next part comes to them.
_GROUPS_PER_ROUND = 256
_MAX_INTERLEAVED = 16


@dataclass(frozen=True)
class Kernel:
    """One launch. A portable kernel loops over its parts with any work-group size.

    The parts with the most barriers stand first.
    """

    parts: tuple[Part, ...]
    index_bits: int
    interleave: bool = False

    @property
    def is_portable(self) -> bool:
        return self.parts[0].is_portable

    @property
    def local_size(self) -> int:
        return self.parts[0].local_size

    @property
    def local_bytes(self) -> int:
        return max(part.local_bytes for part in self.parts)

    @property
    def family(self) -> str:
        families = [part.family for part in self.parts]
        return next((family for family in families if family != "direct"), "direct")

    @property
    def rounds(self) -> Int:
        if not self.interleave or not 1 < len(self.parts) <= _MAX_INTERLEAVED:
            return 1
        count = total(part.groups for part in self.parts)
        return named("rounds", maximum(count // _GROUPS_PER_ROUND, 1))

    @property
    def quotas(self) -> list[Int]:
        """How many work-groups of each round go to each part."""
        rounds = self.rounds
        return [
            named(f"part{k}_groups", ceil_div(p.groups, rounds)) for k, p in enumerate(self.parts)
        ]

    @property
    def groups(self) -> Int:
        if self.is_portable:
            return maximum(*(part.groups for part in self.parts))
        return self.rounds * total(self.quotas) if len(self.parts) > 1 else self.parts[0].groups


@dataclass(frozen=True)
class Variant:
    name: str
    kernels: tuple[Kernel, ...]
    needs: Int = 1
    """What its kernels assume of the shapes and strides."""
    in_range: Int = 1
    """Whether its indices are wide enough."""
    suits: Int = 1
    """Whether it is faster than the later variants."""
    drawback: str = ""

    @property
    def valid(self) -> Int:
        return all_of(self.needs, self.in_range)

    @property
    def when(self) -> Int:
        return all_of(self.needs, self.suits, self.in_range)


@dataclass(frozen=True)
class Plan:
    """The first variant whose condition holds runs; `portable` serves any call on any device."""

    program: Program
    target: Target
    variants: tuple[Variant, ...]
    portable: tuple[Kernel, ...]
