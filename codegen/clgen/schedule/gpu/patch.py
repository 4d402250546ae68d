"""A direct kernel for moves that compute or repeat: each work-item has a small box of the output.

It fetches the words that this patch reads, works on single elements, and stores whole vectors.
"""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from clgen.expr import (
    Int,
    Substitution,
    Var,
    all_of,
    ceil_div,
    conjuncts,
    eq,
    exact_div,
    lt,
    negate,
    stride,
    variable,
)
from clgen.ir import (
    Apply,
    Constants,
    Load,
    Move,
    Select,
    Value,
    apparent_stride,
    lookups,
    rewrite,
    side_operands,
    unflatten,
)
from clgen.schedule.parts import Digits, Let, Option, Part
from clgen.schedule.targets import SECTOR_BYTES, Target
from clgen.schedule.vectors import halvings, is_multiple

from .windows import Window, window

_MOST_NARROW = 9
_MOST_REPEATS = 4
_MOST_STORES = 16
_MOST_HELD_BYTES = 192
_MOST_LOADS = 8
# In a transpose, this many work-items write neighbouring vectors, and the next read on from them.
_ABREAST = 16

_REASON = "elements are computed or repeated singly, between whole words that are read and written"


@dataclass(frozen=True)
class Patch:
    item: Let
    in_range: Int
    digits: Digits
    inside: Int
    windows: tuple[Window, ...]
    loops: tuple[Var, ...]
    lane: Var
    value: Value
    address: Int


