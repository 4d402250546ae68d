"""pyopencl arrays are held to the C header's rules for buffers."""

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import Array, to_device

import clgen

SHAPE = 64, 64
DATA = np.arange(4096, dtype=np.int32).reshape(SHAPE)
FLAGS = cl.mem_flags


@pytest.fixture(scope="module")
def flip(queue):
    inputs = [{"shape": SHAPE, "dtype": "int32"}]
    return clgen.compile({"inputs": inputs, "ops": [{"op": "transpose"}]}, queue)


@pytest.fixture
def at(queue):
    """An array in host memory, some bytes past an aligned place."""
    room = np.zeros(4 * DATA.nbytes, np.uint8)
    room = room[-room.ctypes.data % 64 :]

    def array(start):
        memory = room[start : start + DATA.nbytes]
        memory[:] = DATA.reshape(-1).view(np.uint8)
        buffer = cl.Buffer(queue.context, FLAGS.USE_HOST_PTR, hostbuf=memory)
        return Array(queue, SHAPE, np.int32, data=buffer)

    return array


@pytest.mark.portable
def test_only_calls_on_unaligned_memory_take_the_portable_form(flip, at, caplog):
    for x, y in ((0, 0), (4, 0), (0, 12), (16, 16)):
        result = flip(at(x), out=at(2 * DATA.nbytes + y))
        assert (result.get() == DATA.T).all()
        assert bool(flip.portable_reason) == bool((x + y) % 16)
    assert ["aligned" in message for message in caplog.messages] == [True]


def test_memory_that_a_kernel_must_not_use_is_refused(flip, at, queue):
    def lying_in(memory):
        return Array(queue, SHAPE, np.int32, data=memory)

    context, good = queue.context, to_device(queue, DATA)
    texel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
    for x, y, cause in (
        (at(0), at(DATA.nbytes - 16), "overlaps x0"),
        (lying_in(cl.Buffer(cl.Context([queue.device]), 0, DATA.nbytes)), None, "context"),
        (at(2), None, "not aligned"),
        (good, lying_in(cl.Buffer(context, FLAGS.READ_ONLY, DATA.nbytes)), "READ_ONLY"),
        (lying_in(cl.Buffer(context, FLAGS.WRITE_ONLY, DATA.nbytes)), None, "WRITE_ONLY"),
        (lying_in(cl.create_image(context, FLAGS.READ_WRITE, texel, SHAPE)), None, "image"),
    ):
        with pytest.raises(clgen.SpecError, match=cause):
            flip(x, out=y)
