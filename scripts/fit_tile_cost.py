#!/usr/bin/env python3
"""Time many tiles of random transposes on a GPU, and fit the tile cost model's weights to them.

\b
  python scripts/fit_tile_cost.py measure --out scripts/bench/tile-times.json
  python scripts/fit_tile_cost.py fit scripts/bench/tile-times.json

`fit` needs scipy, and no device. The weights are in clgen/schedule/gpu/tile/weights.py.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from tile_candidates import Candidate, build, candidates, subject_of

from clgen.cli import options, run_app
from clgen.cli.build import choose_target
from clgen.emit import Artifact
from clgen.emit.json_text import readable_json
from clgen.export.ownership import FileKind, check_replaceable
from clgen.harness.timing.builder import Builder
from clgen.harness.timing.copy_speed import PlainCopy
from clgen.harness.timing.draws import draw
from clgen.harness.timing.pools import DevicePool
from clgen.harness.timing.stage import Stage
from clgen.harness.timing.workloads import Workload
from clgen.runtime import queue_for, select_device
from clgen.runtime.atomic import replacing
from clgen.schedule import Target
from clgen.schedule.gpu.tile.cost import TileCost
from clgen.schedule.gpu.tile.weights import WEIGHTS, Weights
from clgen.spec import Spec, SpecError, parse_spec
from clgen.spec.errors import counted

TIMES = FileKind("a file of tile timings", (b'"tile_times"',), within=-1)
MOST_SHAPES = 1000
SHAPES_AT_ONCE = 4
ROUNDS = 3
HOLD_OUT_EVERY = 4
# Only the order of a shape's tiles matters, so an error that they share counts for less.
SHARED_ERROR_FORGIVEN = 0.7
# The error of one timing that weighs as much as a weight that moves by a factor of e.
PULL_TO_CURRENT = 0.03

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


@app.command()
def measure(
    out: Annotated[Path, typer.Option(help="The timings, saved after each shape.")],
    seconds: Annotated[float, typer.Option(min=0, help="When to stop; one shape at least.")] = 75,
    tiles: Annotated[int, typer.Option(min=2, help="Candidates for each shape.")] = 15,
    seed: int = 1,
    megabytes: Annotated[float, typer.Option(min=0, help="The size of each input.")] = 200,
    target: options.TargetOption = "auto",
    device: options.DeviceOption = None,
) -> None:
    """Check and time candidate tiles, as fractions of a plain copy's speed."""
    deadline = time.monotonic() + seconds
    check_replaceable(out, TIMES)
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))  # For the workers.
    with Builder(select_device(device), choose_target(target, device)) as builder:
        if builder.target.tiles == "register":
            raise SpecError(f"the {builder.target.name} target has no local tiles; try nvidia")
        pool = DevicePool(queue_for(builder.device))
        copy = PlainCopy(builder.device, pool)
        shapes: list[dict[str, Any]] = []
        document = {
            "format": 1,
            "device": str(builder.device),
            "target": builder.target.name,
            "seed": seed,
            "columns": [*Candidate._fields, "fraction"],
            "tile_times": shapes,
        }
        specs = draw("transposes", MOST_SHAPES, seed, round(megabytes * 1e6))
        for spec, kernels in _built(builder, specs, tiles):
            workload = Workload(spec)
            stage = Stage(workload, kernels[0][1], builder.device, pool, full_check=False)
            plain = copy.seconds(workload.moved_bytes)
            rows = [
                [*candidate, round(plain / min(stage.time(stage.check(kernel), ROUNDS)), 4)]
                for candidate, kernel in kernels
            ]
            shapes.append({"spec": spec.to_dict(), "tiles": rows})
            with replacing(out) as draft:
                draft.write_text(readable_json(document) + "\n", encoding="utf-8")
            if time.monotonic() > deadline:
                break
    timed = counted(sum(len(shape["tiles"]) for shape in shapes), "tile")
    typer.echo(f"Timed {timed} of {counted(len(shapes), 'shape')} into {out}.")


