"""Indices that lie in memory, and the buffers that serve them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b

from clgen.expr import ANY_INDEX, Expr, Fetch, Int, Substitution, maximum, walk
from clgen.spec.dtypes import DTYPES

from .buffers import Buffer


@dataclass(frozen=True)
class Constants(Buffer):
    """Elements that the source itself holds. They need no argument."""

    def element(self, address: int) -> bytes:
        raise NotImplementedError


@dataclass(frozen=True)
class Table(Constants):
    data: bytes = b""

    @classmethod
    def of(cls, dtype: str, elements: Sequence[bytes]) -> "Table":
        data = b"".join(elements)
        name = f"${dtype}_{blake2b(data, digest_size=12).hexdigest()}"
        return cls(name, dtype, (len(elements),), (1,), data=data)

    def element(self, address: int) -> bytes:
        return self.data[address * self.width % len(self.data) :][: self.width]


@dataclass(frozen=True)
class Ramp(Constants):
    """Each element is its own address."""

    @classmethod
    def of(cls, dtype: str) -> "Ramp":
        return cls("$ramp", dtype, (ANY_INDEX,), (1,))

    def element(self, address: int) -> bytes:
        return (address % (1 << 8 * self.width)).to_bytes(self.width, "little")


@dataclass(frozen=True)
class Maxima(Buffer):
    """A buffer as a target that keeps the greatest value written to each element."""


class Lookup(Fetch):
    """`buffer[address]`, plus `shift` if it is negative, and then held between 0 and `most`.

    If it is `strict`, all values outside that range give `most`. Schedules may work out an address
    that they do not use, so `address` is held to the buffer's `last` element.
    """

    __slots__ = ("buffer", "strict")

    def __init__(self, buffer: Buffer, strict: bool, args: tuple[Int, ...]) -> None:
        super().__init__(f"{buffer.name} {strict}", args)
        self.buffer, self.strict = buffer, strict

    def rebuilt(self, *args: Int) -> Int:
        return _folded(self.buffer, self.strict, *args)


def lookup(buffer: Buffer, address: Int, shift: Int, most: Int, *, strict: bool = False) -> Int:
    return _folded(buffer, strict, address, maximum(buffer.span - 1, 0), shift, most)


def _folded(buffer: Buffer, strict: bool, *args: Int) -> Int:
    address, _, shift, most = args
    if most == 0:
        return 0
    if isinstance(buffer, Table) and isinstance(address, int):
        signed = DTYPES[buffer.dtype].kind == "int"
        index = int.from_bytes(buffer.element(address), "little", signed=signed)
        return index + shift if index < 0 else index  # A table's indices are all in range.
    return Lookup(buffer, strict, args)


def lookups(expressions: Iterable[Int]) -> list[Lookup]:
    return [node for node in walk(expressions) if isinstance(node, Lookup)]


class Renaming(Substitution):
    """Gives other names to the buffers that expressions read."""

    def __init__(self, names: Mapping[str, str]) -> None:
        super().__init__({})
        self._names, self._only_variables = names, False

    def _rebuild(self, x: Expr) -> Int:
        if isinstance(x, Lookup):
            return Lookup(x.buffer.renamed(self._names), x.strict, tuple(map(self, x.args)))
        return super()._rebuild(x) if lookups([x]) else x
