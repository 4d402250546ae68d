"""Random models against their own runtimes, wired as `clgen import --check` wires them.

CLGEN_TEST_RANDOM_MODELS sets how many there are; half are ONNX and half TFLite.
"""

import os

import pytest

from clgen.importers import import_model
from clgen.importers.check import check_model, on_device

from .checks import in_index_form
from .random_onnx import RandomOnnx
from .random_tflite import RandomTflite

COUNT = int(os.environ.get("CLGEN_TEST_RANDOM_MODELS", "40"))
formats = pytest.mark.parametrize("kind", [RandomOnnx, RandomTflite], ids=["onnx", "tflite"])


def check_random_model(graph, runner):
    """Gives the number of uses."""
    path = graph.build()
    outcome = check_model(path, import_model(path).specs, runner, feeds=graph.feeds)
    assert outcome.differences == []
    return outcome.uses


@formats
@pytest.mark.parametrize("seed", range(COUNT // 2))
def test_without_a_device(kind, seed, tmp_path):
    check_random_model(kind(seed, tmp_path), in_index_form)


@formats
def test_on_the_device(kind, tmp_path, queue):
    seeds = range(COUNT, COUNT + max(2, COUNT // 100))
    assert sum(check_random_model(kind(seed, tmp_path), on_device(queue)) for seed in seeds)
