"""Each op with all of its numbers at run time, against its form with fixed numbers.

One program must serve every call: it gives the reference's result for the values that the fixed
form accepts, and a requirement refuses exactly the others.
"""

from random import Random

import pytest

from clgen.harness.random.specs import symbolic_op
from clgen.ops import lower
from clgen.spec import OP_NAMES, SpecError, bind, parse_spec, symbol_kinds

from .index_form import assert_matches_reference, check_call, one_op

MATRIX = ["h", "w"]
IMAGE = ["n", "h", "w", "c"]
PAIRS = [["top", "bottom"], ["left", "right"]]
QUANTISED = {"dtype": "uint8", "scale": "scale", "zero_point": "zero"}
STEPPED = {"op": "strided_slice", "begin": ["b"], "end": ["e"]}

SPECS = [
    one_op({"op": "transpose", "perm": [0, 3, 1, 2]}, IMAGE),
    one_op({"op": "relayout", "from": "NHWC", "to": "NCHW4c"}, IMAGE, **QUANTISED),
    one_op(
        {"op": "relayout", "from": "NC2c", "to": "CN3c2n", "sizes": {"C": "c"}}, ["n", "k", "b"]
    ),
    one_op({"op": "rearrange", "pattern": "(a b) w -> b (w a)", "sizes": {"b": "k"}}, MATRIX),
    one_op({"op": "reshape", "shape": ["a", -1]}, MATRIX),
    one_op({"op": "reshape", "shape": ["a", "b"]}, MATRIX),
    one_op({"op": "reshape", "shape": ["n", "h*w", 2, "c//2"]}, IMAGE),
    one_op({"op": "reshape", "shape": ["h//k", "w*k"]}, MATRIX),
    one_op({"op": "space_to_batch", "block": ["p", "q"], "paddings": PAIRS}, IMAGE, **QUANTISED),
    one_op({"op": "space_to_batch", "block": [2, 1], "layout": "NCHW"}, IMAGE),
    one_op({"op": "batch_to_space", "block": ["p", "q"], "crops": PAIRS}, IMAGE),
    one_op({"op": "space_to_depth", "block_size": "k"}, IMAGE),
    one_op({"op": "depth_to_space", "block_size": "k", "layout": "NCHW", "mode": "CRD"}, IMAGE),
    one_op({"op": "concat", "axis": 1}, MATRIX, ["a", "b"], [2, "c"]),
    one_op({"op": "concat", "axis": 0, "scale": 0.3, "zero_point": "z"}, MATRIX, **QUANTISED),
    one_op({"op": "stack", "axis": 1}, MATRIX, ["a", "w"]),
    one_op({"op": "split", "axis": 1, "sizes": ["a", 1, "b"]}, MATRIX),
    one_op({"op": "split", "axis": 0, "sizes": [2, "h-2"]}, MATRIX),
    one_op({"op": "unstack", "axis": 0, "out": ["a", "b"]}, MATRIX),
    one_op({"op": "pad", "paddings": PAIRS, "value": "v"}, MATRIX, dtype="uint8"),
    one_op({"op": "pad", "paddings": PAIRS, "value": "v"}, MATRIX, dtype="float16"),
    *(
        one_op({"op": "pad", "paddings": paddings, "mode": mode}, shape)
        for mode in ("reflect", "symmetric", "edge", "wrap")
        for paddings, shape in [(PAIRS, MATRIX), ([[1, 1], PAIRS[1]], ["h", 3])]
    ),
    one_op({"op": "slice", "begin": ["a", "b"], "size": ["k", -1]}, MATRIX),
    one_op(STEPPED | {"strides": ["s"]}, MATRIX),
    one_op(STEPPED | {"strides": ["s"], "begin_mask": 1}, MATRIX),
    one_op(STEPPED | {"strides": [-2], "end_mask": 1}, MATRIX),
    one_op(STEPPED | {"shrink_axis_mask": 1}, MATRIX),
    one_op(
        {"op": "strided_slice", "begin": [1, -2], "end": [2**63 - 1, -(2**63)], "strides": [2, -1]},
        MATRIX,
    ),
    one_op({"op": "tile", "multiples": ["a", "b"]}, MATRIX),
    one_op({"op": "broadcast", "shape": ["a", "b", "w"]}, MATRIX),
    one_op({"op": "reverse", "axes": [0, -1]}, MATRIX),
    one_op({"op": "roll", "shifts": ["s", -3], "axes": [0, 1]}, MATRIX),
    one_op({"op": "channel_shuffle", "groups": "g", "axis": 1}, MATRIX),
    one_op({"op": "cast", "dtype": "float16"}, MATRIX),
    one_op({"op": "quantize", **QUANTISED}, MATRIX, dtype="float32"),
    one_op({"op": "dequantize"}, MATRIX, **QUANTISED),
]
VALUES = {
    "size": [0, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 6] * 3 + [-1],
    "int": [-9, -4, -2, -1, 0, 0, 1, 1, 2, 3, 5, 256],
    "float": [0.25, 0.3, 7.0],
}


