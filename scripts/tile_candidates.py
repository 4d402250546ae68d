"""The tiles that fit_tile_cost.py times. Its worker processes import this module."""

import math
import random
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

from clgen.emit import Artifact, generate
from clgen.ops import lower
from clgen.runtime import Executable, Queue
from clgen.schedule import Target, plan
from clgen.schedule.gpu import whole
from clgen.schedule.gpu.tile.form import ORDERS, Subject, TileForm
from clgen.schedule.gpu.tile.shape import ranked_forms
from clgen.spec import Spec

RUN_BYTES = (32, 64, 128, 192, 256, 384, 512, 1024, 2048)


class Candidate(NamedTuple):
    """A tile's form as it is saved, with extents by their axes' names."""

    flattened: bool
    tile: dict[str, int]
    work_group: int
    load_bytes: int
    store_bytes: int
    overlap: bool
    order: str

    def on(self, subject: Subject) -> tuple[Subject, TileForm]:
        seen = subject.flattened() if self.flattened else subject
        axes = {axis.name: axis for axis in seen.move.axes}
        return seen, TileForm({axes[name]: n for name, n in self.tile.items()}, *self[2:])


def subject_of(spec: Spec, target: Target) -> Subject | None:
    """What the planner chooses a tile for, if the spec is one tiled move."""
    with mock.patch.object(whole, "ranked_forms", wraps=ranked_forms) as ranking:
        plan(lower(spec), target)
    return ranking.call_args.args[0] if ranking.call_count == 1 else None


def candidates(queue: Queue, spec: Spec, target: Target, count: int) -> list[Candidate]:
    """The planner's choice, others that it ranks high, and tiles of random runs."""
    subject = subject_of(spec, target)
    if subject is None:
        return []
    rng = random.Random(spec.name)
    ranked = ranked_forms(subject, target, None)
    chosen = [ranked[0], *(ranked[int(len(ranked) * rng.random() ** 2)] for _ in range(count // 2))]
    for _ in range(4 * count):
        runs = [max(rng.choice(RUN_BYTES) * subject.lanes // subject.unit_bytes, 1) for _ in "rw"]
        seen, form = rng.choice(ranked_forms(subject, target, (runs[0], runs[1])))
        held = math.prod(form.tile.values()) * seen.unit_bytes
        if 4 * form.work_group <= held <= 2 * target.tile_bytes:
            chosen.append((seen, replace(form, order=rng.choice([form.order, *ORDERS]))))
    found = [
        Candidate(
            seen is not subject,
            {axis.name: extent for axis, extent in form.tile.items()},
            *(getattr(form, field) for field in Candidate._fields[2:]),
        )
        for seen, form in chosen
    ]
    return [each for at, each in enumerate(found) if each not in found[:at]][:count]


def build(queue: Queue, job: tuple[Spec, Candidate], target: Target) -> Artifact:
    spec, candidate = job
    with mock.patch.object(whole, "ranked_forms", lambda subject, *_: [candidate.on(subject)]):
        artifact = generate(spec, target)
    Executable(artifact.source, artifact.manifest, queue)
    return artifact
