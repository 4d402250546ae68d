"""Validates one generated kernel on one device, in this process."""

from functools import partial

import numpy as np

from clgen.emit import Artifact
from clgen.manifest import Manifest, Values, resolve
from clgen.runtime import Executable, Queue, device_of
from clgen.spec import parse_spec

from .known import Known, implied_values
from .result import Result, WrongResult
from .spread import Trial, spread
from .trial import Rig

FELL_BACK = "the portable fallback ran in place of a kernel"

# Elements in a tensor whose shape the harness may choose: several tiles, yet quick to check.
_BUDGET = 1 << 17
_SIMULATOR_BUDGET = 1 << 13


def validate_artifact(
    artifact: Artifact,
    queue: Queue,
    seed: int = 0,
    *,
    known: Known | None = None,
    pinned: Values | None = None,
    example: Values | None = None,
    fallback: bool = True,
    cache: bool = True,
) -> Result:
    """Run a kernel and its fallback on random data, and compare every element with numpy.

    A kernel with symbols is run on a spread of calls, in which `pinned` symbols keep their values;
    `example` is one valid call, if any is known. `known` adds a call with a case file's data.
    A wrong result is returned. Bad input raises SpecError; a driver's failure, or a tensor too
    large for the device, raises DeviceError.
    """
    manifest = artifact.manifest
    spec = parse_spec(manifest.spec)
    device = device_of(queue)
    budget = _SIMULATOR_BUDGET if device.is_simulator else _BUDGET
    choose = partial(spread, manifest, spec, seed=seed, budget=budget)
    trials, unreached = choose(pinned=pinned or {}, example=example)
    # Pinned sizes rule variants out by design.
    notes = [] if pinned else [f"variant {name} was not reached" for name in unreached]
    calls: list[tuple[Trial, Known | None]] = []
    if known:
        values = implied_values(known, manifest, spec, pinned or {})
        calls.append((choose(pinned=values).trials[0], known))
    calls += [(trial, None) for trial in trials if fallback or trial.variant != "fallback"]

    executable = Executable(artifact.source, manifest, queue, cache=cache)
    rig = Rig(executable, spec, device, np.random.default_rng(seed))
    for done, (trial, data) in enumerate(calls):
        if reason := executable.misfit(resolve(manifest, trial.values, trial.variant)):
            notes.append(f"{FELL_BACK}: {reason}")
            stand_in = executable.bind_portable(trial.values, reason)
            trial = trial._replace(variant=stand_in.call.variant)
        try:
            rig.check(trial, data)
        except WrongResult as fault:
            return Result("wrong", f"{fault}{_setting(manifest, trial, data)}", done)
    return Result("passed", "", len(calls), tuple(dict.fromkeys(notes)))


def _setting(manifest: Manifest, trial: Trial, known: Known | None) -> str:
    """A line that says which call it was, if there is more than one way to make it."""
    parts = [f"{name}={value}" for name, value in trial.values.items()]
    if trial.variant == "fallback":
        parts.append("the portable fallback")
    elif trial.variant is not None:
        parts.append(f"variant {manifest.variants[trial.variant].name}")
    if known:
        parts.append("the case's own data")
    return f"\ncall:     {', '.join(parts)}" if parts else ""
