"""Transposes on a CPU that shift whole cache lines out of rows that start anywhere."""

import math
import random
from itertools import product

import numpy as np
import pytest

from .cpu_checks import CPU, DTYPES, ROOMY, Checker, around, into_host_memory, transpose


def shifts(kernel, **values):
    return kernel.templates(**values) == {"cpu/shifted"}


@pytest.mark.parametrize(("size", "target"), [(1, ROOMY), (2, CPU), (4, ROOMY), (8, CPU)])
def test_run_time_matrices(queue, size, target):
    kernel = Checker(queue, transpose("nhw", DTYPES[size], [0, 2, 1]), target)
    least = 512 // size
    for h, w in product([least + 1, 2 * least - 1], [64, 65, 127, *around(496, 1024, 1088)]):
        assert shifts(kernel, n=2, h=h, w=w)
    assert shifts(kernel, n=1, h=20_001, w=67)
    assert not shifts(kernel, n=2, h=least - 1, w=300)
    assert not shifts(kernel, n=0, h=least + 1, w=300)


@pytest.mark.parametrize(
    ("size", "perm"), [(1, [3, 2, 1, 0]), (2, [1, 3, 0, 2]), (8, [2, 0, 3, 1])]
)
def test_axes_change_sides_with_their_extents(queue, size, perm):
    kernel = Checker(queue, transpose("abcd", DTYPES[size], perm))
    rng, seen = random.Random(size), []
    while len(seen) < 40:
        shape = rng.choices([1, 2, 3, 9, 17, 35, 131, 601], k=4)
        if 100_000 < math.prod(shape) < 500_000:
            seen.append(shifts(kernel, **dict(zip("abcd", shape, strict=True))))
    assert sum(seen) >= 5


@pytest.mark.parametrize(
    ("shape", "size", "perm"),
    [
        ([513, 64], 1, [1, 0]),
        ([259, 1031], 2, [1, 0]),
        ([13, 11, 7, 12], 4, [3, 2, 1, 0]),
        ([301, 71, 2], 1, [1, 0, 2]),
        ([67, 70, 4], 2, [1, 0, 2]),
    ],
)
def test_fixed_shapes(queue, shape, size, perm):
    assert shifts(Checker(queue, transpose(shape, DTYPES[size], perm)))


def test_the_gaps_of_a_view_stay_untouched(queue):
    spec = transpose("hw", "float32", [1, 0], outputs=[{"strides": "runtime"}])
    spec["inputs"][0]["strides"] = "runtime"
    kernel = Checker(queue, spec)
    for pitch, pad, offset in product([301, -301], [1, 3], [0, 5]):
        source = {"x0_stride0": pitch, "x0_stride1": 1, "x0_offset": 144 * 301}
        result = {"y0_stride0": 144 + pad, "y0_stride1": 1, "y0_offset": offset}
        assert shifts(kernel, h=144, w=300, **source, **result)


def test_a_buffer_in_host_memory_may_start_inside_a_line(queue):
    kernel = Checker(queue, transpose([131, 256], "float32", [1, 0]))
    assert shifts(kernel)
    x = np.arange(131 * 256, dtype=np.float32).reshape(131, 256)
    assert np.array_equal(into_host_memory(queue, kernel.artifact, x, 16), x.T)
