"""Where a tensor's elements lie in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

from clgen.expr import Int, all_of, digits_of, dot, from_digits, gt, maximum, product, select, total
from clgen.spec.dtypes import DTYPES
from clgen.spec.storages import IMAGE_KINDS, TEXEL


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
    image: tuple[int, ...] | None = None
    """For a dense tensor in an image: how many axes merge into each coordinate, slowest first."""

    @classmethod
    def dense(cls, name: str, dtype: str, shape: Sequence[Int]) -> "Buffer":
        return cls(name, dtype, tuple(shape), dense_strides(shape))

    def __str__(self) -> str:
        text = f"{self.dtype}{list(self.shape)}"
        if self.image:
            return f"{text} ({IMAGE_KINDS[len(self.image)].type} {list(self.image)})"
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

    @property
    def image_size(self) -> list[Int]:
        """The width, and any height and array size. Empty for a buffer."""
        return [product(self.shape[axes]) for axes in self._image_axes]

    @property
    def _image_axes(self) -> list[slice]:
        ends = accumulate(self.image or (), initial=0)
        return [slice(*pair) for pair in pairwise(ends)][::-1]

    def address(self, coordinates: Sequence[Int]) -> Int:
        """In an image it keeps the lane and coordinates apart, so no axes merge across those."""
        if not self.image:
            return self.offset + dot(coordinates, self.strides)
        texel = (dot(coordinates[a], dense_strides(self.shape[a])) for a in self._image_axes)
        return self.texel_address(coordinates[-1], *texel)

    def texel_address(self, lane: Int, *texel: Int) -> Int:
        """The inverse of `texel`."""
        pairs = zip([TEXEL, *self.image_size], texel, strict=False)
        return from_digits(lane, *chain(*pairs))

    def texel(self, address: Int) -> list[Int]:
        """The lane of an image's element, then its x, and any y and layer."""
        return digits_of(address, [TEXEL, *self.image_size[:-1]])

    def renamed(self, names: Mapping[str, str]) -> "Buffer":
        return replace(self, name=names.get(self.name, self.name))
