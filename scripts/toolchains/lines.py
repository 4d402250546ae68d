"""How much of each cache line 16 neighbouring work-items use in Mali's register tiles."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from clgen.expr import Int, evaluate, stride
from clgen.harness.timing.open_extents import open_extents
from clgen.ops import lower
from clgen.schedule import TARGETS, plan
from clgen.schedule.parts import Part
from clgen.spec import Spec

_LINE, _NEIGHBOURS, _SAMPLES = 64, 16, 24


def line_use(spec: Spec, values: dict[str, int]) -> tuple[float, float] | None:
    """The mean bytes used of a line that is read, and of one that is written; None if not tiled."""
    variants = plan(lower(spec), TARGETS["mali"]).variants
    part = next(v for v in variants if evaluate(v.when, values)).kernels[0].parts[0]
    if part.family != "register_tile":
        return None
    draw, count = random.Random(0), evaluate(part.body.digits.count, values)
    firsts = [draw.randrange(-(-count // _NEIGHBOURS)) * _NEIGHBOURS for _ in range(_SAMPLES)]
    boxes = [
        [
            box
            for item in range(at, min(at + _NEIGHBOURS, count))
            for box in _boxes(part, item, values)
        ]
        for at in firsts
    ]

    def mean(address: Int, width: int) -> float:
        steps = [evaluate(stride(address, axis), values) for axis, _, _ in part.body.ranges]
        used = touched = 0
        for group in filter(None, boxes):
            places = np.concatenate(
                [evaluate(address, at) + _offsets(steps, size) for at, size in group]
            )
            used += len(places) * width
            touched += len(np.unique(places * width // _LINE))
        return used / touched

    load = part.body.value
    return mean(load.address, load.buffer.width), mean(part.body.address, part.move.target.width)


def _offsets(steps: list[int], size: list[int]) -> np.ndarray:
    return np.ravel(np.tensordot(steps, np.indices(size), 1) if size else 0)


def _boxes(part: Part, item: int, values: dict[str, int]) -> Iterator[tuple[dict, list[int]]]:
    """A work-item's boxes, by the expressions of its kernel: the variables, and the size."""
    body, known = part.body, dict(values)
    for axis in body.digits.axes:
        item, known[axis.name] = divmod(item, evaluate(axis.extent, known))
    for turns in np.ndindex(*(turn.extent for turn in body.turns)):
        at = known | {turn.name: k for turn, k in zip(body.turns, turns, strict=True)}
        if evaluate(body.has_box, at):
            at |= {let.variable.name: evaluate(let.value, at) for let in body.numbers}
            at |= {axis.name: evaluate(start, at) for axis, start, _ in body.ranges}
            yield at, [evaluate(end - start, at) for _, start, end in body.ranges]


def check(specs: Sequence[Spec]) -> int:
    """Print the counts of the specs that only transpose. None of them is a fault."""
    print(f"\nlines: bytes used of {_LINE}\n{'':40} fixed: read written  run-time: read written")
    for spec in specs:
        if [op.op for op in spec.ops] == ["transpose"] and not lower(spec).symbols:
            uses = line_use(spec, {}), line_use(*open_extents(spec))
            cells = ("{:11.0f} {:7.0f}".format(*use) if use else f"{'direct':>19}" for use in uses)
            print(f"{spec.name:40}", "    ".join(cells), flush=True)
    return 0
