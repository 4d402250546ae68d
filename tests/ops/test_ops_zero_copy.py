"""On a device: producers write the parts of a nested concat, and a consumer reads a split."""

import numpy as np
import pyopencl.array as cla

import clgen

from .index_form import one_op

POISON = -1


def place(buffer, view):
    """The device array that is this view of the buffer."""
    size = buffer.dtype.itemsize
    strides = tuple(stride * size for stride in view.strides)
    where = {"data": buffer.base_data, "strides": strides, "offset": view.offset * size}
    return cla.Array(buffer.queue, view.shape, buffer.dtype, **where)


def test_concat_and_split_need_no_launch_of_their_own(queue):
    whole = clgen.View((9, 40), (43, 1), 5)
    left, right = clgen.concat_views([(9, 7), (9, 33)], axis=1, within=whole)
    top, bottom = clgen.concat_views([(4, 33), (5, 33)], axis=0, within=right)
    buffer = cla.to_device(queue, np.full(5 + 9 * 43, POISON, np.int16))

    rng = np.random.default_rng(0)
    parts = []
    for view in (left, top, bottom):
        source = rng.integers(0, 30000, view.shape[::-1], np.int16)
        spec = one_op({"op": "transpose"}, source.shape, dtype="int16")
        producer = clgen.compile(spec | {"outputs": [view.as_output()]}, queue)
        assert len(producer.manifest["launches"]) == 1
        producer(cla.to_device(queue, source), out=place(buffer, view))
        parts.append(source.T)

    expected = np.full(buffer.shape, POISON, np.int16)
    inside = expected[5:].reshape(9, 43)[:, :40]
    inside[...] = np.hstack([parts[0], np.vstack(parts[1:])])
    np.testing.assert_array_equal(buffer.get(), expected)

    _, middle, _ = clgen.split_views(whole, axis=1, sizes=[3, 30, 7])
    spec = {"inputs": [middle.to_dict() | {"dtype": "int16"}], "ops": [{"op": "transpose"}]}
    consumer = clgen.compile(spec, queue)
    np.testing.assert_array_equal(consumer(place(buffer, middle)).get(), inside[:, 3:33].T)
