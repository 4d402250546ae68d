"""Compares imported specs with the tensors that a model's own runtime computed."""

import os
import random

import numpy as np

from clgen import reference
from clgen.importers.check import check_model, on_device
from clgen.importers.check.nibbles import packed
from clgen.ops import lower

from ..ops import index_form

# With this set, every case runs on the device, and not just a seeded sample.
ALL_ON_DEVICE = bool(os.environ.get("CLGEN_TEST_ALL_ON_DEVICE"))


def device_sample(items, count, seed=0):
    items = list(items)
    return items if ALL_ON_DEVICE else random.Random(seed).sample(items, min(count, len(items)))


def instances(imported):
    return [(spec, use) for spec in imported.specs for use in spec.meta["instances"]]


def groups(imported):
    """The ops of each group of nodes that was taken."""
    return sorted([node["op"] for node in use["nodes"]] for _, use in instances(imported))


def reasons(imported):
    return {node["op"]: node["reason"] for node in imported.summary["not_taken"]}


def in_index_form(spec):
    """Runs a spec with no device, and with the requirements that its kernel would have."""
    program = lower(spec)

    def call(arrays, values):
        index_form.check_call(program, values)
        reference.evaluate(spec, arrays, values)  # This refuses arrays of the wrong shape.
        return index_form.run(program, [array.ravel() for array in arrays], values)

    return call


def in_numpy(spec):
    return lambda arrays, values: reference.evaluate(spec, arrays, values)


def check_specs(path, specs, queue=None, **options):
    """As `clgen import --check`, in numpy or on the queue."""
    outcome = check_model(path, specs, on_device(queue) if queue else in_numpy, **options)
    assert outcome.runs
    assert outcome.differences == []


def check_answers(spec, tensors, queue=None):
    """Compare a spec's only use, which has fixed shapes, with known tensors of the model."""
    [use] = spec.meta["instances"]
    results = (on_device(queue) if queue else in_numpy)(spec)(
        [packed(np.asarray(tensors[x])) for x in use["inputs"]], {}
    )
    for name, got in zip(use["outputs"], results, strict=True):
        expected = packed(np.asarray(tensors[name]))
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        is_nan = (got != got) & (expected != expected)
        assert not (reference.mismatches(got, expected, None) & ~is_nan).any()
