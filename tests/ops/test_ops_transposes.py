"""Permutations of every rank in the index form, against numpy."""

import random

import pytest

from clgen.spec import DTYPES

from .index_form import assert_matches_reference, one_op


@pytest.mark.parametrize("rank", range(33))
def test_random_permutations(rank):
    rng = random.Random(rank)
    for _ in range(6):
        shape = [1] * rank
        for axis in rng.sample(range(rank), min(rank, 7)):
            shape[axis] = rng.choice([0, *[2, 3, 4] * 12])
        op = {"op": "transpose", "perm": rng.sample(range(rank), rank)}
        dtype = rng.choice(list(DTYPES))
        assert_matches_reference(one_op(op, shape, dtype=dtype))
        symbols = {f"n{axis}": extent for axis, extent in enumerate(shape) if extent != 1}
        partly = [f"n{axis}" if extent != 1 else 1 for axis, extent in enumerate(shape)]
        assert_matches_reference(one_op(op, partly, dtype=dtype), symbols)
