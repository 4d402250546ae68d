"""`clgen.transpose` and `clgen.rearrange`, and tensors that come through DLPack."""

import ctypes
import tracemalloc

import einops
import ml_dtypes
import numpy as np
import pytest
from pyopencl.array import to_device

import clgen
from clgen.runtime import dlpack

pytestmark = pytest.mark.device


class Foreign:
    """Another library's tensor, which offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        if self._array.dtype != ml_dtypes.bfloat16:
            return self._array.__dlpack__(**options)
        capsule = self._array.view(np.uint16).__dlpack__(**options)
        address = dlpack._address_in(capsule, dlpack._name_of(capsule))
        # The type is the one run of code, bits and lanes.
        place = ctypes.string_at(address, 56).rindex(bytes([1, 16, 1, 0]))
        ctypes.memset(address + place, 4, 1)
        return capsule


def numbered(*shape, dtype="float32"):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def test_one_kernel_transposes_all_shapes(queue, monkeypatch):
    assert clgen.transpose(numbered(2, 3)).tolist() == [[0, 3], [1, 4], [2, 5]]
    monkeypatch.setattr(clgen.Kernel, "__init__", None)
    for shape in [(1, 1), (0, 4), (67, 130), (300, 3)]:
        x = numbered(*shape)
        assert np.array_equal(clgen.transpose(x), x.T)
    assert np.array_equal(clgen.transpose(to_device(queue, x)).get(), x.T)


def test_one_kernel_rearranges_at_all_sizes(monkeypatch):
    pattern = "(x out) w -> out x w"
    for rows, sizes in [(6, {"x": 2, "out": 3}), (20, {"out": 4, "x": 5})]:
        x = numbered(rows, 8)
        result = clgen.rearrange(x, pattern, **sizes)
        assert np.array_equal(result, einops.rearrange(x, pattern, **sizes))
        monkeypatch.setattr(clgen.Kernel, "__init__", None)
    with pytest.raises(clgen.SpecError, match=r"axis 0 \(20\) must equal x \* out .*\(6\)"):
        clgen.rearrange(x, pattern, x=2, out=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clgen.transpose(numbered(2, 3), [0, 2, 1]), r"operand shape \[2, 3\]"),
        (lambda: clgen.transpose(numbered(2, 3), [0, 0]), "not a permutation"),
        (lambda: clgen.transpose([[1, 2]]), "x is of type list"),
        (lambda: clgen.transpose(Foreign(numbered(2, dtype=">f4"))), "through DLPack"),
        (lambda: clgen.rearrange(numbered(4), "(a b) -> b a", c=2), "unknown axis 'c'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(clgen.SpecError, match=message):
        call()


def test_dlpack_tensors_are_not_copied():
    x, y = numbered(512, 1024), np.empty((1024, 512), np.float32)
    out = Foreign(y)
    assert np.array_equal(clgen.transpose(Foreign(x[::2])), x[::2].T)
    tracemalloc.start()
    assert clgen.transpose(Foreign(x), out=out) is out
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(y, x.T)
    assert peak < x.nbytes // 4


def test_a_lazily_negated_tensor_is_refused():
    x = Foreign(numbered(2, 3))
    x.is_neg = lambda: True
    with pytest.raises(clgen.SpecError, match="resolve_neg"):
        clgen.transpose(x)


def test_bfloat16_through_dlpack():
    x = numbered(4, dtype=ml_dtypes.bfloat16)
    spec = {"inputs": [{"shape": [4], "dtype": "bf16"}], "ops": [{"op": "reverse", "axes": [0]}]}
    assert clgen.compile(spec)(Foreign(x)).tolist() == [3, 2, 1, 0]
