"""Arithmetic, varying scales and 4-bit integers on the device, against plain numpy."""

import numpy as np
import pytest

import clgen
from clgen.emit import generate
from clgen.schedule import TARGETS
from clgen.spec import SpecError, parse_spec


def spec_of(arrays, *ops):
    inputs = [{"shape": x.shape, "dtype": x.dtype.name} for x in arrays]
    return {"inputs": inputs, "ops": ops}


def run(queue, arrays, *ops):
    return clgen.compile(spec_of(arrays, *ops), queue)(*arrays)


def assert_same_numbers(got, expected):
    is_nan = np.isnan(expected)
    assert (np.isnan(got) == is_nan).all()
    assert got[~is_nan].tobytes() == expected[~is_nan].tobytes()


def hard_pairs():
    """Any bits, special values, and quotients that lie very near a tie between two floats."""
    rng, count = np.random.default_rng(0), 1 << 18
    anything = rng.integers(0, 2**32, (2, count), np.uint32).view(np.float32)
    special = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 1e-38, 3e38, 1, -3, 2 - 2**-23])
    divisors = rng.uniform(1, 2, count).astype(np.float32)
    divisors[::4] = 2 - 2.0**-23 * rng.integers(1, 5, count // 4)
    ties = (rng.integers(2**23, 2**24, count) + 0.5) * 2.0**-23
    near = np.float32([ties * divisors, divisors])
    return np.hstack([anything, near, np.reshape(np.meshgrid(special, special), (2, -1))])


@pytest.mark.parametrize("op", ["subtract", "multiply", "divide"])
def test_results_are_those_of_numpy(queue, op):
    a, b = hard_pairs()
    with np.errstate(all="ignore"):
        assert_same_numbers(run(queue, [a, b], {"op": op}), getattr(np, op)(a, b))


def test_saturating_keeps_nan(queue):
    x, most = np.float32([3e38, -np.inf, np.nan, 1]), np.finfo(np.float32).max
    got = run(queue, [x], {"op": "multiply", "value": 2, "saturate": True})
    assert_same_numbers(got, np.float32([most, -most, np.nan, 2]))


def test_a_product_is_rounded_before_it_is_added_to(queue):
    x = np.random.default_rng(0).normal(size=4096).astype(np.float32)
    got = run(queue, [x], {"op": "multiply", "value": 1.1}, {"op": "add", "value": -0.7})
    assert_same_numbers(got, x * np.float32(1.1) + np.float32(-0.7))


def test_both_operands_broadcast_and_keep_their_order(queue):
    small, large = np.float16([[1], [2]]), np.arange(1, 13, dtype=np.float16).reshape(3, 1, 4)
    assert_same_numbers(run(queue, [small, large], {"op": "divide"}), small / large)


def test_quantising_in_blocks_to_int4_and_back(queue):
    x = np.float32([[0.5, 1.5, -100, 100, np.nan], [1, 2, 3, 4, 5]])
    scales, points = np.float32([[1, 10, 1], [2, 2, 2]]), np.int8([[0, 1, 2], [-1, -1, -1]])
    blocks = {"axis": 1, "block_size": 2}
    ops = {"op": "quantize", "dtype": "int8", **blocks}, {"op": "pack_int4"}
    packed = run(queue, [x, scales, points], *ops)
    assert packed.view(np.uint8).tolist() == [[0x20, 0x78, 0x02], [0x0F, 0x11, 0x01]]
    levels = run(queue, [packed], {"op": "unpack_int4"})[:, :5]
    assert levels.tolist() == [[0, 2, -8, 7, 2], [-1, 0, 1, 1, 1]]
    real = run(queue, [levels, scales, points], {"op": "dequantize", **blocks})
    assert real.tolist() == [[0, 2, -90, 60, 0], [0, 2, 4, 4, 4]]


def test_a_letter_may_have_two_blocks(queue):
    x = np.arange(20 * 19, dtype=np.int16).reshape(20, 19)
    got = run(queue, [x], {"op": "relayout", "from": "OI", "to": "OI4i16o4i"})
    padded = np.pad(x, [(0, 12), (0, 13)]).reshape(2, 16, 2, 4, 4)
    assert np.array_equal(got, padded.transpose(0, 2, 3, 1, 4))


def test_a_tensor_added_to_itself_again_and_again_stays_small():
    ops = [{"op": "add", "in": [f"x{k}"] * 2, "out": [f"x{k + 1}"]} for k in range(40)]
    spec = parse_spec(spec_of([np.zeros(7, np.float32)], *ops))
    assert len(generate(spec, TARGETS["generic"]).source) < 200_000


@pytest.mark.parametrize(
    ("dtypes", "op", "message"),
    [
        (["uint8"], {"op": "add", "value": 1}, "operand 0 is uint8; cast it"),
        (["float32"], {"op": "add"}, "give a value"),
        (["float32"], {"op": "add", "value": [1, 2]}, "2 entries, .* each element of axis 1"),
        (["float32"], {"op": "add", "value": ["a", 2, 3]}, "a list cannot hold symbols"),
        (["float32"], {"op": "add", "value": [0] * 5000}, "pass them as a tensor"),
        (["float32"], {"op": "quantize", "dtype": "int8"}, "give scale"),
        (["int8"], {"op": "dequantize", "scales": [1, 2]}, "'axis' is missing"),
        (["int8", "float32"], {"op": "dequantize"}, "must be one element, unless axis"),
        (["int8", "int8"], {"op": "dequantize", "axis": 0}, "the scales are int8"),
        (["int16"], {"op": "pack_int4"}, "int8 or uint8"),
    ],
)
def test_errors_name_the_cause(dtypes, op, message):
    with pytest.raises(SpecError, match=message):
        spec = spec_of([np.zeros((2, 3), dtype) for dtype in dtypes], op)
        generate(parse_spec(spec), TARGETS["generic"])
