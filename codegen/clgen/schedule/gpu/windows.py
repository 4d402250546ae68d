"""The aligned words that hold what a work-item's patch reads of one tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product as combinations

from clgen.expr import (
    Int,
    Substitution,
    Var,
    all_of,
    collect,
    conjuncts,
    dot,
    eq,
    high,
    negate,
    product,
    terms,
    total,
    variable,
    variables,
)
from clgen.ir import Apply, Buffer, Constants, Load, Select, Value, dense_strides
from clgen.schedule.targets import WORD_BYTES
from clgen.schedule.vectors import is_multiple

_MOST_ROW_BYTES = 160
# At most this many times the bytes that are used may be read.
_SPARSEST = 2


@dataclass(frozen=True)
class Words(Buffer):
    """Elements in a private array of 32-bit words."""


@dataclass(frozen=True)
class Window:
    """At each turn of `loops`, `lanes` elements go from `load` to vector `slot` of `words`."""

    words: Words
    loops: tuple[Var, ...]
    load: Load
    lanes: int
    slot: Int
    guard: Int
    place: Int
    """Where in `words` the patch finds its element."""
    when: Int
    """The calls in which the words are aligned and lie within the buffer."""

    @property
    def size(self) -> int:
        return high(self.words.bytes)


class Windows:
    """Those of a patch with the coordinates `own`. Each `step` has words of its own."""

    def __init__(self, own: Sequence[Var], step: Int) -> None:
        self._own, self._step = own, step
        self._tried: dict[tuple[Load, tuple[Int, ...]], Window | None] = {}

    @property
    def found(self) -> list[Window]:
        return [each for each in self._tried.values() if each]

    def holds(self, buffer: Buffer) -> bool:
        return any(each.load.buffer == buffer for each in self.found)

    def fetched(self, value: Value, needs: tuple[Int, ...] = ()) -> Value:
        """`value`, reading from windows where it can. It is used where all `needs` hold."""
        match value:
            case Load(buffer) if not isinstance(buffer, Constants):
                if (value, needs) not in self._tried:
                    name = f"held{len(self.found)}"
                    self._tried[value, needs] = _window(name, value, needs, self._own, self._step)
                window = self._tried[value, needs]
                return Load(window.words, window.place) if window else value
            case Select(test, first, second):
                first = self.fetched(first, (*needs, *conjuncts(test)))
                return Select(test, first, self.fetched(second, (*needs, negate(test))))
            case Apply(fn, operands):
                return Apply(fn, tuple(self.fetched(operand, needs) for operand in operands))
        return value


def _window(
    name: str, load: Load, needs: Sequence[Int], own: Sequence[Var], step: Int
) -> Window | None:
    """None if the load reads no neighbouring elements."""
    mine, width = frozenset(own), load.buffer.width
    tests = [need for need in needs if variables(need) & mine]
    if width > WORD_BYTES or any(not variables(test) <= mine for test in tests):
        return None
    strides = [
        (abs(stride), product(atoms) * stride)
        for atoms, stride in collect(load.address).items()
        if atoms and isinstance(stride, int) and variables(product(atoms)) <= mine
    ]
    strides.sort(key=lambda pair: pair[0])
    guard = all_of(*(need for need in needs if need not in tests))
    for count in range(len(strides), 0, -1):
        near = total(term for _, term in strides[:count])
        rows = [axis for axis in own if axis in variables(load.address - near)]
        if any(axis in variables(x) for axis in rows for x in (near, *tests)):
            continue
        used = _values(near, all_of(*tests), own)
        length = max(used, default=0) - min(used, default=0) + 1
        if 1 < length <= min(_SPARSEST * len(used), _MOST_ROW_BYTES // width):
            return _covering(name, load, near, range(min(used), max(used) + 1), rows, guard, step)
    return None


def _values(x: Int, condition: Int, own: Sequence[Var]) -> set[int]:
    """Those that `x` takes where the condition holds; none if any is not a number."""
    axes = [axis for axis in own if axis in variables(x) | variables(condition)]
    points = combinations(*(range(axis.high + 1) for axis in axes))
    changes = (Substitution(dict(zip(axes, point, strict=True))) for point in points)
    found = [at(x) for at in changes if at(condition) != 0]
    numbers = [value for value in found if isinstance(value, int)]
    return set(numbers) if len(numbers) == len(found) else set()


def _covering(
    name: str, load: Load, near: Int, used: range, rows: Sequence[Var], guard: Int, step: Int
) -> Window | None:
    buffer, base = load.buffer, load.address - near
    constant = terms(base).get((), 0)
    for size in (16, 8, 4):
        lanes = size // buffer.width
        skipped = (constant + used.start) % lanes
        count = -(-(skipped + len(used)) // lanes)
        is_exact = count * lanes == skipped + len(used)
        when = all_of(
            is_multiple(base - constant, lanes), 1 if is_exact else eq(buffer.span % lanes, 0)
        )
        if lanes == 1 or when == 0 or (count * lanes - len(used)) * 2 >= lanes:
            continue
        extents = [high(axis) + 1 for axis in (step, *rows)]
        row, word = dot([step, *rows], dense_strides(extents)), variable("word", count)
        words = Words(name, buffer.dtype, (math.prod(extents) * count * lanes,), (1,))
        first = used.start - skipped
        return Window(
            words,
            loops=(*rows, word) if isinstance(word, Var) else tuple(rows),
            load=Load(buffer, base + first + word * lanes),
            lanes=lanes,
            slot=row * count + word,
            guard=guard,
            place=row * count * lanes + near - first,
            when=when,
        )
    return None
