"""OpenCL C's names for types. Kernels hold all data as unsigned words."""

from collections.abc import Sequence

from clgen.spec.dtypes import DTYPES

BUILT_IN_BYTES = 32
"""The widest vector that a kernel hands to a built-in function.

On AMD's CPUs with AVX-512, PoCL 3.0 and its library pass wider ones in different ways, and its
compiler crashes.
"""

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}


def vector(scalar: str, lanes: int) -> str:
    return scalar if lanes == 1 else f"{scalar}{lanes}"


def unsigned_type(size: int) -> str:
    return f"u{_INTEGERS[size]}"


def word_type(size: int) -> str:
    """The type that carries `size` bytes. It needs no 64-bit integers."""
    return unsigned_type(size) if size <= 4 else f"uint{size // 4}"


def number_type(dtype: str) -> str:
    """The type in which a kernel computes with `dtype`."""
    kind, size = DTYPES[dtype]
    if kind == "float":
        return "double" if size == 8 else "float"
    return _INTEGERS[size] if kind == "int" else unsigned_type(size)


def literal(pattern: bytes, size: int) -> str:
    """A word of `size` bytes that repeats the little-endian `pattern`."""
    data = pattern * (size // len(pattern))
    words = [int.from_bytes(data[at : at + 4], "little") for at in range(0, size, 4)]
    texts = [f"0x{word:x}u" if word else "0" for word in words]
    return f"({word_type(size)})({', '.join(texts[:1] if len(set(texts)) == 1 else texts)})"


def pack(words: Sequence[str], size: int) -> str:
    """One word made of several of `size` bytes."""
    if len(words) == 1:
        return words[0]
    whole = word_type(size * len(words))
    if size >= 4:
        return f"({whole})({', '.join(words)})"
    return f"as_{whole}(({vector(word_type(size), len(words))})({', '.join(words)}))"


def unpack(word: str, size: int, lanes: int) -> list[str]:
    """The elements of `size` bytes in a word of several."""
    if size > 4:
        return [f"{word}.s{2 * k:x}{2 * k + 1:x}" for k in range(lanes)]
    whole = word if size == 4 else f"as_{vector(word_type(size), lanes)}({word})"
    return [f"{whole}.s{k:x}" for k in range(lanes)]


def splat(word: str, size: int, lanes: int) -> str:
    """One word that repeats another of `size` bytes."""
    if lanes == 1 or size > 4:
        return pack([word] * lanes, size)
    return f"as_{word_type(size * lanes)}(({vector(unsigned_type(size), lanes)})({word}))"
