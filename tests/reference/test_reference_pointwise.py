"""The pointwise reference agrees with the one that works on whole arrays."""

import random

import numpy as np
import pytest

from clgen import reference
from clgen.harness.random.specs import random_spec
from clgen.spec import OP_NAMES, SpecError, parse_spec


def random_bits(rng, tensor):
    dtype = reference.numpy_dtype(tensor.dtype)
    count = int(np.prod(tensor.shape)) * dtype.itemsize
    raw = rng.integers(0, 2 if tensor.dtype == "bool" else 256, count, np.uint8)
    return raw.view(dtype).reshape(tensor.shape)


def all_indices(array):
    return np.indices(array.shape).reshape(array.ndim, array.size).T


def check_agreement(spec, inputs):
    def read(number, coordinates):
        return inputs[number][tuple(coordinates.T)]

    wholes = zip(reference.evaluate(spec, inputs), reference.bounds(spec, inputs), strict=True)
    for number, (whole, whole_bound) in enumerate(wholes):
        assert whole.shape == reference.output_shapes(spec)[number]
        values, bound = reference.sample(spec, {}, number, all_indices(whole), read)
        assert (values.dtype, values.tobytes()) == (whole.dtype, whole.tobytes())
        for end, whole_end in zip(
            bound or (values, values), whole_bound or (whole, whole), strict=True
        ):
            assert end.tobytes() == whole_end.tobytes()
        if bound is not None:
            with np.errstate(invalid="ignore"):
                assert not ((values < bound.low) | (values > bound.high)).any()
            continue
        for value, origin in zip(
            values[:50],
            reference.trace(spec, {}, number, all_indices(whole)[:50], read),
            strict=True,
        ):
            if origin.input >= 0:
                assert value.tobytes() == inputs[origin.input][origin.coordinates].tobytes()


def test_random_graphs():
    seen = set()
    for seed in range(500):
        spec = parse_spec(random_spec(random.Random(seed), views=False))
        rng = np.random.default_rng(seed)
        try:
            check_agreement(spec, [random_bits(rng, tensor) for tensor in spec.inputs])
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {spec.to_dict()}") from error
        seen.update(op.op for op in spec.ops)
    assert seen == set(OP_NAMES)


@pytest.mark.parametrize("mode", ["reflect", "symmetric", "edge", "wrap"])
@pytest.mark.parametrize("extent", [1, 2, 3, 5])
def test_paddings_wider_than_the_axis(mode, extent):
    for before in range(0, 13, 3):
        op = {"op": "pad", "paddings": [[before, 11 - before % 4]], "mode": mode}
        spec = {"inputs": [{"shape": [extent], "dtype": "int32"}], "ops": [op]}
        check_agreement(spec, [np.arange(extent, dtype=np.int32)])


def test_trace_in_a_tensor_too_large_for_any_memory():
    spec = {
        "inputs": [{"shape": ["n", "n"], "dtype": "uint8"}],
        "ops": [{"op": "transpose"}, {"op": "pad", "paddings": [[1, 0], [0, 0]]}],
    }
    n = 2**23
    origins = reference.trace(spec, {"n": n}, 0, [[0, 5], [n, 7]])
    assert origins == [(-1, ()), (0, (7, n - 1))]


def test_a_long_chain_that_reads_each_result_twice():
    ops = []
    for step in range(500):
        ops.append({"op": "concat", "axis": 0, "in": [f"t{step}"] * 2})
        ops.append({"op": "slice", "begin": [1], "size": [3], "out": [f"t{step + 1}"]})
    spec = {"inputs": [{"name": "t0", "shape": [3], "dtype": "int8"}], "ops": ops}
    assert reference.trace(spec, {}, 0, [[0]]) == [(0, (500 % 3,))]


def test_indices_outside_the_output_are_refused():
    spec = {"inputs": [{"shape": [2, 3], "dtype": "int8"}], "ops": [{"op": "transpose"}]}
    with pytest.raises(SpecError, match=r"shape \[3, 2\]"):
        reference.trace(spec, {}, 0, [[0, 2]])
