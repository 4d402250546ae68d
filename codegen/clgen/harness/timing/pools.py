"""Random data and device buffers that one benchmark case hands on to the next."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from clgen.harness.check.data import Array, Bytes, random_bytes
from clgen.reference import numpy_dtype
from clgen.runtime import memory
from clgen.runtime.errors import driver_errors
from clgen.runtime.program import build_program
from clgen.spec.dtypes import DTYPES

BITS = "uint8"

# One random block is repeated. Its length is prime, so no tensor's axis lines up with it.
_BLOCK_ELEMENTS = 2_000_003
# Each input starts this many bytes after the one before it, so that no two are equal.
_INPUT_SPACING = 65 * 64
_PAGE_BYTES = 4096
_PICK = """
__kernel void pick(__global const uchar *from, __global const ulong *places, __global uchar *to)
{
    to[get_global_id(0)] = from[places[get_global_id(0)]];
}
"""


def content_for(dtype: str, *, numbers: bool, below: int | None = None) -> str:
    """What to fill a tensor with: any bits, or else truths, sane numbers or indices `below`."""
    if below:
        return f"{dtype}<{min(below, DTYPES[dtype].limits[1] + 1)}"
    kind = DTYPES[dtype].kind
    if kind == "complex" and numbers:
        return f"float{4 * DTYPES[dtype].size}"
    return dtype if kind == "bool" or (kind == "float" and numbers) else BITS


class HostPool:
    """Random bytes of each content. The same request always gives the same bytes."""

    def __init__(self) -> None:
        self._pools: dict[str, Bytes] = {}

    def take(self, content: str, number: int, nbytes: int) -> Bytes:
        """The bytes for input `number`. A longer request starts with those of a shorter one."""
        start = number * _INPUT_SPACING
        if content not in self._pools or self._pools[content].size < start + nbytes:
            self._pools[content] = np.resize(_block(content), _with_room(start + nbytes))
        return self._pools[content][start : start + nbytes]


class DevicePool:
    """Buffers by role, which grow when a case needs more."""

    def __init__(self, queue: memory.Queue) -> None:
        self.host = HostPool()
        self._queue = queue
        self._buffers: dict[Hashable, memory.Buffer | None] = {}
        self._sizes: dict[Hashable, int] = {}

    def input(self, content: str, number: int, nbytes: int) -> memory.Buffer | None:
        """A buffer that starts with `host.take(content, number, nbytes)`."""
        role = content, number
        if self._grow(role, nbytes):
            data = self.host.take(content, number, self._sizes[role])
            memory.write(self._queue, self._buffers[role], data)
        return self._buffers[role]

    def output(self, number: int, nbytes: int) -> memory.Buffer | None:
        self._grow(number, nbytes)
        return self._buffers[number]

    def pick(self, buffer: memory.Buffer | None, places: Array) -> Bytes:
        """The bytes at some places of a buffer, which is far quicker than to fetch them all."""
        wanted = memory.upload(self._queue, places.astype(np.uint64))
        picked = memory.allocate(self._queue, places.size)
        with driver_errors("read a sample of the result"):
            self._picker(self._queue, (places.size,), None, buffer, wanted, picked)
        return memory.download(self._queue, picked, places.size)

    @cached_property
    def _picker(self) -> Any:
        return build_program(self._queue, _PICK, "", cached=True).all_kernels()[0]

    def _grow(self, role: Hashable, nbytes: int) -> bool:
        if self._sizes.get(role, -1) >= nbytes:
            return False
        device = self._queue.device
        size = max(nbytes, min(_with_room(nbytes), device.max_mem_alloc_size))
        self._buffers.pop(role, None)
        self._sizes.pop(role, None)
        if sum(self._sizes.values()) + size > device.global_mem_size // 2:
            self._buffers.clear()  # Those in use live on with their callers.
            self._sizes.clear()
        self._buffers[role] = self._allocate(size)
        self._sizes[role] = size
        return True

    def _allocate(self, size: int) -> memory.Buffer | None:
        """On a CPU, memory from numpy: kernels then get the same page size as memcpy does."""
        pages = np.empty(size + _PAGE_BYTES, np.uint8)
        array = pages[-pages.ctypes.data % _PAGE_BYTES :][:size]
        return memory.buffer_for(self._queue, array, filled=False)


def _with_room(nbytes: int) -> int:
    """Cases tend to be of about one size, so a little to spare saves growing for each."""
    return nbytes + nbytes // 4


def _block(content: str) -> Bytes:
    rng = np.random.default_rng(0)
    if content == BITS:
        return random_bytes(rng, _BLOCK_ELEMENTS)
    if "<" in content:
        dtype, below = content.split("<")
        # Each index comes once before any comes again, so that no cache flatters a gather.
        count = min(int(below), _BLOCK_ELEMENTS)
        turns = np.tile(rng.choice(int(below), count, replace=False), (_BLOCK_ELEMENTS // count, 1))
        return rng.permuted(turns, axis=1).astype(dtype).reshape(-1).view(np.uint8)
    numbers = 20 * rng.standard_normal(_BLOCK_ELEMENTS, np.float32)
    values = numbers > 0 if content == "bool" else numbers.astype(numpy_dtype(content))
    return values.view(np.uint8)
