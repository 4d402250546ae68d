"""Specs as typed objects: what they accept, and what they say when they refuse."""

import json
import pickle

import numpy as np
import pytest

import clgen
from clgen import spec as s
from clgen.spec import SpecError, parse_spec

X = {"shape": [2, 3], "dtype": "uint8"}


def with_op(op, **fields):
    return {"inputs": [X], "ops": [{"op": "transpose"}, {"op": op, **fields}]}


def with_input(**fields):
    return {"inputs": [X | fields], "ops": []}


def test_the_typed_form_equals_the_plain_one():
    typed = s.Spec(
        inputs=[s.Input(shape=np.zeros((2, 3)).shape, dtype=np.uint8, name="a")],
        ops=[
            clgen.Transpose(perm=np.array([1, 0]), operands=["a"], results=["b"]),
            clgen.Relayout(source="hw", target="hw4w"),
        ],
        schedule=s.Schedule(tile=(8, 16)),
    )
    plain = {
        "name": "transpose_10_relayout_uint8",
        "inputs": [{"name": "a", **X}],
        "ops": [
            {"op": "transpose", "perm": [1, 0], "in": ["a"], "out": ["b"]},
            {"op": "relayout", "from": "HW", "to": "HW4w"},
        ],
        "schedule": {"tile": [8, 16]},
    }
    assert typed.to_dict() == plain
    assert parse_spec(plain) == typed == pickle.loads(pickle.dumps(typed))
    assert hash(parse_spec(plain)) == hash(typed)
    assert parse_spec(typed) is typed


def test_values_may_be_typed_out():
    typed = {
        "inputs": [{"shape": "1x3x8x8", "dtype": "u8", "scale": "0.5", "offset": 2.0}],
        "ops": [{"op": "space_to_batch", "block": "2, 2", "paddings": "0,2,1,1", "layout": "nchw"}],
    }
    assert parse_spec(typed) == s.Spec(
        inputs=[s.Input(shape=[1, 3, 8, 8], dtype="uint8", scale=0.5, offset=2)],
        ops=[clgen.SpaceToBatch(block=[2, 2], paddings=[(0, 2), (1, 1)], layout="NCHW")],
    )
    assert clgen.Relayout(source="nc4hw4", target="nchw", sizes="c=3").sizes == {"C": 3}


def test_constructors_raise_spec_error():
    with pytest.raises(SpecError, match="did you mean 'perm'"):
        clgen.Transpose(prem=[1, 0])
    with pytest.raises(SpecError, match="'dtype' is missing"):
        s.Input(shape=[1])
    with pytest.raises(SpecError, match="perm"):
        clgen.Transpose(perm=[1, 0]).replace(perm=[1, 1])


@pytest.mark.parametrize("value", [float("-inf"), float("inf"), float("nan"), -0.0, 2**64 - 1])
def test_pad_values_survive_strict_json(value):
    spec = parse_spec(with_op("pad", paddings=[[1, 1]] * 2, value=value))
    again = parse_spec(json.loads(json.dumps(spec.to_dict(), allow_nan=False)))
    assert repr(again.ops[1].value) == repr(value)


