"""Strides and offsets on inputs and outputs."""

from itertools import product
from random import Random

import pytest

from clgen.ops import lower
from clgen.ops.common.overlap import proven_overlap
from clgen.spec import SpecError, parse_spec

from .index_form import assert_matches_reference, check_call, one_op

TRANSPOSE = {"op": "transpose"}


def copy_to(shape, **output):
    return one_op({"op": "reshape", "shape": shape}, shape) | {"outputs": [output]}


def overlaps(shape, strides):
    points = list(product(*map(range, shape)))
    return len({sum(map(int.__mul__, point, strides)) for point in points}) < len(points)


@pytest.mark.parametrize(
    ("strides", "offset"), [([0, 1], 0), ([-3, -1], 5), ([1, 1], 2), (None, 9)]
)
def test_inputs_may_repeat_and_reverse(strides, offset):
    assert_matches_reference(one_op(TRANSPOSE, [2, 3], strides=strides, offset=offset))


@pytest.mark.parametrize(("strides", "offset"), [([3, 2], 0), ([-8, 2], 8), (None, 9)])
def test_outputs_may_interleave_and_reverse(strides, offset):
    assert_matches_reference(copy_to([2, 3], strides=strides, offset=offset))


def test_a_view_before_its_buffer_is_refused_with_the_offset_it_needs():
    with pytest.raises(SpecError, match=r"input x0: .*before the start.*at least 5"):
        lower(parse_spec(one_op(TRANSPOSE, [2, 3], strides=[-3, -1], offset=4)))


def test_an_empty_view_reaches_nowhere():
    assert_matches_reference(one_op(TRANSPOSE, [0, 3], strides=[3, -1]))
    assert_matches_reference(copy_to([0, 3], strides=[0, 0]))


def test_a_view_past_the_limit_is_refused():
    with pytest.raises(SpecError, match=r"2\^48"):
        lower(parse_spec(one_op(TRANSPOSE, [2, 3], strides=[2**62, 1])))


def test_output_strides_must_match_the_result():
    with pytest.raises(SpecError, match=r"output y0: strides for shape \[2, 3\].*2, not 1"):
        lower(parse_spec(copy_to([2, 3], strides=[1])))


@pytest.mark.parametrize(
    ("shape", "strides"),
    [
        ([2, 3], [0, 1]),
        ([2, 3], [2, 1]),
        ([2, 2, 2], [100, 70, 30]),
        (["n", 4, 3], [100, 2, 3]),
        ([2**20, 2**20], [2**20 - 1, 1]),
    ],
)
def test_an_output_that_overlaps_itself_is_refused(shape, strides):
    with pytest.raises(SpecError, match=r"output y0: .* overlap itself"):
        lower(parse_spec(copy_to(shape, strides=strides)))


def test_overlap_is_proven_exactly_for_small_views():
    rng = Random(0)
    for _ in range(1000):
        shape = [rng.randint(0, 4) for _ in range(rng.randint(0, 4))]
        strides = [rng.randint(-15, 15) for _ in shape]
        assert proven_overlap(shape, strides) == overlaps(shape, strides), (shape, strides)


def test_run_time_strides_are_symbols_that_come_last():
    spec = one_op(TRANSPOSE, ["n", 3], strides="runtime") | {"outputs": [{"strides": "runtime"}]}
    views = {"x0_stride0": -4, "x0_stride1": 1, "x0_offset": 4}
    views |= {"y0_stride0": 5, "y0_stride1": 2, "y0_offset": 1}
    assert list(lower(parse_spec(spec)).symbols) == ["n", *views]
    assert_matches_reference(spec, {"n": 2, **views})
    with pytest.raises(SpecError, match=r"input x0: .*before the start"):
        assert_matches_reference(spec, {"n": 3, **views})


def test_run_time_strides_are_refused_only_if_they_overlap():
    program = lower(parse_spec(copy_to(["a", "b", "c"], strides="runtime")))
    rng = Random(0)
    refused = overlapping = 0
    for _ in range(400):
        shape, strides = rng.choices(range(5), k=3), rng.choices(range(-9, 10), k=3)
        values = dict(zip(program.symbols, [*shape, *strides, 100], strict=True))
        overlapping += overlaps(shape, strides)
        try:
            check_call(program, values)
        except SpecError:
            assert overlaps(shape, strides), values
            refused += 1
    assert refused > 0.8 * overlapping > 0


def test_a_symbol_may_not_take_the_name_of_a_run_time_stride():
    with pytest.raises(SpecError, match="x0_offset"):
        lower(parse_spec(one_op(TRANSPOSE, ["x0_offset"], strides="runtime")))
