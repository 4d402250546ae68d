"""The register tile family on a CPU, at sizes around the edges of its blocks, tiles and panels."""

import json
import math
import random
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from clgen.emit import generate
from clgen.ops import lower
from clgen.schedule import TARGETS
from clgen.schedule.search import candidates
from clgen.spec import SpecError, parse_spec

from .cpu_checks import CPU, DTYPES, ROOMY, Checker, around, into_host_memory, transpose

TILES = {"register_tile"}
PINNED = {"family": "register_tile"}


@pytest.mark.parametrize("size", DTYPES)
def test_run_time_matrices(queue, size):
    spec = transpose("nhw", DTYPES[size], [0, 2, 1], schedule=PINNED)
    kernel = Checker(queue, spec, ROOMY if size in (1, 4) else CPU)
    edge = 16 // size
    small = around(2, edge, 2 * edge, 512 // size)
    for h, w in product(small, small):
        assert kernel.run(n=2, h=h, w=w) == TILES
    for long, short in product(around(1024, 4096 // size), (3, 2 * edge + 1)):
        assert kernel.run(n=1, h=long, w=short) == kernel.run(n=1, h=short, w=long) == TILES
        assert kernel.run(n=long, h=short, w=5) == TILES
    assert kernel.run(n=1, h=4096 // size + 3, w=300) == TILES
    for empty in "nhw":
        assert kernel.run(**{"n": 2, "h": 3, "w": 4, empty: 0}) == set()


@pytest.mark.parametrize(
    ("size", "perm"),
    [(1, [4, 3, 2, 1, 0]), (2, [1, 3, 0, 4, 2]), (4, [2, 0, 4, 3, 1]), (2, [3, 1, 0, 2, 4])],
)
def test_axes_change_sides_with_their_extents(queue, size, perm):
    kernel = Checker(queue, transpose("abcde", DTYPES[size], perm), ROOMY if size == 2 else CPU)
    rng, seen = random.Random(size), []
    while len(seen) < 60:
        shape = rng.choices([1, 2, 3, 5, 8, 17, 40, 130, 600], k=5)
        if math.prod(shape) < 200_000:
            seen.append(kernel.run(**dict(zip("abcde", shape, strict=True))))
    assert seen.count(TILES) > 50


@pytest.mark.parametrize("size", [1, 8])
def test_run_time_cells(queue, size):
    kernel = Checker(queue, transpose("nhwc", DTYPES[size], [0, 2, 1, 3]), ROOMY)
    for c, (h, w) in product(
        around(2, 16 // size, 32 // size), [(1, 9), (7, 3), (9, 70), (600, 5)]
    ):
        assert kernel.run(n=2, h=h, w=w, c=c) == TILES
    assert kernel.run(n=1, h=21, w=3, c=2048 // size) == TILES
    assert kernel.run(n=1, h=21, w=3, c=2048 // size + 1) == {"direct"}
    assert kernel.run(n=1, h=21, w=3, c=0) == set()


@pytest.mark.parametrize(
    ("shape", "size", "perm"),
    [
        ([513, 257], 1, [1, 0]),
        ([256, 512], 2, [1, 0]),
        ([1025, 131], 4, [1, 0]),
        ([3, 63, 65], 8, [0, 2, 1]),
        ([130, 17, 19], 2, [0, 2, 1]),
        ([40, 36, 21], 1, [0, 2, 1]),
        ([20, 3, 33, 5, 2, 4], 2, [4, 5, 3, 2, 1, 0]),
        ([11, 40, 13, 9], 1, [2, 1, 3, 0]),
        ([9, 7, 11, 13, 10], 4, [4, 3, 2, 1, 0]),
        ([190, 171, 3], 1, [1, 0, 2]),
        ([33, 70, 4], 1, [1, 0, 2]),
        ([21, 19, 25], 4, [1, 0, 2]),
        ([5, 3, 11, 192], 1, [2, 1, 0, 3]),
    ],
)
def test_fixed_shapes(queue, shape, size, perm):
    spec = transpose(shape, DTYPES[size], perm, schedule=PINNED)
    assert Checker(queue, spec, ROOMY).run() == TILES


def test_long_rows_may_start_anywhere_in_a_line(queue):
    kernel = Checker(queue, transpose([131, 256], "float32", [1, 0]))
    assert kernel.run() == TILES
    x = np.arange(131 * 256, dtype=np.float32).reshape(131, 256)
    assert np.array_equal(into_host_memory(queue, kernel.artifact, x, 16), x.T)


@pytest.mark.parametrize(("source", "result"), [("uint8", "float32"), ("float32", "int8")])
def test_blocks_convert(queue, source, result):
    cast = {"op": "cast", "dtype": result}
    kernel = Checker(queue, transpose("hw", source, [1, 0], cast, schedule=PINNED))
    for h, w in product([9, 32, 33, 600], [9, 16, 17, 300]):
        assert kernel.run(h=h, w=w) == TILES


def test_views_with_padded_reversed_and_spaced_rows(queue):
    spec = transpose("hw", "float16", [1, 0], outputs=[{"strides": "runtime"}])
    spec["inputs"][0]["strides"] = "runtime"
    kernel = Checker(queue, spec)
    for h, w, pad in product([9, 33, 300], [9, 270], [0, 1, 7]):
        view = {"h": h, "w": w, "y0_stride0": h + pad, "y0_stride1": 1, "y0_offset": pad}
        pitch = w + pad
        assert kernel.run(**view, x0_stride0=pitch, x0_stride1=1, x0_offset=pad) == TILES
        assert kernel.run(**view, x0_stride0=-pitch, x0_stride1=1, x0_offset=h * pitch) == TILES
        assert kernel.run(**view, x0_stride0=2 * pitch, x0_stride1=2, x0_offset=1)


def test_a_pinned_tile_may_be_shorter_than_a_cache_line(queue):
    kernel = Checker(queue, transpose("hw", "uint8", [1, 0], schedule={"tile": [24, 8]}))
    for h, w in product([5, 8, 31, 65, 700], [3, 24, 50]):
        assert kernel.run(h=h, w=w) == TILES


def test_a_pinned_tile_that_does_not_fit_is_refused():
    spec = parse_spec(transpose([999, 999], "float32", [1, 0], schedule={"tile": [512, 512]}))
    with pytest.raises(SpecError, match=r"schedule\.tile: 512 by 512 elements do not fit"):
        generate(spec, CPU)


@pytest.mark.parametrize("name", ["cpu", "mali"])
def test_the_tuner_gets_different_kernels(name):
    spec = parse_spec(transpose([3000, 2000], "float32", [1, 0]))
    target = TARGETS[name]
    schedules = candidates(lower(spec), target)
    sources = {generate(spec.replace(schedule=pins), target).source for pins in schedules}
    assert len(sources) > len(schedules) // 2


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
def test_whole_words_are_never_read_past_the_buffer(tmp_path):
    shapes = [([33, 17], 1), ([9, 11], 2), ([13, 9], 4), ([11, 13, 3], 1), ([5, 7, 9], 4)]
    specs = [transpose(shape, DTYPES[size], [1, 0, 2][: len(shape)]) for shape, size in shapes]
    (tmp_path / "specs.json").write_text(json.dumps(specs))
    options = ["--target", "cpu", "--oclgrind", "--no-fallback"]
    command = [sys.executable, "-m", "clgen", "validate", tmp_path / "specs.json", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, "5 of 5 passed" in result.stdout) == (0, True), result.stdout
