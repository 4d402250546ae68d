"""What a kernel family hands back: parts of a kernel, each serving a range of work-groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum, auto

from clgen.expr import ANY_INDEX, Expr, Int, Op, Var, all_of, conjuncts, product, terms
from clgen.ir import Buffer, Move


@dataclass(frozen=True)
class Let:
    """A named index value in the kernel."""

    variable: Var
    value: Int


@dataclass(frozen=True)
class Digits:
    """Declares `axes`, fastest first, as the digits of the number `source`."""

    source: Int
    axes: tuple[Var, ...]

    @classmethod
    def of(cls, source: Int, axes: Sequence[Int]) -> "Digits":
        return cls(source, tuple(axis for axis in axes if isinstance(axis, Var)))

    @property
    def count(self) -> Int:
        return product(axis.extent for axis in self.axes)

    @property
    def quotients(self) -> list[Int]:
        """For each axis but the last, what is left of `rest` after it."""
        rest = Var("rest", ANY_INDEX)
        return [rest // axis.extent for axis in self.axes[:-1]]


@dataclass(frozen=True)
class Part:
    """One move, scheduled.

    The template `kernels/<template>.cl.j2` lays out `body`. It can use the index variables
    `group`, from 0 to `groups`, and `lid`, from 0 to `local_size`.
    """

    family: str
    template: str
    move: Move
    body: object
    groups: Int
    local_size: int
    summary: str
    local_bytes: int = 0
    reason: str = ""
    """Why this family was chosen."""
    barriers: int = 0
    """One parts the phases `read` and `write`; a second has `tables` before it.

    The template lays out the `phase` that it is asked for, or for `whole` all, with the barriers.
    """
    lanes: int | None = None
    """The most elements that one load or store moves, if that is a fixed number."""
    is_portable: bool = False
    """Whether it loops over its work with any launch size, and so uses no `group` or `lid`."""


class Role(Enum):
    """How wide a range of calls an option serves, for when only a few options are kept."""

    SPECIAL = auto()
    ANY_TRANSPOSE = auto()
    """A tile that asks for no alignment and no particular shape."""
    STOPGAP = auto()
    """Better than single elements, but needless beside a replayed tile."""
    SINGLE_ELEMENTS = auto()


@dataclass(frozen=True)
class Option:
    """A way to run a move, which is correct for the calls where `when` holds."""

    name: str
    when: Int
    parts: tuple[Part, ...]
    role: Role = Role.SPECIAL
    suits: Int = 1
    """Those of these calls for which it is faster than the more general options."""
    in_range: Int = 1
    """What it asks of the indices, beyond that they fit in 32 bits."""
    drawback: str = "it is slower at these sizes"
    """Why it does not suit a call, for `explain`."""

    @property
    def taken(self) -> Int:
        return all_of(self.when, self.suits, self.in_range)


def reachable(options: Sequence[Option]) -> list[Option]:
    """The options up to the first that always holds, without those that an earlier one hides."""
    return [option for option in _unhidden(options) if _can_hold(option.taken)]


def _unhidden(options: Sequence[Option]) -> list[Option]:
    """With those that suit no call, since the options that beat them may yet be ruled out."""
    kept: list[Option] = []
    for option in options:
        needs = set(conjuncts(option.taken))
        if _can_hold(option.when) and not any(
            set(conjuncts(other.taken)) <= needs for other in kept
        ):
            kept.append(option)
    return kept


def _can_hold(condition: Int) -> bool:
    """False if the condition is 0, or has two bounds on one expression that contradict."""
    starts: dict[Int, int] = {}
    for test in conjuncts(condition):
        if isinstance(test, Op) and test.kind == "nonnegative":
            start = terms(test.args[0]).get((), 0)
            rest = test.args[0] - start
            if -rest in starts and start + starts[-rest] < 0:
                return False
            starts[rest] = min(start, starts.get(rest, start))
    return condition != 0


def combine(choices: Sequence[Sequence[Option]]) -> list[Option]:
    """Options for several moves at once: everyone's first, then everyone's second, and so on."""
    choices = [_unhidden(options) for options in choices]
    combined = []
    for rank in range(max(map(len, choices), default=1)):
        picked = [options[min(rank, len(options) - 1)] for options in choices]
        lead = max(choices, key=len)[rank] if choices else Option("fixed", 1, ())
        parts = tuple(part for option in picked for part in option.parts)
        when, suits = all_of(*(o.when for o in picked)), all_of(*(o.suits for o in picked))
        combined.append(replace(lead, when=when, suits=suits, parts=parts))
    return _unhidden(combined)


def expressions_in(body: object) -> Iterator[Expr]:
    """Every expression that a part's body holds."""
    if isinstance(body, Expr):
        yield body
    elif isinstance(body, Digits):
        yield from expressions_in([body.source, body.quotients])
    elif isinstance(body, list | tuple):
        for item in body:
            yield from expressions_in(item)
    elif is_dataclass(body) and not isinstance(body, Buffer):
        yield from expressions_in([getattr(body, field.name) for field in fields(body)])