def test_a_spec_shares_nothing_with_its_caller():
    meta = {"nodes": ["a"]}
    spec = parse_spec({**with_input(), "meta": meta})
    meta["nodes"].append("b")
    spec.to_dict()["meta"]["nodes"].append("c")
    assert spec.meta == {"nodes": ["a"]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([], "expected an object"),
        ({"ops": []}, "'inputs' is missing"),
        ({"input": [X], "ops": []}, "unknown key 'input'; did you mean 'inputs'?"),
        ({"inputs": X, "ops": []}, "inputs: expected a list"),
        ({"inputs": [], "ops": []}, "at least one input"),
        ({"inputs": [X], "ops": ["transpose"]}, "ops[0]: expected an object"),
        ({**with_input(), 3: 4}, "unknown key 3"),
        ({**with_input(), "name": "../up-here"}, "name: '../up-here' must start with a letter"),
        ({**with_input(), "name": "ok\n"}, "such as 'ok'"),
        ({**with_input(), "format": 2, "new": 1}, "format 2, and this clgen reads up to 1"),
        ({**with_input(), "meta": {"x": {1}}}, "meta: must be plain JSON"),
        ({**with_input(), "schedule": {"family": "tiled"}}, "schedule: family: unknown family"),
        ({**with_input(), "schedule": {"tile": [4, 0]}}, "schedule: tile[1]: must be 1 or more"),
        ({**with_input(), "outputs": [{"dtype": "int8"}]}, "outputs[0]: unknown key 'dtype'"),
        (with_input(dtype="flaot32"), "inputs[0]: dtype: unknown dtype 'flaot32'; did you mean"),
        (with_input(dtype=float), "no fixed width"),
        (with_input(shape=[2, -1]), "inputs[0]: shape[1]: must be 0 or more, got -1"),
        (with_input(shape=[True]), "shape[0]: expected a whole number, got True"),
        (with_input(shape=[None]), 'for a run-time value write "n"'),
        (with_input(shape=["h/2"]), "unexpected '/'"),
        (with_input(shape=["out"]), "'out' is not a valid symbol"),
        (with_input(strides=[1]), "one entry for each axis of shape [2, 3]"),
        (with_input(strides=[1.5, 1]), "strides[0]: expected a whole number"),
        (with_input(strides="runtime", offset=1), "offset"),
        (with_input(scale=0), "scale: must be above 0"),
        (with_input(scale=1e39), "range of float32"),
        (with_input(scale="2*s"), "plain symbol"),
        (with_input(scale=1, dtype="float32"), "need an integer dtype"),
        (with_input(zero_point=256), "outside uint8's range, 0 to 255"),
        (with_input(dtype="int4"), "use int8 or uint8, with unpack_int4"),
        (with_op("resize"), "did you mean 'resize_nearest'?"),
        (with_op("transpos"), "ops[1]: unknown op 'transpos'; did you mean 'transpose'?"),
        (with_op("transpose", perm=[0, 2]), "ops[1] (transpose): perm: [0, 2] is not a perm"),
        (with_op("transpose", operands=["a"]), "unknown key 'operands'"),
        (with_op("concat"), "ops[1] (concat): 'axis' is missing"),
        (with_op("pad", paddings=[1, 1]), "paddings[0]: expected a pair"),
        (with_op("pad", paddings=[[1, 1]], mode="reflct"), "did you mean 'reflect'?"),
        (with_op("reshape", shape=[-1, -1]), "only one extent may be -1"),
        (with_op("space_to_batch", block=[2, 0]), "block[1]: must be 1 or more"),
        (with_op("batch_to_space", block=[2, 2], crops=[[0, 0]]), "crops: needs one entry"),
        (with_op("strided_slice", begin=[0], end=[1], strides=[0]), "a step cannot be 0"),
        (with_op("relayout", **{"from": "NCHW", "to": "NHW"}), "same axis letters"),
        (with_op("relayout", **{"from": "NC", "to": "NC4c0c"}), "a block of size 0"),
        (with_op("rearrange", pattern="(a b) -> a b"), "give all but one of a, b"),
        (with_op("cast", dtype="complex64"), "complex types can only be moved"),
        (with_op("quantize", dtype="int8", scale=1, zero_point=128), "outside int8's range"),
    ],
)
def test_errors_name_the_place_and_the_fix(spec, message):
    with pytest.raises(SpecError) as caught:
        parse_spec(spec)
    assert message in str(caught.value)


def test_default_names():
    assert parse_spec(with_input()).name == "copy_uint8"
    ops = [
        clgen.Reshape(shape=[6]),
        clgen.Reverse(axes=0),
        clgen.Tile(multiples=[2]),
        clgen.Transpose(),
    ]
    spec = parse_spec({"inputs": [X], "ops": [*ops, clgen.Cast(dtype="half")] * 100})
    assert spec.name == "reshape_reverse_tile_etc_uint8"


def test_the_schema_has_the_keys_of_files():
    schema = json.loads(json.dumps(s.json_schema()))
    assert schema["required"] == ["inputs", "ops"]
    assert len(schema["properties"]["ops"]["items"]["oneOf"]) == len(s.OP_NAMES)
    relayout = schema["$defs"]["Relayout"]
    assert set(relayout["properties"]) == {"op", "in", "out", "from", "to", "sizes"}
    assert relayout["required"] == ["op", "from", "to"]
    assert relayout["additionalProperties"] is False
    shape = schema["$defs"]["Input"]["properties"]["shape"]
    assert (shape["type"], shape["items"]["type"]) == ("array", ["integer", "string"])
