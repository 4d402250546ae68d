"""Conversions and their tolerances, on values worked out from the definitions."""

import tracemalloc

import numpy as np
import pytest

from clgen import reference
from clgen.spec import SpecError

NAN, INF = float("nan"), float("inf")


def array(values, dtype):
    return np.array(values, reference.numpy_dtype(dtype))


def spec_for(x, *ops, **fields):
    return {"inputs": [{"shape": x.shape, "dtype": x.dtype.name, **fields}], "ops": ops}


def accepts(spec, inputs, got):
    [expected], [bound] = reference.evaluate(spec, inputs), reference.bounds(spec, inputs)
    return (~reference.mismatches(np.asarray(got, expected.dtype), expected, bound)).tolist()


@pytest.mark.parametrize(
    ("source", "values", "target", "expected"),
    [
        ("float32", [-1.9, 1.9, 300, -300, NAN, INF], "int8", [-1, 1, 127, -128, 0, 127]),
        ("float16", [-0.5, -3, 255.5, INF], "uint8", [0, 0, 255, 255]),
        ("float32", [2.0**31, -(2.0**31)], "int32", [2**31 - 1, -(2**31)]),
        ("float64", [2.0**63, -1e300], "int64", [2**63 - 1, -(2**63)]),
        ("float64", [2.0**64, 2.0**63], "uint64", [2**64 - 1, 2**63]),
        ("int32", [256, -1, 130], "uint8", [0, 255, 130]),
        ("uint8", [255, 128], "int8", [-1, -128]),
        ("float32", [0.0, -0.0, NAN, 0.1], "bool", [False, False, True, True]),
        ("bool", [False, True], "bfloat16", [0, 1]),
        ("int32", [2049, 2051, 70000], "float16", [2048, 2052, INF]),
        ("float64", [1 + 2.0**-11 + 2.0**-40], "float16", [1 + 2.0**-10]),
        # Just past a tie, by less than float32 can see: rounding twice would go down.
        ("float64", [1 + 2.0**-8 + 2.0**-40, 1 + 2.0**-8], "bfloat16", [1 + 2.0**-7, 1]),
        ("float64", [1e300, -1e-300], "bfloat16", [INF, -0.0]),
        ("int32", [2**30 + 2**22 + 1], "bfloat16", [2.0**30 + 2**23]),
        ("int64", [-(2**62 + 2**54 + 1), -(2**63)], "bfloat16", [-(2.0**62 + 2**55), -(2.0**63)]),
        ("uint64", [2**63 + 2**55 + 1], "bfloat16", [2.0**63 + 2**56]),
        ("uint64", [2**63 + 2**39 + 1], "float32", [2.0**63 + 2**40]),
    ],
)
def test_cast(source, values, target, expected):
    x = array(values, source)
    [y] = reference.evaluate(spec_for(x, {"op": "cast", "dtype": target}), [x])
    assert y.tobytes() == array(expected, target).tobytes()


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [("half_even", [10, 12, 10, 10, 255, 0, 10]), ("half_away", [11, 12, 9, 10, 255, 0, 10])],
)
def test_quantize_rounds_saturates_and_is_exact(rounding, expected):
    x = array([0.25, 0.75, -0.25, 0.24999999, 1000, -INF, NAN], "float32")
    op = {"op": "quantize", "dtype": "uint8", "scale": 0.5, "zero_point": 10, "rounding": rounding}
    assert all(accepts(spec_for(x, op), [x], expected))
    assert not any(accepts(spec_for(x, op), [x], np.bitwise_xor(expected, 1)))


def test_dividing_in_half_precision():
    x = array([2049, 4097, 70000], "float32")
    op = {"op": "quantize", "dtype": "int16", "scale": 1.0001, "precision": "float16"}
    assert reference.evaluate(spec_for(x, op), [x])[0].tolist() == [2048, 4096, 32767]


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        ("half_even", [0, 0, 0, 1, 32]),
        ("half_away", [0, 1, -1, 1, 32]),
        ("rescale", [0, 1, -1, 1, 32]),
        # It rounds twice, so a quarter becomes a half and then a whole.
        ("fixed_point", [1, 1, -1, 2, 32]),
    ],
)
def test_requantising(rounding, expected):
    x = array([1, 2, -2, 5, 127], "int8")
    op = {"op": "quantize", "dtype": "int16", "scale": 4, "rounding": rounding}
    assert reference.evaluate(spec_for(x, op, scale=1), [x])[0].tolist() == expected


