"""Transposes on a CPU that write whole cache lines straight from registers."""

import math
import random
from itertools import product

import numpy as np
import pytest

from .cpu_checks import DTYPES, Checker, around, into_host_memory, transpose


def takes_lines(kernel, **values):
    return kernel.templates(**values) == {"cpu/lines"}


@pytest.mark.parametrize("size", DTYPES)
def test_run_time_matrices(queue, size):
    kernel = Checker(queue, transpose("nhw", DTYPES[size], [0, 2, 1]))
    line = 64 // size
    for h, w in product([line, 5 * line], [65, 66, 127, *around(1024, 1024 + line, 2048)]):
        assert takes_lines(kernel, n=2, h=h, w=w)
    assert not takes_lines(kernel, n=2, h=line + 1, w=300)
    assert not takes_lines(kernel, n=0, h=line, w=300)


@pytest.mark.parametrize(
    ("size", "perm"),
    [(1, [3, 2, 1, 0]), (2, [1, 3, 0, 2]), (4, [2, 0, 3, 1]), (8, [2, 1, 0, 3]), (4, [1, 0, 2, 3])],
)
def test_axes_change_sides_with_their_extents(queue, size, perm):
    kernel = Checker(queue, transpose("abcd", DTYPES[size], perm))
    rng, seen = random.Random(size), []
    while len(seen) < 40:
        shape = rng.choices([1, 2, 3, 8, 17, 32, 130, 600], k=4)
        shape[perm[-1]] = rng.choice([1, 2, 3]) * 64 // size
        if 5000 < math.prod(shape) < 300_000:
            seen.append(takes_lines(kernel, **dict(zip("abcd", shape, strict=True))))
    assert sum(seen) >= 10


@pytest.mark.parametrize(
    ("shape", "size", "perm"),
    [
        ([128, 1031], 1, [1, 0]),
        ([96, 2050], 2, [1, 0]),
        ([16, 5, 7, 12], 4, [3, 2, 1, 0]),
        ([3, 24, 67], 8, [0, 2, 1]),
        ([32, 71, 2], 1, [1, 0, 2]),
        ([48, 70, 4], 1, [1, 0, 2]),
        ([8, 70, 4], 2, [1, 0, 2]),
        ([9, 131, 16], 4, [1, 0, 2]),
        ([5, 3, 11, 192], 1, [2, 1, 0, 3]),
    ],
)
def test_fixed_shapes(queue, shape, size, perm):
    assert takes_lines(Checker(queue, transpose(shape, DTYPES[size], perm)))


def test_views_need_whole_lines_in_the_output_only(queue):
    spec = transpose("hw", "float32", [1, 0], outputs=[{"strides": "runtime"}])
    spec["inputs"][0]["strides"] = "runtime"
    kernel = Checker(queue, spec)
    for pitch, pad, offset in product([301, -301], [0, 3, 16], [0, 4, 32]):
        source = {"x0_stride0": pitch, "x0_stride1": 1, "x0_offset": 48 * 301}
        result = {"y0_stride0": 48 + pad, "y0_stride1": 1, "y0_offset": offset}
        is_whole = pad % 16 == offset % 16 == 0
        assert takes_lines(kernel, h=48, w=300, **source, **result) == is_whole


@pytest.mark.parametrize("skipped", [0, 16, 32, 48])
def test_a_buffer_in_host_memory_may_start_inside_a_line(queue, skipped):
    kernel = Checker(queue, transpose([128, 256], "float32", [1, 0]))
    assert takes_lines(kernel)
    x = np.arange(128 * 256, dtype=np.float32).reshape(128, 256)
    assert np.array_equal(into_host_memory(queue, kernel.artifact, x, skipped), x.T)
