"""Lay a tile out in local memory so that work-items rarely wait for the same bank."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clgen.expr import Int, Var, high, product
from clgen.ir import evaluate_array

if TYPE_CHECKING:
    from .local_tile import Reading, Sweep, Tiling, Writing

Array = NDArray[Any]

_BANKS = 32
_BANK_BYTES = 4
_LINE_BYTES = _BANKS * _BANK_BYTES
_SAMPLE = 128


@dataclass(frozen=True)
class Layout:
    """Rows lie `pitch` units apart, and `skew` spare units follow every `period`."""

    pitch: Int
    period: int
    skew: int
    units: int
    is_aligned: bool
    """Whether a vector that was read can be put down in one access."""

    def place(self, row: Any, position: Any) -> Any:
        flat = row * self.pitch + position
        return flat + flat // self.period * self.skew if self.skew else flat


def choose_layout(tiling: Tiling, reading: Reading, writing: Writing, columns: Int) -> Layout:
    unit, count = tiling.unit_bytes, reading.count
    word = max(_BANK_BYTES // unit, 1)
    line = max(_LINE_BYTES // unit, count)
    rows = product(row.extent for row in tiling.source.rows.values())
    length = columns * count

    def layout(pitch: Int, period: int, skew: int) -> Layout:
        units = rows * pitch
        units = units if isinstance(units, int) else tiling.capacity
        aligned = skew % count == 0 and (not isinstance(pitch, int) or pitch % count == 0)
        return Layout(pitch, period, skew, units + units // period * skew, aligned)

    if not isinstance(length, int) or not isinstance(rows, int):
        return layout(length, line, word)

    grains = sorted({min(word, count), word, max(word, count)}, reverse=True)
    pads = [0] + [k * grain for grain in grains for k in (1, 2, 3)] if rows > 1 else [0]
    choices = [layout(length + pad, 1, 0) for pad in dict.fromkeys(pads)]
    for grain in grains[:2]:
        for pad in pads[:2]:
            periods = [(length + pad) * writing.count] if (length + pad) % count == 0 else []
            choices += (
                layout(length + pad, p, grain) for p in (*periods, line, 4 * line) if grain >= word
            )
    if tiling.target.knob("plain", 0):
        choices = [c for c in choices if not c.skew]

    put = _sample(reading.sweep, tiling, [tiling._row(tiling.source.rows), reading.place], None)
    got = _sample(
        writing.sweep, tiling, tiling.row_and_position(tiling.sink, writing.place), writing.lane
    )

    def cost(choice: Layout) -> float:
        """Bank cycles per unit, plus a little for index work and for memory."""
        width = count * unit if choice.is_aligned else max(unit, _BANK_BYTES)
        puts = _cycles(choice.place(*put) * unit, width) * unit / width
        gets = _cycles(choice.place(*got) * unit, unit)
        extra = 0.3 * bool(choice.skew) + 0.1 * (not choice.is_aligned)
        return puts + gets + extra + 2 * choice.units / (rows * length)

    fitting = [choice for choice in choices if choice.units * unit <= tiling.target.local_memory]
    return min(fitting or choices[:1], key=cost)


def _sample(sweep: Sweep, tiling: Tiling, wanted: Any, lane: Var | None) -> list[Array]:
    """The values of some expressions for the first work-items of the first tile."""
    size = min(tiling.target.work_group, _SAMPLE)
    lid = np.arange(_SAMPLE) % size
    points: dict[Var, Array] = {Var("lid", tiling.target.work_group): lid, sweep.step: 0 * lid}
    points.update({n: 0 * lid for n in tiling.number.values() if isinstance(n, Var)})
    if lane is not None:
        points[lane] = np.arange(_SAMPLE) // _BANKS % (high(lane) + 1)
    symbols: dict[str, int] = defaultdict(lambda: 61)
    for let in sweep.lets:
        points[let.variable] = evaluate_array(let.value, points, symbols)
    rest = evaluate_array(sweep.digits.source, points, symbols)
    for axis in sweep.digits.axes:
        rest, points[axis] = np.divmod(rest, high(axis) + 1)
    if sweep.head:
        points[sweep.head.variable] = evaluate_array(sweep.head.value, points, symbols)
    return [evaluate_array(x, points, symbols) for x in wanted]


def _cycles(addresses: Array, width: int) -> float:
    """The mean number of bank cycles for 32 work-items that access `width` bytes each."""
    words = max(width // _BANK_BYTES, 1)
    touched = (addresses[:, None] // _BANK_BYTES + np.arange(words)).reshape(-1, _BANKS)
    touched = np.sort(touched, axis=1)
    is_new = np.diff(touched, axis=1, prepend=-1) != 0
    slots = np.arange(len(touched))[:, None] * _BANKS + touched % _BANKS
    load = np.bincount(slots[is_new], minlength=touched.size).reshape(-1, _BANKS)
    return float(load.max(axis=1).mean()) * words
