"""The direct family on a CPU, at sizes around the edges of its vectors, boxes and stage."""

from itertools import product

import numpy as np
import pytest

from .cpu_checks import DTYPES, Checker, around, into_host_memory, spec_of, transpose

DIRECT = {"direct"}
BOX_BYTES = 8192


@pytest.mark.parametrize("size", DTYPES)
def test_run_time_rows_with_padding(queue, size):
    pad = {"op": "pad", "paddings": [[1, 0], ["p", 2]], "value": 1}
    kernel = Checker(queue, spec_of("hw", DTYPES[size], pad))
    for w, p in product(around(2, 16, 64 // size, BOX_BYTES // size), [0, 1, 17]):
        assert kernel.run(h=3, w=w, p=p) == DIRECT
    assert kernel.run(h=700, w=13, p=3) == DIRECT


@pytest.mark.parametrize("size", DTYPES)
def test_run_time_rows_reversed(queue, size):
    kernel = Checker(queue, spec_of("nhw", DTYPES[size], {"op": "reverse", "axes": [0, 2]}))
    for h, w in product([1, 70], around(2, 8, 16, 128, BOX_BYTES // size)):
        assert kernel.run(n=2, h=h, w=w) == DIRECT


@pytest.mark.parametrize("size", [1, 2, 4])
def test_narrow_run_time_extents_get_kernels_of_their_own(queue, size):
    kernel = Checker(queue, transpose("nhw", DTYPES[size], [0, 2, 1]))
    for long in around(17, BOX_BYTES // (2 * size)):
        for few in range(2, 8 // size + 1):
            assert kernel.run(n=2, h=few, w=long) == DIRECT
        for few in range(2, 4 // size + 1):
            assert kernel.run(n=2, h=long, w=few) == DIRECT
    for side, n in product([2, 3, 4], [1, 17, 1000]):
        assert kernel.run(n=n, h=side, w=side) == DIRECT


@pytest.mark.parametrize(
    ("shape", "size", "op"),
    [
        ([2, 3001, 3], 1, {"op": "transpose", "perm": [0, 2, 1]}),
        ([3, 4097], 2, {"op": "transpose", "perm": [1, 0]}),
        ([700, 3, 5], 4, {"op": "transpose", "perm": [0, 2, 1]}),
        ([700, 3, 3], 4, {"op": "transpose", "perm": [0, 2, 1]}),
        ([700, 3, 3], 8, {"op": "transpose", "perm": [0, 2, 1]}),
        ([3, 2, 1025], 8, {"op": "transpose", "perm": [1, 0, 2]}),
        ([70, 63], 4, {"op": "pad", "paddings": [[2, 2], [3, 17]], "mode": "reflect"}),
        ([90, 65], 2, {"op": "roll", "shifts": [1, -3], "axes": [0, 1]}),
        ([1, 9, 10, 133], 2, {"op": "depth_to_space", "block_size": 3, "layout": "NCHW"}),
        ([], 8, {"op": "reshape", "shape": [1]}),
    ],
)
def test_fixed_shapes(queue, shape, size, op):
    assert Checker(queue, spec_of(shape, DTYPES[size], op)).run() == DIRECT


def test_two_staged_parts_share_a_kernel(queue):
    split = {"op": "split", "axis": 1, "sizes": [29, 35]}
    assert Checker(queue, spec_of([300, 64], "float16", split)).run() == DIRECT


def test_a_guarded_word_of_two_bytes_is_interleaved(queue):
    pad = {"op": "pad", "paddings": [[1, 1], [0, 0], [0, 0]]}
    turn = {"op": "transpose", "perm": [0, 2, 1]}
    spec = spec_of([3, 8, 2], "uint8", pad, turn)
    assert Checker(queue, spec).run() == DIRECT


def test_the_gaps_of_a_padded_output_stay_untouched(queue):
    view = [{"strides": [2000, 1], "offset": 3}]
    spec = spec_of([5, 1999], "uint8", {"op": "reverse", "axes": [1]}, outputs=view)
    assert Checker(queue, spec).run() == DIRECT


@pytest.mark.parametrize(
    ("dtype", "op"),
    [
        ("uint8", {"op": "reverse", "axes": [0]}),
        ("float32", {"op": "cast", "dtype": "float16"}),
        ("uint8", {"op": "cast", "dtype": "float32"}),
        ("int32", {"op": "cast", "dtype": "int64"}),
    ],
)
def test_run_time_rows_that_are_one_vector_loop(queue, dtype, op):
    kernel = Checker(queue, spec_of("n", dtype, op))
    for n in around(2, 16, 64, 1024, 2048, BOX_BYTES, BOX_BYTES + 64, 3 * BOX_BYTES):
        assert kernel.run(n=n) == DIRECT


@pytest.mark.parametrize(("size", "planes"), [(1, 3), (2, 2)])
def test_planes_are_split_into_host_memory_at_any_alignment(queue, size, planes):
    length = 2 * BOX_BYTES + 37
    kernel = Checker(queue, transpose([length, planes], DTYPES[size], [1, 0]))
    assert kernel.run() == DIRECT
    x = np.random.default_rng(0).integers(1, 256, (length, planes), f"u{size}")
    for skipped in (0, size, 30, 64 - size):
        np.testing.assert_array_equal(into_host_memory(queue, kernel.artifact, x, skipped), x.T)


@pytest.mark.parametrize(
    ("shape", "perm"), [(["n", "h", "w", 3], [0, 3, 1, 2]), (["n", 3, "h", "w"], [0, 2, 3, 1])]
)
def test_few_fixed_channels_are_shuffled_whatever_the_image_size(queue, shape, perm):
    kernel = Checker(queue, transpose(shape, "uint8", perm))
    for h, w in [(17, 19), (64, 64), (101, 97)]:
        assert kernel.run(n=2, h=h, w=w) == DIRECT
    assert kernel.run(n=2, h=2, w=3) == {"register_tile"}
