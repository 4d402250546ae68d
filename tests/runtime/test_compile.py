"""`clgen.compile` on numpy arrays, and what it caches."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import clgen
from clgen.runtime import artifact_for, artifacts, cache, memory, program, records
from clgen.schedule import TARGETS


def spec_of(shape, op, dtype="float32", **fields):
    return {"inputs": [{"shape": shape, "dtype": dtype}], "ops": [op], **fields}


def numbered(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


TRANSPOSE = spec_of([4, 6], {"op": "transpose"})


@pytest.fixture(scope="module")
def transpose(queue):
    return clgen.compile(TRANSPOSE, queue)


@pytest.fixture(scope="module")
def pad(queue):
    op = {"op": "pad", "paddings": [["before", 0]], "value": "self"}
    return clgen.compile(spec_of(["2*n+1"], op), queue)


@pytest.mark.parametrize(
    "x",
    [
        numbered(4, 6),
        numbered(6, 4).T,
        numbered(9, 20)[7::-2, 1:19:3],
        np.broadcast_to(numbered(6), (4, 6)),
        numbered(4, 6, dtype=">f4"),
        np.frombuffer(b"\0" + numbered(4, 6).tobytes(), np.float32, offset=1).reshape(4, 6),
    ],
    ids=["dense", "fortran", "negative", "broadcast", "big-endian", "unaligned"],
)
def test_any_array_layout(transpose, x):
    assert_array_equal(transpose(x), x.T.astype(np.float32), strict=True)


def test_swapping_bytes_keeps_nan_payloads(transpose):
    bits = 0x7F800001 + numbered(4, 6, dtype=np.uint32)
    out = np.empty((6, 4), ">f4")
    transpose(bits.astype(">u4").view(">f4"), out=out)
    assert_array_equal(out.view(">u4"), bits.T)


def test_one_slice_of_an_array_to_another(transpose):
    whole = numbered(6, 12)
    expected = whole.copy()
    expected[:, 1:9:2] = whole[:4, ::2].T
    out = whole[:, 1:9:2]
    assert transpose(whole[:4, ::2], out=out) is out
    assert_array_equal(whole, expected)


def test_bad_arguments(transpose):
    x = numbered(4, 6)
    for message, call in {
        r"takes 1 input\(s\), got 2": lambda: transpose(x, x),
        "builtins.list": lambda: transpose(x.tolist()),
        "dtype float32, got float64": lambda: transpose(x.astype(float)),
        "rank 2": lambda: transpose(x.ravel()),
        r"x0 must have shape \(4, 6\), got \(6, 4\)": lambda: transpose(x.T),
        r"y0 must have shape \(6, 4\)": lambda: transpose(x, out=x.copy()),
        "out has 0": lambda: transpose(x, out=[]),
        "overlaps x0": lambda: transpose(x, out=x.T),
        "overlaps itself": lambda: transpose(x, out=as_strided(x.copy(), (6, 4), (4, 4))),
        "read-only": lambda: transpose(x, out=np.broadcast_to(np.float32(0), (6, 4))),
        "unknown keyword 'n'": lambda: transpose(x, n=4),
        "CommandQueue": lambda: clgen.compile(TRANSPOSE, "gpu"),
        "perm": lambda: clgen.compile(spec_of([2, 2], {"op": "transpose", "perm": [0, 0]})),
    }.items():
        with pytest.raises(clgen.SpecError, match=message):
            call()


def test_symbols_from_shapes_and_keywords(pad):
    assert pad(numbered(3), before=2, self=-1.5).tolist() == [-1.5, -1.5, 0, 1, 2]
    assert pad(numbered(1), out=np.empty(3, np.float32), self=7).tolist() == [7, 7, 0]
    x = numbered(3)
    for message, call in {
        r"pass before=\.\.\.": lambda: pad(x, self=0),
        r"value of n .*\(4,\) for \[2\*n\+1\]": lambda: pad(numbered(4), before=0, self=0),
        r"shape \(5,\) for n=2": lambda: pad(x, n=2, before=0, self=0),
        "before=-1": lambda: pad(x, before=-1, self=0),
        "must be an integer": lambda: pad(x, before="2", self=0),
        "did you mean 'before'": lambda: pad(x, befor=1, self=0),
    }.items():
        with pytest.raises(clgen.SpecError, match=message):
            call()


@pytest.mark.portable
def test_a_tensor_that_is_too_large_is_refused_before_it_is_copied(pad):
    with pytest.raises(clgen.DeviceError, match=r"tensor x0 .* too large"):
        pad(np.broadcast_to(np.float32(0), 2**40 + 1), before=0, self=0)


def test_threads_with_different_symbols(pad):
    def check(n):
        for _ in range(10):
            x = numbered(2 * n + 1)
            assert_array_equal(pad(x, before=n, self=n), np.pad(x, (n, 0), constant_values=n))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(8)))


def test_several_results_one_of_them_empty_in_the_typed_form(queue):
    spec = clgen.Spec(
        inputs=[clgen.Input(shape=[5], dtype="bfloat16")],
        ops=[clgen.Split(axis=0, sizes=[2, 0, 3])],
    )
    parts = clgen.compile(spec, queue)(numbered(5, dtype=ml_dtypes.bfloat16))
    assert isinstance(parts, tuple) and parts[1].dtype == ml_dtypes.bfloat16
    assert [part.tolist() for part in parts] == [[0, 1], [], [2, 3, 4]]


def test_rank_0_and_empty(queue):
    scalar = clgen.compile(spec_of([], {"op": "cast", "dtype": "int8"}), queue)(np.float32(3.7))
    assert_array_equal(scalar, np.array(3, np.int8), strict=True)
    assert clgen.compile(spec_of([0, 3], {"op": "transpose"}), queue)(numbered(0, 3)).shape == (
        3,
        0,
    )


def test_the_specs_views_do_not_bind_numpy_arrays(queue):
    spec = {
        "inputs": [{"shape": [4, 6], "dtype": "float32", "strides": [0, "step"], "offset": 3}],
        "ops": [{"op": "transpose"}],
        "outputs": [{"strides": [9, 2], "offset": 1}],
    }
    assert_array_equal(clgen.compile(spec, queue)(numbered(4, 6)), numbered(4, 6).T)


def test_a_warm_compile_generates_and_compiles_nothing(queue, cache_dir, monkeypatch):
    with ThreadPoolExecutor(4) as pool:
        cold = list(pool.map(lambda _: clgen.compile(TRANSPOSE, queue), range(4)))
    assert sorted(entry.kind for entry in cache.entries()) == ["binaries", "sources"]
    monkeypatch.delattr(artifacts, "generate")
    monkeypatch.delattr(program, "_from_source")
    warm = clgen.compile(TRANSPOSE, queue)
    assert (warm.source, warm.manifest) == (cold[0].source, cold[0].manifest)
    assert_array_equal(warm(numbered(4, 6)), numbered(4, 6).T)


def test_sources_are_keyed_on_spec_target_and_generator(cache_dir, monkeypatch):
    spec = clgen.Spec(**TRANSPOSE)
    fresh = artifact_for(spec, TARGETS["cpu"])
    assert artifact_for(spec, TARGETS["cpu"]) == fresh
    assert len(cache.entries()) == 1
    artifact_for(spec, TARGETS["nvidia"])
    for meta in ({"a": 1, "b": 2}, {"b": 2, "a": 1}):
        manifest = artifact_for(spec.replace(meta=meta), TARGETS["cpu"]).manifest
        assert json.dumps(manifest.meta) == json.dumps(meta)
    monkeypatch.setattr(artifacts, "_generator_digest", lambda: "after an edit")
    artifact_for(spec, TARGETS["cpu"])
    assert len(cache.entries()) == 5


def test_large_arrays_wherever_they_lie(queue):
    """A CPU works in place on those that are contiguous and aligned."""
    spec = {"inputs": [{"shape": [300, 200], "dtype": "int32"}], "ops": [{"op": "transpose"}]}
    kernel = clgen.compile(spec, queue)
    numbers = np.arange(60_008, dtype=np.int32)
    numbers.flags.writeable = False
    for start in (0, 1, 4):
        x = numbers[start:][:60_000].reshape(300, 200)
        around = np.full(60_008, -1, np.int32)
        kernel(x, out=around[start:][:60_000].reshape(200, 300))
        assert around.tolist() == [-1] * start + x.T.ravel().tolist() + [-1] * (8 - start)
        assert np.array_equal(kernel(x), x.T)


def test_a_run_time_scale_is_checked(queue):
    kernel = clgen.compile(spec_of([3], {"op": "quantize", "dtype": "uint8", "scale": "s"}), queue)
    x = np.arange(3, dtype=np.float32)
    assert kernel(x, s=0.5).tolist() == [0, 2, 4]
    for scale in (0, -0.0, -1, 1e-50, 1e39, np.inf, np.nan):
        with pytest.raises(clgen.SpecError, match="the scale s must be above 0"):
            kernel(x, s=scale)
    with pytest.raises(clgen.SpecError, match="needs a value for s; pass s="):
        kernel(x)


def test_large_results_start_with_a_cache_line(queue):
    x = numbered(1024, 512)
    result = clgen.compile(spec_of([1024, 512], {"op": "transpose"}), queue)(x)
    assert_array_equal(result, x.T)
    assert result.ctypes.data % 64 == 0 and result.flags.c_contiguous and result.flags.writeable


def test_inputs_that_share_memory_get_no_overlapping_buffers(queue, monkeypatch):
    spans, share = [], memory._share
    monkeypatch.setattr(memory, "_share", lambda q, a: spans.append(byte_bounds(a)) or share(q, a))
    inputs = [{"shape": [40_000], "dtype": "float32"}] * 3
    concat = clgen.compile({"inputs": inputs, "ops": [{"op": "concat", "axis": 0}]}, queue)
    whole = numbered(60_000)
    parts = whole[:40_000], whole[:40_000], whole[20_000:]
    assert_array_equal(concat(*parts), np.concatenate(parts))
    assert all(end <= start for (_, end), (start, _) in pairwise(sorted(spans)))


def test_a_cache_hit_with_a_tuning_record_plans_nothing(cache_dir, tmp_path, monkeypatch):
    spec, target, path = clgen.Spec(**TRANSPOSE), TARGETS["mali"], tmp_path / "records.json"
    records.save_record(path, spec, target, clgen.Schedule(work_group_size=8), {})
    cold = artifact_for(spec, target, path)
    assert cold.manifest.launches[0].local_size == [8]
    monkeypatch.delattr(records, "plan")
    monkeypatch.delattr(artifacts, "generate")
    assert artifact_for(spec, target, path) == cold


@pytest.mark.parametrize("version", [0, -1, "1", 1.0, True, None])
def test_records_of_no_known_format_are_refused(tmp_path, version):
    path = tmp_path / "records.json"
    path.write_text(json.dumps({"format": version, "records": []}))
    with pytest.raises(clgen.SpecError, match="format"):
        records.load_records(path)


def test_missing_records_get_a_warning(queue, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("CLGEN_RECORDS", str(tmp_path / "absent.json"))
    clgen.compile(TRANSPOSE, queue)
    assert caplog.text.count("absent.json") == 1
