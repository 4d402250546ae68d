"""Compares imported specs with the tensors that a model's own runtime computed."""

import os
import random

import numpy as np

import clgen
from clgen import reference
from clgen.ops import lower
from clgen.spec import parse_spec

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


def check_specs(specs, tensors, queue=None):
    """Run each use of each spec, wired up by its `meta` alone, in numpy or on the queue.

    `tensors` are the model's, by name.
    """
    for spec in specs:
        spec = parse_spec(spec.to_dict())
        kernel = clgen.compile(spec, queue) if queue else None
        for use in spec.meta["instances"]:
            arrays = [tensors[name] for name in use["inputs"]]
            values = {
                name: tensors[source["tensor"]].shape[source["axis"]]
                for name, source in use.get("symbols", {}).items()
            }
            if kernel:
                results = kernel(*arrays, **values)
                results = results if isinstance(results, tuple) else [results]
            else:
                results = reference.evaluate(spec, arrays, values)
            for name, got in zip(use["outputs"], results, strict=True):
                _compare(got, tensors[name], f"{spec.name}: {name}")


def _compare(got, expected, label):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), label
    if got.tobytes() != expected.tobytes():
        # Only a NaN's payload may differ.
        assert np.isnan(expected.astype(float)).any(), label
        np.testing.assert_array_equal(got.astype(float), expected.astype(float), err_msg=label)
