"""Device buffers with guard bytes on both sides."""

from typing import Self

import numpy as np

from clgen.runtime import memory

from .data import PIECE, Bytes
from .result import WrongResult

# A multiple of every device's alignment for sub-buffers.
GUARD = 4096


class Guarded:
    """`size` bytes for a kernel, with `guard` bytes before and after that it must leave alone."""

    def __init__(self, queue: memory.Queue, name: str, size: int, guard: int) -> None:
        self.queue = queue
        self.name = name
        self.size = size
        self.guard = guard
        self.total = size + 2 * guard
        self.whole = memory.allocate(queue, self.total) if size else None
        self.buffer = self.whole
        if self.whole is not None and guard:
            self.buffer = self.whole.get_sub_region(guard, size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        self.buffer = self.whole = None

    def inside(self, image: Bytes) -> Bytes:
        """The part of an image of the whole allocation that the kernel was given."""
        return image[self.guard : self.guard + self.size]

    def write(self, image: Bytes) -> None:
        if self.whole is not None:
            memory.write(self.queue, self.whole, image)

    def poison(self, byte: int) -> None:
        memory.fill(self.queue, self.whole, byte)

    def read(self, start: int = 0, count: int | None = None) -> Bytes:
        """Bytes of the whole allocation, by default all of them."""
        count = self.total - start if count is None else min(count, self.total - start)
        if self.whole is None or not count:
            return np.empty(0, np.uint8)
        return memory.download(self.queue, self.whole, count, start)

    def check_unchanged(self, image: Bytes) -> None:
        """The allocation still holds the image that was written to it."""
        for start in range(0, self.total, PIECE):
            found = self.read(start, PIECE)
            self._expect(found, image[start : start + found.size], start, "which is an input")

    def check_poison(self, image: Bytes, byte: int) -> None:
        """Nothing but poison is in an image from which the output's elements have been wiped."""
        for start in range(0, image.size, PIECE):
            self._expect(image[start : start + PIECE], byte, start, "in a gap of the output view")

    def check_guards(self, byte: int) -> None:
        """Both guards still hold their poison; what lies between is the kernel's business."""
        for start in (0, self.guard + self.size):
            self._expect(self.read(start, self.guard), byte, start, "")

    def _expect(self, found: Bytes, expected: Bytes | int, start: int, inside: str) -> None:
        changed = found != expected
        if not changed.any():
            return
        position = start + int(changed.argmax()) - self.guard
        if position < 0:
            place = "before the start of the buffer"
        elif position >= self.size:
            place = f"past the end of its {self.size} bytes"
        else:
            place = inside
        raise WrongResult(f"the kernel wrote to byte {position} of {self.name}, {place}")
