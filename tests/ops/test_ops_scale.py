"""Many operands, long chains and huge tensors: right results, and planning that stays linear."""

import sys
from itertools import count

import pytest

from clgen.emit import generate
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

from .index_form import assert_matches_reference, one_op


def concat(parts):
    return one_op({"op": "concat", "axis": 1}, *([2, i % 4, 3] for i in range(parts)))


def split(parts):
    sizes = [1 + i % 4 for i in range(parts)]
    return one_op({"op": "split", "axis": 1, "sizes": sizes}, [2, sum(sizes), 3])


def chain(length, shape=(4, 6, 8)):
    ops = [{"op": "transpose", "perm": [1, 2, 0]}, {"op": "reverse", "axes": [0]}]
    return {"inputs": [{"shape": shape, "dtype": "int32"}], "ops": ops * (length // 2)}


def planning_work(data):
    """The number of Python calls that planning makes. Unlike time, it ignores other load."""
    spec, calls = parse_spec(data), count()
    sys.setprofile(lambda *_: next(calls))
    try:
        generate(spec, TARGETS["nvidia"])
    finally:
        sys.setprofile(None)
    return next(calls)


@pytest.mark.parametrize("workload", [concat, split, chain])
def test_a_thousand(workload):
    assert_matches_reference(workload(1000))


def test_many_run_time_sizes():
    values = {f"s{i}": i % 3 for i in range(70)}
    spec = one_op({"op": "split", "axis": 1, "sizes": list(values)}, [2, "c"])
    assert_matches_reference(spec, {"c": sum(values.values()), **values})


@pytest.mark.parametrize("workload", [concat, split, chain])
def test_planning_is_about_linear(workload):
    assert planning_work(workload(80)) < 8 * planning_work(workload(20))


def test_planning_does_not_grow_with_the_tensor():
    small, huge = ([extent] * 3 for extent in (2**8, 2**16))
    assert planning_work(chain(4, huge)) < 2 * planning_work(chain(4, small))
