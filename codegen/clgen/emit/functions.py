"""The small OpenCL C functions, from words to a word, of which values are made."""

from dataclasses import dataclass

from .types import vector


@dataclass(frozen=True)
class ValueFunction:
    name: str
    result: str
    parameters: tuple[str, ...]
    statements: tuple[str, ...]
    is_rare: bool = False
    """Whether it runs so seldom that a call is better than a copy at each use."""

    @property
    def text(self) -> str:
        inlining = "__attribute__((noinline))" if self.is_rare else "inline"
        head = f"static {inlining} {self.result} {self.name}({', '.join(self.parameters)})"
        lines = (line if line.startswith("#") else f"    {line}" for line in self.statements)
        return "\n".join([head, "{", *lines, "}"])


def lane_parts(lanes: int) -> list[str]:
    return [f".s{lane:x}" for lane in range(lanes)] if lanes > 1 else [""]


def multiply_add(lanes: int) -> ValueFunction:
    number = vector("float", lanes)
    each = ", ".join(f"__builtin_fmaf(a{part}, b{part}, c{part})" for part in lane_parts(lanes))
    statements = (
        "#if defined(__clang__) && defined(__FMA__)",
        "/* Some CPU drivers would call `fma`, even in the innermost loops. */",
        f"return ({number})({each});",
        "#else",
        "return fma(a, b, c);",
        "#endif",
    )
    parameters = tuple(f"{number} {name}" for name in "abc")
    return ValueFunction(f"multiply_add_{number}", number, parameters, statements)
