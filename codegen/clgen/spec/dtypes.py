"""The element types, described without importing numpy."""

from typing import Literal, NamedTuple


class DTypeInfo(NamedTuple):
    """The kind of an element type and its size in bytes."""

    kind: Literal["bool", "int", "uint", "float", "complex"]
    size: int

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def limits(self) -> tuple[int, int]:
        """The smallest and largest value of an integer type."""
        bits = 8 * self.size
        if self.kind == "int":
            return -(1 << bits - 1), (1 << bits - 1) - 1
        return 0, (1 << bits) - 1


DTYPES: dict[str, DTypeInfo] = {
    "bool": DTypeInfo("bool", 1),
    **{f"int{8 * size}": DTypeInfo("int", size) for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": DTypeInfo("uint", size) for size in (1, 2, 4, 8)},
    "float16": DTypeInfo("float", 2),
    "bfloat16": DTypeInfo("float", 2),
    "float32": DTypeInfo("float", 4),
    "float64": DTypeInfo("float", 8),
    "complex64": DTypeInfo("complex", 8),
    "complex128": DTypeInfo("complex", 16),
}
