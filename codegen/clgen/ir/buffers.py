"""Where a tensor's elements lie in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from clgen.expr import Int, all_of, dot, gt, maximum, product, select, total
from clgen.spec.dtypes import DTYPES


def dense_strides(shape: Sequence[Int]) -> tuple[Int, ...]:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Buffer:
    """A tensor as a strided view of a buffer. Strides and offset count elements."""

    name: str
    dtype: str
    shape: tuple[Int, ...]
    strides: tuple[Int, ...]
    offset: Int = 0

    @classmethod
    def dense(cls, name: str, dtype: str, shape: Sequence[Int]) -> "Buffer":
        return cls(name, dtype, tuple(shape), dense_strides(shape))

    def __str__(self) -> str:
        text = f"{self.dtype}{list(self.shape)}"
        if self.is_dense and self.offset == 0:
            return text
        return f"{text} (strides {list(self.strides)}, offset {self.offset})"

    @property
    def width(self) -> int:
        """Bytes per element."""
        return DTYPES[self.dtype].size

    @property
    def is_dense(self) -> bool:
        steps = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return all(extent == 1 or stride == dense for extent, stride, dense in steps)

    @property
    def span(self) -> Int:
        """How many elements the buffer must hold."""
        if self.is_dense and self.offset == 0:
            return product(self.shape)
        reach = total(
            (extent - 1) * maximum(stride, 0)
            for extent, stride in zip(self.shape, self.strides, strict=True)
        )
        return select(all_of(*(gt(extent, 0) for extent in self.shape)), self.offset + reach + 1, 0)

    @property
    def bytes(self) -> Int:
        return self.span * self.width

    def address(self, coordinates: Sequence[Int]) -> Int:
        return self.offset + dot(coordinates, self.strides)

    def renamed(self, names: Mapping[str, str]) -> "Buffer":
        return replace(self, name=names.get(self.name, self.name))
