"""Zero-copy concat and split."""

import json
from random import Random

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from clgen.cli import main
from clgen.ops import View, concat_views, split_views
from clgen.spec import SpecError

from .index_form import assert_matches_reference, one_op


def look(buffer, view):
    strides = [stride * buffer.itemsize for stride in view.strides]
    return as_strided(buffer[view.offset :], view.shape, strides)


def views_command(capsys, arguments):
    with pytest.raises(SystemExit) as stop:
        main(["views", *arguments.split()])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize("seed", range(20))
def test_views_are_numpy_s_parts(seed):
    rng = Random(seed)
    shape = rng.choices(range(1, 4), k=rng.randint(1, 5))
    axis = rng.randrange(-len(shape), len(shape))
    sizes = rng.choices(range(4), k=rng.randint(1, 4))
    shape[axis] = sum(sizes)
    buffer = np.arange(np.prod(shape))
    parts = np.split(buffer.reshape(shape), np.cumsum(sizes)[:-1], axis)
    views = concat_views([part.shape for part in parts], axis)
    assert views == split_views(shape, axis, sizes)
    for view, part in zip(views, parts, strict=True):
        np.testing.assert_array_equal(look(buffer, view), part, strict=True)


def test_nested_concats():
    left, right = concat_views([(5, 2), (5, 3)], axis=1)
    top, bottom = concat_views([(1, 3), (4, 3)], axis=0, within=right)
    buffer = np.zeros(25, int)
    for value, view in enumerate((left, top, bottom), start=1):
        look(buffer, view)[...] = value
    inner = np.concatenate([np.full((1, 3), 2), np.full((4, 3), 3)])
    np.testing.assert_array_equal(buffer.reshape(5, 5), np.hstack([np.full((5, 2), 1), inner]))


def test_the_parts_must_fill_the_view_around_them():
    with pytest.raises(SpecError, match=r"\[2, 3\].*\[2, 4\]"):
        concat_views([(2, 1), (2, 2)], axis=1, within=View((2, 4), (8, 1)))


def test_a_whole_to_write_may_not_overlap_itself():
    with pytest.raises(SpecError, match="overlap"):
        concat_views([(2, 1), (2, 2)], axis=1, within={"strides": [2, 1]})


def test_split_of_a_reversed_view():
    assert split_views(View((4,), (-1,), 3), 0, [1, 3, 0]) == [
        View((1,), (-1,), 3),
        View((3,), (-1,), 2),
        View((0,), (-1,), 0),
    ]


def test_views_with_symbols_work_in_specs():
    _, view = concat_views([("n", "a", "w"), ("n", "b", "w")], axis=1)
    values = {"n": 2, "a": 3, "b": 4, "w": 5}
    assert [eval(size, dict(values)) for size in (view.strides[0], view.offset)] == [35, 15]
    producer = one_op({"op": "transpose"}, ["w", "b", "n"]) | {"outputs": [view.as_output()]}
    assert_matches_reference(producer, values)


def test_parts_that_need_requantising_are_refused():
    part = {"shape": [2], "dtype": "uint8", "scale": 0.5, "zero_point": 3}
    assert concat_views([part, part], axis=0)[1].offset == 2
    with pytest.raises(SpecError, match="part 2 needs requantising"):
        concat_views([part, part, part | {"zero_point": 4}], axis=0)


def test_concat_command(capsys):
    arguments = "concat --shape 2x3 --shape 2,1 --axis -1 --strides 16,1 --offset 4 --json"
    status, out, _ = views_command(capsys, arguments)
    assert status == 0
    assert json.loads(out) == [
        {"shape": [2, 3], "strides": [16, 1], "offset": 4},
        {"shape": [2, 1], "strides": [16, 1], "offset": 7},
    ]


def test_split_command(capsys):
    status, out, _ = views_command(capsys, "split --shape n,5 --axis 1 --sizes 2,3")
    assert status == 0
    assert out.splitlines() == [
        "part 0: shape [n, 2], strides [5, 1], offset 0",
        "part 1: shape [n, 3], strides [5, 1], offset 2",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("concat --shape 2 --shape 2 --axis 0 --dtype u8 --scale 0.5 --scale 0.25", "requantising"),
        ("concat --shape 2 --shape 2 --axis 0 --dtype u8 --dtype fp16", "float16"),
        ("concat --shape 2 --shape 2 --shape 2 --axis 0 --scale 1 --scale 2", "--scale"),
        ("concat --shape 2,3 --shape 3,3 --axis 1", "axis 0 of operand 1"),
        ("concat --shape 2,,3 --axis 1", "shape"),
        ("split --shape 2,5 --axis 1 --sizes 2,2", "sizes (4) must equal axis 1 (5)"),
        ("split --shape 2,5 --axis 1 --sizes 2,3 --strides 1", "strides"),
    ],
)
def test_bad_commands(capsys, arguments, cause):
    status, out, err = views_command(capsys, arguments)
    assert (status, out) == (2, "")
    assert cause in err
