"""Generate seeded random specs with symbols for every target, and report internal errors.

    .venv/bin/python scripts/plan_random.py 20000

It needs no device, and uses all cores. The exit status is 1 if a spec ends in neither a kernel nor
a clear refusal, or if its manifest cannot serve the call that the spec was drawn from.
"""

import argparse
import json
import signal
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random

from clgen.emit import generate
from clgen.harness.random.specs import random_spec, symbolic_op
from clgen.manifest import resolve
from clgen.ops import lower
from clgen.schedule import TARGETS
from clgen.spec import OP_NAMES, SpecError, parse_spec

MOST_SECONDS = 120
PINS = {
    "family": ["direct", "local_tile", "register_tile", "replay"],
    "tile": [[3, 5], [4, 4], [32, 16], [1, 64]],
    "vector_width": [1, 2, 4],
    "work_group_size": [1, 32, 48, 128],
}


def partly_fixed(part, values: dict, rng: Random, share: float):
    """`part` of a spec, with about this share of its symbols turned back into their values."""
    if isinstance(part, dict):
        return {key: partly_fixed(item, values, rng, share) for key, item in part.items()}
    if isinstance(part, list):
        return [partly_fixed(item, values, rng, share) for item in part]
    return values[part] if part in values and rng.random() < share else part


def op_then_transpose(rng: Random) -> tuple[dict, dict]:
    """Mostly a slice: its extents are formulas, which a tile then has to cope with."""
    name = rng.choice(["strided_slice", "slice", rng.choice(OP_NAMES)])
    document, values = symbolic_op(rng, name)
    document["ops"] = partly_fixed(document["ops"], values, rng, rng.choice([0.5, 1]))
    document["inputs"] = partly_fixed(document["inputs"], values, rng, rng.choice([0, 0.3]))
    result = lower(parse_spec(document)).outputs[0]
    perm = rng.sample(range(len(result.shape)), len(result.shape))
    document["ops"].append({"op": "transpose", "perm": perm, "in": [result.name]})
    return document, values


def draw(seed: int) -> tuple[dict, dict]:
    """A spec, and values of its symbols that make a valid call."""
    rng = Random(seed)
    if rng.random() < 0.4:
        document, values = op_then_transpose(rng)
    else:
        document = random_spec(rng, views=rng.random() < 0.3, symbolic=True)
        values = document.pop("meta")["values"]
    for tensor in document["inputs"]:
        for axis, extent in enumerate(tensor["shape"]):
            if isinstance(extent, str) and rng.random() < 0.1:
                limit = values[extent] + rng.choice([1, 2, 9])
                tensor["shape"][axis] = rng.choice([f"min({extent},{limit})", f"{extent}%{limit}"])
    if rng.random() < 0.2:
        document["schedule"] = {key: rng.choice(PINS[key]) for key in rng.sample(list(PINS), 2)}
    return document, values


def give_up(*_: object) -> None:
    raise TimeoutError(f"no plan after {MOST_SECONDS} s")


def attempt(seed: int) -> tuple[str, str]:
    """How it ended, and for an error its report. Seeds take the targets in turn."""
    target = list(TARGETS.values())[seed % len(TARGETS)]
    document = None
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        document, values = draw(seed)
        try:
            manifest = generate(parse_spec(document), target).manifest
        except SpecError:
            return "refused", ""
        resolve(manifest, {name: values[name] for name in manifest.symbols})
    except Exception:
        where = f"seed {seed}, {target.name}: {json.dumps(document)}"
        return "failed", f"{where}\n{traceback.format_exc(-3)}"
    return "planned", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, help="how many processes; by default one per core")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        seeds = range(options.first, options.first + options.count)
        for outcome, report in pool.map(attempt, seeds, chunksize=7):
            counts[outcome] += 1
            if report:
                print(report, flush=True)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in ("planned", "refused", "failed")))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