def patch_options(move: Move, target: Target) -> list[Option]:
    """Ways to run the move, fastest first. They may serve no call, and seldom serve all."""
    if move.guard != 1 or move.scatters or not move.loads or len(move.all_loads) > _MOST_LOADS:
        return []
    if os.environ.get("X_NOPATCH"):
        return []
    if (n := int(os.environ.get("X_FLAT", 0))) and len(move.axes) >= n:
        from clgen.ir import flatten
        move = flatten(move, move.axes[-n:])
    widest = max(move.target.width, *(load.buffer.width for load in move.loads))
    most = target.vector_bytes // widest
    found: list[Option] = []
    for lanes in (lanes for lanes in (most, most // 2) if lanes > 1 and not _always(found)):
        run = _run(move, lanes)
        if run is None or not (side_operands(move.value) or _is_uneven(move, run)):
            continue
        planned = _Patching(move, run, lanes, target)
        found += planned.options(f"patch{lanes}", fetching=True)
        if lanes == most and not _always(found) and not planned.transposes:
            found += planned.options(f"patch{lanes}_unaligned", fetching=False)
    return found


def _always(options: Sequence[Option]) -> bool:
    return any(option.when == 1 for option in options)


def _run(move: Move, lanes: int) -> dict[Var, int] | None:
    """How much of the fastest axes makes a whole number of vectors; the fastest is last."""
    run: dict[Var, int] = {}
    for axis in reversed(move.axes):
        count = math.prod(run.values())
        if stride(move.address, axis) != count:
            return None
        missing = lanes // math.gcd(lanes, count)
        if eq(axis.extent % missing, 0) != 0:
            return {axis: missing} | run
        if not isinstance(axis.extent, int) or count * axis.extent > _MOST_NARROW:
            return None
        run = {axis: axis.extent} | run
    return None


def _is_uneven(move: Move, run: Mapping[Var, int]) -> bool:
    """Whether a vector repeats elements, or reorders those of a narrow axis."""
    if os.environ.get("X_FLAT"):
        return True
    if os.environ.get("X_ELEMENTS") and lookups(move.expressions):
        return True
    addresses = [load.address for load in move.loads]
    listed = [x for x in lookups(addresses) if isinstance(x.buffer, Constants)]
    steps = [[stride(address, axis) for axis in run] for address in addresses]
    reorders = any(each[-1] == -1 for each in steps) or any(x.variables <= run.keys() for x in listed)
    return any(0 in each for each in steps) or (len(run) > 1 and reorders)


class _Patching:
    def __init__(self, move: Move, run: dict[Var, int], lanes: int, target: Target) -> None:
        self._move, self._run, self._lanes, self._target = move, run, lanes, target
        load = move.loads[0]
        self._steps = {
            axis: apparent_stride(move, load.address, axis) * load.buffer.width
            for axis in move.axes
        }
        if not move.is_fixed:  # A stride that comes at run time is taken to be large.
            known = (a for a in move.axes if isinstance(stride(load.address, a) or 0, int))
            self._steps = dict.fromkeys(move.axes, 1 << 30) | {a: self._steps[a] for a in known}
        self._others = sorted((a for a in move.axes if a not in run), key=self._steps.__getitem__)
        self.transposes = self._steps[next(iter(run))] >= SECTOR_BYTES and any(
            0 < self._steps[axis] < SECTOR_BYTES for axis in self._others
        )
        self._siblings = dict(self._take_siblings()) if len(move.loads) == 1 else {}
        rows = int(os.environ.get("X_ROWS", 1))
        if rows > 1 and not self._siblings and math.prod(run.values()) == lanes:
            for axis in reversed(move.axes):
                if axis not in run and isinstance(axis.extent, int) and axis.extent % rows == 0:
                    self._siblings = {axis: rows}
                    break

    def _take_siblings(self) -> Iterator[tuple[Var, int]]:
        """Parts of other axes along which the source stays within the same words."""
        room = int(os.environ.get("X_STORES", _MOST_STORES)) * self._lanes // math.prod(self._run.values())
        nearest = max(self._steps[axis] for axis in self._run)
        for axis in self._others:
            step, extent = self._steps[axis], axis.extent
            if stride(self._move.loads[0].address, axis) is None and extent != 3:
                continue
            size = 1
            if isinstance(extent, int) and step == 0:
                size = max(k for k in range(1, min(room, _MOST_REPEATS) + 1) if extent % k == 0)
            elif isinstance(extent, int) and extent <= min(room, _MOST_NARROW) and step < nearest:
                size = extent
            elif self.transposes and 0 < step < self._target.vector_bytes:
                sizes = halvings(min(self._target.vector_bytes // step, room))
                size = next(k for k in sizes if eq(extent % k, 0) != 0)
            if size > 1:
                room //= size
                yield axis, size

    def options(self, name: str, *, fetching: bool) -> list[Option]:
        move, lanes, sizes = self._move, self._lanes, self._siblings | self._run
        own = {axis: Var(f"{axis.name}_own", size) for axis, size in sizes.items() if size > 1}
        outer = {a: variable(a.name, a.extent // sizes.get(a, 1)) for a in move.axes}
        digits, inside = self._walk(outer)
        split = Substitution({a: outer[a] * sizes.get(a, 1) + own.get(a, 0) for a in move.axes})

        windows: dict[tuple[Load, tuple[Int, ...]], Window | None] = {}

        def fetched(value: Value, needs: tuple[Int, ...]) -> Value:
            match value:
                case Load(buffer) if fetching and not isinstance(buffer, Constants):
                    if (value, needs) not in windows:
                        held = f"held{sum(map(bool, windows.values()))}"
                        windows[value, needs] = window(held, value, needs, list(own.values()))
                    found = windows[value, needs]
                    return Load(found.words, found.place) if found else value
                case Select(test, first, second):
                    first = fetched(first, (*needs, *conjuncts(test)))
                    return Select(test, first, fetched(second, (*needs, negate(test))))
                case Apply(fn, operands):
                    return Apply(fn, tuple(fetched(operand, needs) for operand in operands))
            return value

        value = fetched(rewrite(move.value, split), ())
        held = [each for each in windows.values() if each]
        if self.transposes and not next(iter(windows.values())):
            return []
        if sum(each.words.bytes for each in held if isinstance(each.words.bytes, int)) > _MOST_HELD_BYTES:
            return []

        lane, turn = Var("lane", lanes), variable("turn", math.prod(self._run.values()) // lanes)
        point = zip(self._run, unflatten(turn * lanes + lane, [*self._run.values()]), strict=True)
        along = Substitution({own[axis]: at for axis, at in point if axis in own})
        address = along(split(move.address)) - lane
        when = all_of(
            *(eq(axis.extent % size, 0) for axis, size in sizes.items()),
            is_multiple(address, lanes),
            *(each.when for each in held),
        )
        size, items = self._target.work_group, Digits.of(0, digits).count
        groups = ceil_div(items, size)
        item = Var("item", groups * size)
        loops = [own[axis] for axis in move.axes if axis in self._siblings]
        body = Patch(
            item=Let(item, Var("group", groups) * size + Var("lid", size)),
            in_range=1 if exact_div(items, size) is not None else lt(item, items),
            digits=Digits.of(item, digits),
            inside=inside,
            windows=tuple(held),
            loops=(*loops, turn) if isinstance(turn, Var) else tuple(loops),
            lane=lane,
            value=rewrite(value, along),
            address=address,
        )
        summary = f"a patch of {math.prod(sizes.values())} elements per work-item"
        part = Part("direct", "gpu/patch", move, body, groups, size, summary, lanes=lanes)
        return [] if when == 0 else [Option(name, when, (replace(part, reason=_REASON),))]

    def _walk(self, outer: dict[Var, Int]) -> tuple[list[Int], Int]:
        """The digits of a work-item's number, and whether it has a patch. Changes `outer`."""
        axis = next(iter(self._run))
        vectors = outer[axis]
        if not self.transposes or not isinstance(vectors, Var):
            return [outer[each] for each in reversed(self._move.axes)], 1
        abreast = int(os.environ.get("X_ABREAST", _ABREAST))
        if isinstance(vectors.extent, int) and vectors.extent < 4 * abreast:
            abreast = max(k for k in range(1, 2 * abreast) if vectors.extent % k == 0)
        low = variable(f"{axis.name}_low", abreast)
        high = variable(f"{axis.name}_high", ceil_div(vectors.extent, abreast))
        outer[axis] = high * abreast + low
        near = [outer[each] for each in self._others if self._steps[each] < self._steps[axis]]
        far = [outer[each] for each in self._others if self._steps[each] >= self._steps[axis]]
        return [low, *near, high, *far], lt(outer[axis], vectors.extent)