def _built(
    builder: Builder, specs: Sequence[Spec], count: int
) -> Iterator[tuple[Spec, list[tuple[Candidate, Artifact]]]]:
    """Each tiled spec with its candidates and their kernels, built a few specs at a time."""
    step, ahead = min(SHAPES_AT_ONCE, builder.workers), []
    for start in range(0, len(specs), builder.workers):
        some = specs[start : start + builder.workers]
        found = builder.each(partial(candidates, target=builder.target, count=count), some)
        for spec, forms in zip(some, found, strict=True):
            if isinstance(forms, Exception):
                raise forms
            ahead.append((spec, forms))
        while ahead:
            batch, ahead = ahead[:step], ahead[step:]
            jobs = [(spec, candidate) for spec, forms in batch for candidate in forms]
            built = iter(builder.each(partial(build, target=builder.target), jobs))
            for spec, forms in batch:
                pairs = [(candidate, next(built)) for candidate in forms]
                if pairs and isinstance(pairs[0][1], Exception):
                    raise pairs[0][1]  # The planner's own choice must build.
                if kernels := [pair for pair in pairs if isinstance(pair[1], Artifact)]:
                    yield spec, kernels


class Shape(NamedTuple):
    """The measured fractions of one shape's tiles, and the model's times for them."""

    fractions: np.ndarray
    costs: Callable[[Weights], np.ndarray]


def _shape(entry: dict[str, Any], target: Target) -> Shape | None:
    subject = subject_of(parse_spec(entry["spec"]), target)
    if subject is None:
        return None
    forms = [Candidate(*row[:-1]).on(subject) for row in entry["tiles"]]
    cuts = [TileCost(seen, target).cut(form.tile, may_overlap=form.overlap) for seen, form in forms]
    views = dict.fromkeys(seen for seen, _ in forms)

    def costs(weights: Weights) -> np.ndarray:
        models = {seen: TileCost(seen, target, weights) for seen in views}
        return np.array(
            [
                models[seen].total(cut, models[seen].memory(cut, form.order), form)
                for (seen, form), cut in zip(forms, cuts, strict=True)
            ]
        )

    return Shape(np.array([row[-1] for row in entry["tiles"]]), costs)


def fitted(shapes: Sequence[Shape]) -> Weights:
    """Least squares on the logarithms of times and weights, which keeps the weights positive."""
    from scipy.optimize import least_squares

    def weights(factors: np.ndarray) -> Weights:
        return Weights(*(np.array(WEIGHTS) * np.exp(factors)).tolist())

    def residuals(factors: np.ndarray) -> np.ndarray:
        errors = [np.log(shape.costs(weights(factors)) * shape.fractions) for shape in shapes]
        ranking = [error - SHARED_ERROR_FORGIVEN * error.mean() for error in errors]
        return np.concatenate([*ranking, PULL_TO_CURRENT * factors])

    start = np.zeros(len(WEIGHTS))
    found = least_squares(residuals, start, loss="soft_l1", f_scale=0.05, ftol=1e-3, max_nfev=25)
    return Weights(*(float(f"{weight:.3g}") for weight in weights(found.x)))


@app.command()
def fit(file: Annotated[Path, typer.Argument(help="What `measure` saved.")]) -> None:
    """Fit to three shapes in four, and judge the weights by the tiles they choose for the rest."""
    if not TIMES.matches(file):
        raise SpecError(f"{file} is not {TIMES.description}")
    document = json.loads(file.read_bytes())
    target = choose_target(document["target"], None)
    shapes = [shape for entry in document["tile_times"] if (shape := _shape(entry, target))]
    held_out = shapes[::HOLD_OUT_EVERY]
    training = [shape for at, shape in enumerate(shapes) if at % HOLD_OUT_EVERY]
    if not training:
        raise SpecError(f"{file} has too few shapes to fit to some and judge by others")
    weights = fitted(training)

    for name, old, new in zip(Weights._fields, WEIGHTS, weights, strict=True):
        typer.echo(f"    {name}: float = {new:g}  # now {old:g}")
    typer.echo(f"\nOn {document['device']}, the chosen tiles' geometric mean / worst fraction:")
    choices: dict[str, Callable[[Shape], float]] = {
        "current weights": lambda shape: shape.fractions[shape.costs(WEIGHTS).argmin()],
        "fitted weights": lambda shape: shape.fractions[shape.costs(weights).argmin()],
        "the fastest timed": lambda shape: shape.fractions.max(),
    }
    for title, some in {"held-out": held_out, "training": training}.items():
        for name, choose in choices.items():
            speeds = [choose(shape) for shape in some]
            figures = f"{geometric_mean(speeds):.3f} / {min(speeds):.3f}"
            typer.echo(f"  {counted(len(some), f'{title} shape')}, {name}: {figures}")


if __name__ == "__main__":
    run_app(app, "fit_tile_cost.py")
