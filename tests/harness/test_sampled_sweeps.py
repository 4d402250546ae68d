"""A seeded sample of the conformance cases and of random graphs, for each target, on a device."""

import random

import pytest

from clgen.emit import generate
from clgen.harness import validate_artifact
from clgen.harness.check.known import known_data
from clgen.harness.check.subjects import Drawn, example_values
from clgen.schedule import TARGETS
from clgen.spec import load_cases


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("file", "count"), [("nnapi.jsonl", 2), ("pitfalls.jsonl", 1)])
def test_conformance_cases(shared, queue, target, file, count):
    for case in random.Random(target).sample(load_cases(shared / "conformance" / file), count):
        artifact = generate(case.spec, TARGETS[target])
        result = validate_artifact(
            artifact, queue, known=known_data(case), fallback=False, cache=False
        )
        assert result.ok, f"{case.spec.name}: {result.message}"


@pytest.mark.parametrize(("seed", "target"), list(enumerate(TARGETS)))
@pytest.mark.parametrize("number", [1, 2, 3])
def test_random_graphs(queue, seed, target, number):
    graph = Drawn(seed, number)
    artifact = graph.artifact(TARGETS[target], records=None)
    result = validate_artifact(
        artifact, queue, seed, example=example_values(artifact), fallback=number == 1, cache=False
    )
    assert result.ok, f"{graph.spec.to_dict()}: {result.message}"
