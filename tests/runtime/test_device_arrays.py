"""`clgen.compile` on pyopencl arrays."""

from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal
from pyopencl.array import Array, to_device

import clgen
from clgen.runtime import binding

TRANSPOSE = {"inputs": [{"shape": [4, 6], "dtype": "int32"}], "ops": [{"op": "transpose"}]}


def numbered(*shape, dtype=np.int32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


@pytest.fixture(scope="module")
def transpose(queue):
    return clgen.compile(TRANSPOSE, queue)


@pytest.fixture
def compiled_specs(monkeypatch):
    specs, original = [], binding.artifact_for
    monkeypatch.setattr(binding, "artifact_for", lambda *a: specs.append(a[0]) or original(*a))
    return specs


def test_results_stay_on_the_device(queue, transpose):
    x = to_device(queue, numbered(4, 6))
    y = transpose(x)
    assert_array_equal(y.get(), numbered(4, 6).T, strict=True)
    assert transpose(to_device(queue, -numbered(4, 6)), out=y) is y
    assert_array_equal(y.get(), -numbered(4, 6).T)


def test_views_of_one_buffer_with_a_bounded_number_of_twins(queue, compiled_specs, monkeypatch):
    monkeypatch.setattr(binding, "MAX_FIXED_TWINS", 1)
    kernel = clgen.compile(TRANSPOSE, queue)
    expected = numbered(12, 16)
    whole = to_device(queue, expected)
    for source, target in [
        (np.s_[:4, :12:2], np.s_[:6, 1:9:2]),
        (np.s_[11:7:-1, 15:9:-1], np.s_[5::-1, 3:7]),
        *((np.s_[row : row + 4, :6], np.s_[row : row + 6, 9:13]) for row in range(6)),
    ]:
        kernel(whole[source], out=whole[target])
        expected[target] = expected[source].T
        assert_array_equal(whole.get(), expected)

    broadcast = Array(queue, (4, 6), np.int32, data=whole.base_data, strides=(0, 4))
    kernel(broadcast, out=whole[6:, :4])
    expected[6:, :4] = expected[0, :6, None]
    assert_array_equal(whole.get(), expected)
    assert [spec.inputs[0].strides for spec in compiled_specs] == [None, (16, 2), "runtime"]


def test_arrays_that_match_the_specs_views_need_no_twin(queue, compiled_specs):
    spec = {
        "inputs": [{"shape": [1, 3], "dtype": "int32", "strides": [99, "step"], "offset": "2*k"}],
        "ops": [{"op": "reverse", "axes": [1]}],
        "outputs": [{"strides": "runtime"}],
    }
    kernel = clgen.compile(spec, queue)
    x = to_device(queue, numbered(2, 10))
    assert kernel(x[1:, 2:9:3]).get().tolist() == [[18, 15, 12]]
    assert len(compiled_specs) == 1


def test_overlaps_are_refused_on_every_call(queue, transpose):
    x, y = to_device(queue, numbered(4, 6)), to_device(queue, numbered(6, 4))
    transpose(x, out=y)
    with pytest.raises(clgen.SpecError, match="y0 overlaps x0"):
        transpose(x, out=x.reshape(6, 4))

    step = queue.device.mem_base_addr_align // 8
    parent = to_device(queue, numbered(step)).base_data
    low, same, high = (parent.get_sub_region(start, 96) for start in (0, 0, step))
    source = Array(queue, (4, 6), np.int32, data=low)
    result = transpose(source, out=Array(queue, (6, 4), np.int32, data=high))
    assert_array_equal(result.get(), numbered(4, 6).T)
    with pytest.raises(clgen.SpecError, match="y0 overlaps x0"):
        transpose(source, out=Array(queue, (6, 4), np.int32, data=same))


def test_bad_arrays(queue, transpose):
    x = to_device(queue, numbered(4, 6))
    other_queue = cl.CommandQueue(cl.Context([queue.device]))
    transpose(x)
    for message, call in {
        "throughout": lambda: transpose(x, out=numbered(6, 4)),
        "pyopencl.array.Array": lambda: transpose(numbered(4, 6), out=x),
        "another OpenCL context": lambda: transpose(to_device(other_queue, numbered(4, 6))),
        "swapped bytes": lambda: transpose(to_device(queue, numbered(4, 6, dtype=">i4"))),
        "multiples": lambda: transpose(Array(queue, (4, 6), np.int32, data=x.data, offset=2)),
        "buffer of 8": lambda: transpose(
            Array(queue, (4, 6), np.int32, data=to_device(queue, numbered(2)).data)
        ),
        "overlaps itself": lambda: transpose(x, out=Array(queue, (6, 4), np.int32, strides=(4, 4))),
    }.items():
        with pytest.raises(clgen.SpecError, match=message):
            call()


def test_without_a_queue_arrays_run_on_their_own(queue):
    own = cl.CommandQueue(cl.Context([queue.device]))
    y = clgen.compile(TRANSPOSE)(to_device(own, numbered(4, 6)))
    assert y.queue == own
    assert_array_equal(y.get(), numbered(4, 6).T)


def test_events_are_honoured_and_no_call_waits(queue, transpose):
    x, y = to_device(queue, numbered(4, 6) * 0), Array(queue, (6, 4), np.int32)
    gate = cl.UserEvent(queue.context)
    writer = cl.CommandQueue(queue.context)
    x.add_event(cl.enqueue_copy(writer, x.data, numbered(4, 6), wait_for=[gate], is_blocking=False))
    writer.flush()
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(lambda: [transpose(x, out=y) for _ in range(50)]).result(timeout=60)
            (event,) = y.events
            assert event.command_execution_status != cl.command_execution_status.COMPLETE
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(y.get(writer), numbered(4, 6).T)


def test_threads_share_a_kernel(queue, transpose):
    def check(thread):
        inputs = [numbered(4, 6) + 1000 * thread + step for step in range(30)]
        results = [transpose(to_device(queue, x)) for x in inputs]
        assert_array_equal([y.get() for y in results], [x.T for x in inputs])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(8)))


def test_empty_parts_bfloat16_and_the_sign_of_a_zero(queue):
    spec = {
        "inputs": [{"shape": [size], "dtype": "bfloat16"} for size in (2, 0)],
        "ops": [{"op": "concat", "axis": 0}, {"op": "pad", "paddings": [[0, 1]], "value": "v"}],
    }
    kernel = clgen.compile(spec, queue)
    parts = [to_device(queue, numbered(size, dtype=ml_dtypes.bfloat16)) for size in (2, 0)]
    assert kernel(*parts, v=0.0).get().view(np.uint16).tolist() == [0, 0x3F80, 0]
    assert kernel(*parts, v=-0.0).get().view(np.uint16).tolist() == [0, 0x3F80, 0x8000]
