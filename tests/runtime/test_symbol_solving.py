"""Symbols' values from the extents that arguments show."""

import pytest

from clgen.manifest.solver import Equation, Solver

DEFINITIONS = {"area": ["*", "h", "w"]}


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ([("n", 5), ("n", 6)], {"n": 5}),
        ([(["+", ["*", 2, "n"], 1], 7)], {"n": 3}),
        ([(["-", 10, "n"], 4)], {"n": 6}),
        ([(["*", "n", "n"], 144)], {"n": 12}),
        ([(["*", 4, "n"], 0)], {"n": 0}),
        ([(["*", 2, "n"], 2**41)], {"n": 2**40}),
        ([("area", 12), (["+", "h", 1], 4)], {"h": 3, "w": 4}),
        ([(["*", 2, "n"], 7)], {}),
        ([("area", 12)], {}),
        ([("area", 0), ("h", 0)], {"h": 0}),
        ([(["/", "n", 2], 3)], {}),
        ([(["%", "n", 3], 1)], {}),
    ],
)
def test_only_unique_solutions_are_taken(equations, expected):
    solver = Solver({}, DEFINITIONS)
    solver.solve(Equation(*equation) for equation in equations)
    assert solver.values == expected
