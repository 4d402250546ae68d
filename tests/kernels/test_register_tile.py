"""The register tile family on a mobile GPU, at sizes around the edges of its tiles."""

from itertools import product

import pytest

from clgen.emit import generate
from clgen.schedule import TARGETS
from clgen.spec import SpecError, parse_spec

from .cpu_checks import DTYPES, Checker, transpose

MALI = TARGETS["mali"]


@pytest.mark.parametrize("size", DTYPES)
def test_run_time_matrices(queue, size):
    kernel = Checker(queue, transpose("nhw", DTYPES[size], [0, 2, 1]), MALI)
    for h, w in product([1, 3, 4, 5, 31, 32, 33], repeat=2):
        assert kernel.run(n=3, h=h, w=w) == {"register_tile"}


@pytest.mark.parametrize(
    ("shape", "size"), [([2, 16, 32], 1), ([3, 17, 12], 2), ([5, 7, 9], 4), ([2, 8, 5], 8)]
)
def test_fixed_shapes(queue, shape, size):
    kernel = Checker(queue, transpose(shape, DTYPES[size], [2, 0, 1]), MALI)
    assert kernel.run() == {"register_tile"}


@pytest.mark.parametrize("tile", [[8, 2], [3, 5]])
def test_pinned_tiles_convert(queue, tile):
    cast = {"op": "cast", "dtype": "float32"}
    kernel = Checker(queue, transpose("hw", "int16", [1, 0], cast, schedule={"tile": tile}), MALI)
    for h, w in product([1, 2, 5, 6, 8, 9, 40], repeat=2):
        assert kernel.run(h=h, w=w) == {"register_tile"}


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"tile": [32, 32]}, "do not fit one work-item's registers"),
        ({"tile": [8, 4], "vector_width": 8}, "the tile's shorter side, 4"),
    ],
)
def test_impossible_pins_are_refused(schedule, message):
    spec = parse_spec(transpose([64, 64], "float32", [1, 0], schedule=schedule))
    with pytest.raises(SpecError, match=message):
        generate(spec, MALI)
