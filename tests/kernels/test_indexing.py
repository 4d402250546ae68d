"""Gathers and scatters on the device: what indices mean, and updates in place."""

import numpy as np
import pyopencl.array as cl_array
import pytest

import clgen
from clgen.emit import generate
from clgen.harness.check.validate import validate_artifact
from clgen.schedule import TARGETS
from clgen.spec import SpecError, parse_spec

IN_PLACE = {"op": "update_slice", "axes": [1], "in_place": True}


def spec_of(arrays, *ops):
    return {"inputs": [{"shape": x.shape, "dtype": x.dtype.name} for x in arrays], "ops": ops}


def run(queue, arrays, *ops):
    return clgen.compile(spec_of(arrays, *ops), queue)(*arrays)


def test_an_index_out_of_range_is_clamped_whatever_its_high_bits(queue):
    indices = np.int64([1, -1, -5, -6, 5, 2**32 + 1, -(2**32) + 1, 2**31, 2**63 - 1, -(2**63)])
    got = run(queue, [np.arange(5, dtype=np.uint8), indices], {"op": "gather"})
    assert got.tolist() == [1, 4, 0, 0, 4, 4, 0, 4, 4, 0]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("count", [7, 700])
def test_the_last_of_equal_indices_wins_and_others_are_dropped(queue, count, in_place):
    x, indices = np.zeros((4, 8), np.int32), np.resize(np.int64([1, 4, -3, -5, 3, 3, 2**32]), count)
    updates = np.arange(1, count + 1, dtype=np.int32).repeat(8).reshape(count, 8)
    got = run(queue, [x, indices[:, None], updates], {"op": "scatter_nd", "in_place": in_place})
    assert got.T.tolist() == [[0, count - 4, 0, count - 1]] * 8
    assert (got is x, x.any()) == (in_place, in_place)


@pytest.mark.parametrize(
    ("mode", "rows"),
    [("clamp", [[1, 2, 0, 0], [0, 0, 3, 4]]), ("wrap", [[1, 2, 0, 0], [4, 0, 0, 3]])],
)
def test_each_member_of_a_batch_has_its_position(queue, mode, rows):
    arrays = [np.zeros((2, 4), np.int8), np.int8([[1, 2], [3, 4]]), np.int32([-1, 7])]
    op = {"op": "update_slice", "batch_dims": 1, "mode": mode}
    assert run(queue, arrays, op).tolist() == rows


def test_a_view_on_the_device_is_updated_where_it_lies(queue):
    arrays = [np.zeros((2, 4), np.float32), np.ones((2, 1), np.float32), np.int32([2])]
    kernel = clgen.compile(spec_of(arrays, IN_PLACE), queue)
    whole = cl_array.to_device(queue, np.zeros((2, 6), np.float32))
    cache, others = whole[:, 1:5], [cl_array.to_device(queue, x) for x in arrays[1:]]
    assert kernel(cache, *others) is cache
    assert whole.get().tolist() == [[0, 0, 0, 1, 0, 0]] * 2
    with pytest.raises(SpecError, match="out must have that very array"):
        kernel(cache, *others, out=cl_array.zeros(queue, (2, 4), np.float32))
    with pytest.raises(SpecError, match="overlaps x1"):
        kernel(cache, whole[:, 2:3], others[1])


def test_a_token_costs_one_work_group_whatever_the_cache():
    arrays = [np.broadcast_to(np.float16(0), (8, n, 128)) for n in (100_000, 1)]
    spec = parse_spec(spec_of([*arrays, np.int32([0])], IN_PLACE))
    [launch] = generate(spec, TARGETS["nvidia"]).manifest.launches
    assert launch.global_size == launch.local_size


@pytest.mark.parametrize("target", ["nvidia", "cpu"])
def test_gathers_fuse_with_other_ops_at_run_time_shapes(queue, target):
    spec = {
        "inputs": [
            {"shape": ["rows", 32], "dtype": "float16"},
            {"shape": ["n"], "dtype": "int64", "strides": [2]},
        ],
        "ops": [{"op": "gather"}, {"op": "pad", "paddings": [[1, 2], [0, 0]]}, {"op": "transpose"}],
    }
    artifact = generate(parse_spec(spec), TARGETS[target])
    assert not artifact.manifest.scratch
    assert validate_artifact(artifact, queue, fallback=False).status == "passed"


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ([{"op": "gather", "in": ["x0"]}], "give indices"),
        ([{"op": "gather", "in": ["x0", "x1"]}], "the indices are float32"),
        ([{"op": "gather", "in": ["x0"], "indices": [0, 2]}], "2 must lie within axis 0"),
        ([{"op": "update_slice", "axes": [0]}], r"the update must have shape \[2, 4\]"),
        ([{"op": "scatter_nd", "in": ["x0", "x2", "x1"]}], r"the updates must have shape \[4\]"),
        ([IN_PLACE, {"op": "transpose"}], "can only be an output"),
        ([IN_PLACE, {"op": "transpose", "in": ["x0"]}], "must be an output"),
        ([IN_PLACE | {"in": ["x0", "x0", "x2"]}], "nothing else may use it"),
        (
            [
                {"op": "reverse", "axes": [0], "in": ["x0"], "out": ["t"]},
                IN_PLACE | {"in": ["t", "x1", "x2"]},
            ],
            "must be one of the spec's inputs",
        ),
    ],
)
def test_errors_name_the_cause(ops, message):
    arrays = [np.zeros((2, 4), np.float32), np.ones((2, 1), np.float32), np.int32([2])]
    with pytest.raises(SpecError, match=message):
        generate(parse_spec(spec_of(arrays, *ops)), TARGETS["generic"])


def test_an_image_is_updated_in_place_in_whole_texels(queue):
    arrays = [np.zeros((2, 5, 4), np.float16), np.ones((2, 1, 4), np.float16), np.int32([3])]
    spec = spec_of(arrays, IN_PLACE)
    spec["inputs"][0]["image"] = [1, 1]
    assert clgen.compile(spec, queue)(*arrays).sum(axis=2).tolist() == [[0, 0, 0, 4, 0]] * 2
    spec["inputs"][1]["shape"], spec["ops"] = [2, 5, 2], [IN_PLACE | {"axes": [2]}]
    with pytest.raises(SpecError, match="whole texels"):
        clgen.compile(spec, queue)
