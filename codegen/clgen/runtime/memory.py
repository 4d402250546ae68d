"""Device buffers as plain bytes. A buffer of no bytes is `None`; offsets are in bytes."""

import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from clgen.manifest import Scratch, Tensor
from clgen.manifest.rules import ALIGNMENT
from clgen.runtime.errors import DeviceError, driver_errors
from clgen.runtime.opencl import cl

Queue: TypeAlias = cl.CommandQueue
Buffer: TypeAlias = cl.Buffer

# NVIDIA's driver faults on a fill that reaches 2^31 bytes into a buffer.
_FILLABLE_BYTES = 1 << 30
_WRITTEN_PIECE = 1 << 26
_WORTH_SHARING = 1 << 16


def check_allocation(queue: Queue, nbytes: int, what: str = "a buffer") -> None:
    """Refuse a size that the device does not allow in one buffer."""
    device = queue.device
    if nbytes > device.max_mem_alloc_size:
        raise DeviceError(
            f"{what} of {nbytes:,} bytes is too large for {device.name.strip()}, which allows "
            f"{device.max_mem_alloc_size:,} bytes in one buffer"
        )


def check_room(queue: Queue, buffers: Sequence[Tensor | Scratch]) -> None:
    """Refuse buffers that the device cannot hold, before any of them is allocated."""
    for buffer in buffers:
        check_allocation(queue, buffer.bytes, f"the tensor {buffer.name}")
    total, device = sum(buffer.bytes for buffer in buffers), queue.device
    if total > device.global_mem_size:
        raise DeviceError(
            f"tensors of {total:,} bytes in all are too large for {device.name.strip()}, "
            f"which has {device.global_mem_size:,} bytes of memory"
        )


def allocate(queue: Queue, nbytes: int) -> Buffer | None:
    """A new buffer with undefined contents."""
    if nbytes == 0:
        return None
    check_allocation(queue, nbytes)
    with driver_errors(f"allocate {nbytes:,} bytes of device memory"):
        return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes)


def _can_share(queue: Queue, array: NDArray[Any]) -> bool:
    """Whether the device can work on the array where it lies."""
    is_plain = array.flags.c_contiguous and array.ctypes.data % ALIGNMENT == 0
    return is_plain and array.nbytes >= _WORTH_SHARING and queue.device.type == cl.device_type.CPU


def _share(queue: Queue, array: NDArray[Any]) -> Buffer:
    """A buffer in the array's own memory. Dropping it waits for the queue's work."""
    check_allocation(queue, array.nbytes)
    access = cl.mem_flags.READ_WRITE if array.flags.writeable else cl.mem_flags.READ_ONLY
    data = array.reshape(-1).view(np.uint8)
    weakref.finalize(data, queue.finish)
    with driver_errors(f"use {array.nbytes:,} bytes of host memory"):
        return cl.Buffer(queue.context, access | cl.mem_flags.USE_HOST_PTR, hostbuf=data)


def input_buffers(queue: Queue, arrays: Sequence[NDArray[Any]]) -> list[Buffer | None]:
    """Each array's own memory if the device can use it, else a copy.

    OpenCL forbids two buffers over the same host memory. So an array that comes twice gets one
    buffer, and one that partly overlaps another is copied.
    """
    shared: dict[tuple[int, int], Buffer] = {}
    buffers: list[Buffer | None] = []
    for array in arrays:
        buffer = None
        if _can_share(queue, array):
            start, end = span = byte_bounds(array)
            if all(end <= low or high <= start for low, high in shared):
                shared[span] = _share(queue, array)
            buffer = shared.get(span)
        buffers.append(buffer or upload(queue, array))
    return buffers


def buffer_for(queue: Queue, array: NDArray[Any], *, filled: bool) -> Buffer | None:
    """The array's own memory if the device can use it, else a new buffer, if `filled` a copy."""
    if _can_share(queue, array):
        return _share(queue, array)
    return upload(queue, array) if filled else allocate(queue, array.nbytes)


def upload(queue: Queue, array: NDArray[Any]) -> Buffer | None:
    """A new buffer that holds the array in row-major order."""
    buffer = allocate(queue, array.nbytes)
    write(queue, buffer, array)
    return buffer


def write(queue: Queue, buffer: Buffer | None, array: NDArray[Any], offset: int = 0) -> None:
    """Store the array in row-major order, and wait until that is done."""
    if array.nbytes == 0:
        return
    assert buffer is not None
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    with driver_errors("copy to the device"):
        cl.enqueue_copy(queue, buffer, data, dst_offset=offset)


def download(
    queue: Queue, buffer: Buffer | None, nbytes: int, offset: int = 0
) -> NDArray[np.uint8]:
    """Wait for the queue's earlier work, and read bytes."""
    data = np.empty(nbytes, np.uint8)
    read(queue, buffer, data, offset)
    return data


def read(queue: Queue, buffer: Buffer | None, array: NDArray[Any], offset: int = 0) -> None:
    """Wait for the queue's earlier work, and fill a contiguous array, shared or not."""
    if array.nbytes:
        assert buffer is not None
        with driver_errors("copy from the device"):
            cl.enqueue_copy(queue, array.reshape(-1).view(np.uint8), buffer, src_offset=offset)


def fill(queue: Queue, buffer: Buffer | None, byte: int, nbytes: int | None = None) -> None:
    """Enqueue setting the first `nbytes` bytes, by default all, to one value."""
    if buffer is None or nbytes == 0:
        return
    end = buffer.size if nbytes is None else nbytes
    pattern = np.array(byte, np.uint8)
    with driver_errors("fill a buffer"):
        cl.enqueue_fill_buffer(queue, buffer, pattern, 0, min(end, _FILLABLE_BYTES))
    for start in range(_FILLABLE_BYTES, end, _WRITTEN_PIECE):
        write(queue, buffer, np.full(min(_WRITTEN_PIECE, end - start), byte, np.uint8), start)


def copy(queue: Queue, destination: Buffer | None, source: Buffer | None, nbytes: int) -> None:
    """Enqueue a copy of the first `nbytes` bytes."""
    if nbytes == 0:
        return
    assert destination is not None and source is not None
    with driver_errors("copy a buffer"):
        cl.enqueue_copy(queue, destination, source, byte_count=nbytes)


def finish(queue: Queue) -> None:
    """Wait for all work in the queue."""
    with driver_errors("finish its work"):
        queue.finish()