def accepts(check):
    try:
        check()
    except SpecError:
        return False
    return True


def check_one_call(spec, program, values):
    valid = accepts(lambda: lower(bind(spec, values)))
    assert accepts(lambda: check_call(program, values)) == valid, values
    if valid:
        assert_matches_reference(spec, values, program)
    return valid


@pytest.mark.parametrize("op", OP_NAMES)
def test_a_drawn_op_serves_the_calls_around_its_own(op):
    rng = Random(0)
    for _ in range(3):
        data, drawn = symbolic_op(rng, op)
        spec = parse_spec(data)
        program = lower(spec)
        assert_matches_reference(spec, drawn, program)
        for name, kind in symbol_kinds(spec).items():
            check_one_call(spec, program, drawn | {name: rng.choice(VALUES[kind])})


@pytest.mark.parametrize("data", SPECS, ids=lambda spec: spec["ops"][0]["op"])
def test_one_program_serves_every_call(data):
    spec = parse_spec(data)
    program = lower(spec)
    rng = Random(0)
    valid_calls = 0
    for _ in range(2000):
        values = {name: rng.choice(VALUES[kind]) for name, kind in symbol_kinds(spec).items()}
        valid_calls += check_one_call(spec, program, values)
        if valid_calls == 15:
            break
    assert valid_calls == 15


@pytest.mark.parametrize(("begin", "end", "step"), [(1, 2**63 - 1, 2), (2**63 - 1, -(2**63), -1)])
def test_run_time_bounds_may_be_the_ends_of_int64(begin, end, step):
    values = {"h": 5, "w": 2, "b": begin, "e": end, "s": step}
    assert_matches_reference(one_op(STEPPED | {"strides": ["s"]}, MATRIX), values)


def test_a_requirement_names_op_and_axis():
    program = lower(parse_spec(one_op({"op": "space_to_depth", "block_size": 2}, IMAGE)))
    with pytest.raises(SpecError, match=r"ops\[0\] \(space_to_depth\): axis 2 \(w\) .* block_size"):
        check_call(program, {"n": 1, "h": 2, "w": 3, "c": 1})


def test_the_element_limit_holds_at_run_time():
    program = lower(parse_spec(one_op({"op": "tile", "multiples": [4, 1]}, MATRIX)))
    check_call(program, {"h": 2**23, "w": 2**23})
    with pytest.raises(SpecError, match=r"ops\[0\] \(tile\).*2\^48"):
        check_call(program, {"h": 2**23, "w": 2**23 + 1})


def test_a_run_time_number_of_results_is_refused():
    with pytest.raises(SpecError, match=r"ops\[0\] \(unstack\): axis 1 \(w\).*\"out\""):
        lower(parse_spec(one_op({"op": "unstack", "axis": -1}, MATRIX)))


def test_a_formula_that_grows_without_end_is_refused():
    spec = one_op(STEPPED | {"strides": ["s"]}, MATRIX)
    spec["ops"] *= 1000
    with pytest.raises(
        SpecError, match=r"ops\[\d\] \(strided_slice\): axis 0 .* cannot be derived"
    ):
        lower(parse_spec(spec))
