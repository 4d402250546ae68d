"""Checks on an op's axes and extents."""

from clgen.spec import SpecError


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise SpecError(problem)


def quotient(whole: int, part: int, parameter: str) -> int:
    require(part > 0 and whole % part == 0, f"{parameter}: {part} does not divide {whole}")
    return whole // part


def from_front(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range")
    return axis % rank
