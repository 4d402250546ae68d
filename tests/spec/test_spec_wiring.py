"""Names of tensors, and symbols."""

import pytest

from clgen.spec import SpecError, bind, input_names, parse_spec, run_graph, symbol_kinds

X = {"shape": [2], "dtype": "int8"}
SPLIT = {"op": "split", "axis": 0, "sizes": [1, 1]}
FLIP = {"op": "transpose"}


def wired(ops, outputs=(), inputs=(X,)):
    """Each output's name, and a text that shows how it was made."""

    def apply(index, op, operands):
        count = len(op.sizes) if op.op == "split" else 1
        return [f"{op.op}{n}({','.join(operands)})" for n in range(count)]

    spec = parse_spec({"inputs": inputs, "ops": ops, "outputs": outputs})
    return {name: value for name, _, value in run_graph(spec, input_names(spec), apply)}


def test_an_op_reads_all_results_of_the_one_before():
    assert wired([{"op": "stack", "axis": 0}, SPLIT], inputs=[X, X]) == {
        "y0": "split0(stack0(x0,x1))",
        "y1": "split1(stack0(x0,x1))",
    }


def test_outputs_may_name_earlier_tensors():
    ops = [SPLIT | {"out": ["a", "b"]}, FLIP | {"in": ["b"]}]
    assert wired(ops, [{}, {"name": "a"}]) == {"y0": "transpose0(split1(x0))", "a": "split0(x0)"}
    assert wired(ops, [{"name": "a"}]) == {"a": "split0(x0)"}


def test_entries_describe_and_label_the_last_results():
    assert list(wired([SPLIT], [{"offset": 1}])) == ["y0", "y1"]
    assert list(wired([SPLIT], [{"name": "left"}, {"name": "right"}])) == ["left", "right"]
    assert list(wired([SPLIT | {"out": ["a", "b"]}])) == ["a", "b"]


def test_names_are_unique():
    outputs = [{"name": "a"}, {"name": "a"}, {"name": "y1"}]
    assert wired([FLIP | {"out": ["a"]}], outputs, [X | {"name": "y1"}]) == {
        "a": "transpose0(y1)",
        "y1_2": "transpose0(y1)",
        "y2": "y1",
    }
    spec = parse_spec({"inputs": [X | {"name": "x1"}, X], "ops": []})
    assert input_names(spec) == ["x1", "x1_2"]


@pytest.mark.parametrize(
    ("ops", "outputs", "message"),
    [
        ([SPLIT, FLIP], [], "ops[1] (transpose): it takes one operand and gets 2"),
        ([FLIP | {"in": ["x00"]}], [], "in: unknown tensor 'x00'; did you mean 'x0'?"),
        ([FLIP | {"in": []}], [], "no operand"),
        ([SPLIT | {"out": ["a"]}], [], "one name for each of the op's 2 results"),
        ([FLIP | {"out": ["x0"]}], [], "'x0' already names a tensor"),
        ([FLIP], [{}, {}], "outputs[1]: the last op has only 1"),
        ([FLIP | {"out": ["a"]}], [{"name": "z"}], "outputs[0]: name: unknown tensor 'z'"),
        ([FLIP | {"out": ["planes"]}, FLIP], [{"name": "plane"}], "did you mean 'planes'?"),
    ],
)
def test_wiring_errors(ops, outputs, message):
    with pytest.raises(SpecError) as caught:
        wired(ops, outputs)
    assert message in str(caught.value)


SYMBOLIC = {
    "inputs": [{"shape": ["n", "max(h - 1, n)"], "dtype": "int8", "scale": "s", "zero_point": "z"}],
    "ops": [
        {"op": "pad", "paddings": [[0, "p"], [0, 0]], "value": "stored"},
        {"op": "roll", "shifts": ["k", "-n"], "axes": [0, 1]},
        {"op": "dequantize"},
        {"op": "pad", "paddings": [[0, 1], [0, 0]], "value": "real"},
        {"op": "reshape", "shape": ["p - 1"]},
    ],
    "outputs": [{"strides": "runtime"}],
}


def test_symbol_kinds_in_order_of_first_use():
    assert list(symbol_kinds(parse_spec(SYMBOLIC)).items()) == [
        *[("n", "size"), ("h", "size"), ("s", "float"), ("z", "int")],
        *[("p", "size"), ("stored", "int"), ("k", "int"), ("real", "float")],
    ]
    clash = {"inputs": [{"shape": ["s"], "dtype": "int8", "scale": "s"}], "ops": []}
    with pytest.raises(SpecError, match="both a whole number and a float"):
        symbol_kinds(parse_spec(clash))


def test_bind_fills_in_what_it_is_given():
    partly = bind(parse_spec(SYMBOLIC), {"n": 2, "s": 0.5, "real": float("-inf")})
    assert (partly.inputs[0].shape, partly.inputs[0].scale) == ((2, "max(h - 1, 2)"), 0.5)
    assert (partly.ops[1].shifts, partly.ops[3].value) == (("k", -2), float("-inf"))
    fully = bind(partly, {"h": 9, "z": -3, "p": 1, "stored": 4, "k": -1})
    assert (fully.inputs[0].shape, symbol_kinds(fully)) == ((2, 8), {})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"n": -1}, "symbol 'n': must be 0 or more"),
        ({"k": 0.5}, "symbol 'k': expected a whole number"),
        ({"z": 200}, "outside int8's range"),
        ({"p": 0}, "'p - 1' comes to -1"),
    ],
)
def test_bind_checks_values(values, message):
    with pytest.raises(SpecError, match=message):
        bind(parse_spec(SYMBOLIC), values)