def test_another_runtime_is_free_only_where_c_leaves_a_cast_undefined():
    x = array([-1, -0.5, 255.5, 256, NAN], "float32")
    spec = spec_for(x, {"op": "cast", "dtype": "uint8"}, {"op": "cast", "dtype": "int8"})
    [expected], [bound] = reference.evaluate(spec, [x]), reference.bounds(spec, [x], foreign=True)
    wrong = reference.mismatches(array([7] * 5, "int8"), expected, bound)
    assert wrong.tolist() == [False, True, True, False, False]


def test_only_operands_that_differ_are_requantised():
    inputs = [array([10], "uint8"), array([10], "uint8")]
    tensors = [{"shape": [1], "dtype": "uint8", "scale": scale} for scale in (1, 2)]
    spec = {"inputs": tensors, "ops": [{"op": "concat", "axis": 0}]}
    assert reference.evaluate(spec, inputs)[0].tolist() == [10, 20]


def test_a_conversion_may_flush_subnormals_and_change_payloads():
    x = array([1e-40, NAN, -0.0, 1], "float32")
    spec = spec_for(x, {"op": "cast", "dtype": "float64"})
    assert accepts(spec, [x], [0, -NAN, -0.0, 1]) == [True] * 4
    assert accepts(spec, [x], [1e-30, 0, 0.0, NAN]) == [False] * 4


def test_moved_elements_keep_every_bit_beside_converted_ones():
    moved = np.array([0x7F800001, 0x80000000, 1], np.uint32).view(np.float32)
    inputs = [moved, array([NAN], "float16")]
    spec = {
        "inputs": [{"shape": [3], "dtype": "float32"}, {"shape": [1], "dtype": "float16"}],
        "ops": [
            {"op": "cast", "dtype": "float32", "in": ["x1"], "out": ["wide"]},
            {"op": "concat", "axis": 0, "in": ["x0", "wide"]},
        ],
    }
    assert reference.evaluate(spec, inputs)[0][:3].tobytes() == moved.tobytes()
    assert accepts(spec, inputs, [NAN, 0, 0, -NAN]) == [False, False, False, True]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("uint64", 2**64 - 1), ("float16", -INF), ("bfloat16", -0.0), ("complex128", 2), ("bool", 1)],
)
def test_pad_values(dtype, value):
    x = array([0], dtype)
    spec = spec_for(x, {"op": "pad", "paddings": [[1, 0]], "value": value})
    assert reference.evaluate(spec, [x])[0].tobytes() == array([value, 0], dtype).tobytes()
    assert reference.bounds(spec, [x]) == [None]


def test_axis_names_that_einops_itself_uses():
    x = np.arange(6, dtype=np.int8)
    op = {"op": "rearrange", "pattern": "(tensor in) -> in 1 tensor", "sizes": {"tensor": 2}}
    assert reference.evaluate(spec_for(x, op), [x])[0].tolist() == [[[0, 3]], [[1, 4]], [[2, 5]]]


def test_wrong_arguments():
    x = array([1, 2], "int8")
    with pytest.raises(SpecError, match=r"inputs\[0\] must be int8\[2\], not int8\[1\]"):
        reference.evaluate(spec_for(x), [x[:1]])
    with pytest.raises(SpecError, match="no value is given for k"):
        reference.evaluate(spec_for(x, {"op": "tile", "multiples": ["k"]}), [x])
    with pytest.raises(SpecError, match=r"ops\[0\] \(reshape\) on shape \[2\]"):
        reference.output_shapes(spec_for(x, {"op": "reshape", "shape": [3]}))


def test_a_chain_holds_few_copies_at_once():
    x = np.zeros((2000, 2000), np.uint8)
    requantise = {"op": "concat", "axis": 0, "scale": 2}
    spec = spec_for(x, *[{"op": "roll", "shifts": [1], "axes": [0]}] * 5, requantise, scale=1)
    reference.output_shapes(spec)
    tracemalloc.start()
    reference.evaluate(spec, [x])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3.2 * x.nbytes
