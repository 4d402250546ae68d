"""Seeded random graphs with random views, run through the index form."""

import json
from random import Random

import pytest

from clgen.harness.random.specs import random_spec
from clgen.ops import lower
from clgen.spec import DTYPES, OP_NAMES, parse_spec

from .index_form import assert_matches_reference


def check_seeds(seeds, **options):
    for seed in seeds:
        spec = random_spec(Random(seed), **options)
        try:
            assert_matches_reference(spec, spec.get("meta", {}).get("values"))
        except Exception as error:
            error.add_note(f"seed {seed}: {json.dumps(spec)}")
            raise


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_fixed_shapes(first):
    check_seeds(range(first, first + 500), max_elements=1000)


def test_large_shapes():
    check_seeds(range(2000, 2040))


def test_run_time_shapes():
    check_seeds(range(3000, 3150), symbolic=True, max_elements=1000)


def test_a_seed_gives_one_spec():
    first, second = (random_spec(Random(7), symbolic=True) for _ in range(2))
    assert first == second == json.loads(json.dumps(first))


def test_draws_reach_every_op_dtype_and_kind_of_tensor():
    specs = [parse_spec(random_spec(Random(seed))) for seed in range(300)]
    inputs = [tensor for spec in specs for tensor in spec.inputs]
    assert {op.op for spec in specs for op in spec.ops} == set(OP_NAMES)
    assert {tensor.dtype for tensor in inputs} == set(DTYPES)
    assert any(tensor.shape == () for tensor in inputs)
    assert any(0 in tensor.shape for tensor in inputs)
    assert any(min(tensor.strides) < 0 for tensor in inputs if tensor.strides)


def test_without_views_all_tensors_are_dense():
    for seed in range(30):
        program = lower(parse_spec(random_spec(Random(seed), views=False)))
        assert all(b.is_dense and b.offset == 0 for b in program.inputs + program.outputs)
