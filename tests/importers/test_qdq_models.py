"""Quantised ONNX models: computing nodes keep their conversions, and integers move as they are."""

import pytest

from .checks import groups, instances, reasons
from .runs import checked_onnx


def between_convolutions(folder, body, scale="s", also=""):
    """`body` makes `t` from `d`, which is 32 dequantised bytes."""
    return checked_onnx(
        folder,
        f"""g (float[1,2,4,4] x) => (float[] y)
        <float[2,2,1,1] w = {{1, 2, -1, 1}}, float s = {{0.05}}, float r = {{0.08}},
         uint8 z = {{120}},
         int64[8] pads = {{0,0,1,1,0,0,1,1}}, int64[4] flat = {{1,2,16,1}}, float one = {{1}}> {{
            c = Conv(x, w)
            q = QuantizeLinear(c, s, z)
            d = DequantizeLinear(q, s, z)
            {body}
            p = QuantizeLinear(t, {scale}, z)
            e = DequantizeLinear(p, {scale}, z)
            y = Conv(e, w)
            {also}
        }}""",
    )


def savings(imported):
    total = imported.summary["total"]
    return [
        total[f"{what}_{when}"] for what in ("launches", "bytes") for when in ("before", "after")
    ]


TRANSPOSE = "t = Transpose<perm=[0,1,3,2]>(d)"


@pytest.mark.parametrize("also", ["", "other = Relu(d)"], ids=["alone", "shared"])
def test_a_transpose_moves_bytes(also, tmp_path):
    imported = between_convolutions(tmp_path, TRANSPOSE, also=also)
    [(spec, use)] = instances(imported)
    assert (use["inputs"], use["outputs"]) == (["q"], ["p"])
    assert (spec.inputs[0].dtype, [op.op for op in spec.ops]) == ("uint8", ["transpose"])
    assert savings(imported) == [1, 1, 64, 64]
    assert set(reasons(imported)) == {"QuantizeLinear", "DequantizeLinear"}


def test_a_chain_saves_only_its_copies(tmp_path):
    body = """a = Pad(d, pads)
        b = QuantizeLinear(a, s, z)
        f = DequantizeLinear(b, s, z)
        t = Concat<axis=2>(f, f)"""
    imported = between_convolutions(tmp_path, body)
    assert [op.op for op in imported.specs[0].ops] == ["pad", "concat"]
    assert savings(imported) == [2, 1, (32 + 72) + (72 + 144), 32 + 144]


def test_a_reshape_is_an_alias_on_both_sides(tmp_path):
    assert savings(between_convolutions(tmp_path, "t = Reshape(d, flat)")) == [0, 0, 0, 0]


@pytest.mark.parametrize(("body", "scale"), [(TRANSPOSE, "r"), ("t = Pad(d, pads, one)", "s")])
def test_conversions_that_do_not_cancel_stay_in_the_spec(body, scale, tmp_path):
    imported = between_convolutions(tmp_path, body, scale)
    [(_, use)] = instances(imported)
    assert (use["inputs"], use["outputs"]) == (["q"], ["p"])
    assert savings(imported)[:2] == [1, 1]


def test_a_float_that_others_read_is_still_made(tmp_path):
    imported = between_convolutions(tmp_path, TRANSPOSE, also="other = Relu(t)")
    [(_, use)] = instances(imported)
    assert use["outputs"] == ["t", "p"]


def test_the_first_quantising_joins_the_movement_before_it(tmp_path):
    text = """g (float[2,3] x) => (float[] y) <float s = {0.05}> {
        t = Transpose(x)
        q = QuantizeLinear(t, s)
        d = DequantizeLinear(q, s)
        y = Relu(d)
    }"""
    assert groups(checked_onnx(tmp_path, text)) == [["Transpose", "QuantizeLinear"]]


def test_the_conversions_of_onnx_runtime(tmp_path):
    text = """g (float[2,4] x) => (float[] y) <float s = {0.001}, uint16 z = {30000}> {
        a = Relu(x)
        q = com.microsoft.QuantizeLinear(a, s, z)
        d = com.microsoft.DequantizeLinear(q, s, z)
        t = Transpose(d)
        p = com.microsoft.QuantizeLinear(t, s, z)
        e = com.microsoft.DequantizeLinear(p, s, z)
        y = Relu(e)
    }"""
    [(spec, use)] = instances(checked_onnx(tmp_path, text))
    assert (use["inputs"], use["outputs"]) == (["q"], ["p"])
    assert [op.op for op in spec.ops] == ["transpose"]


def test_an_embedding_gathers_bytes(tmp_path):
    text = """g (int64[3] ids) => (float[] y) <uint8[4,1] w = {1, 2, 3, 4}, float s = {0.1}> {
        table = DequantizeLinear(w, s)
        rows = Gather(table, ids)
        q = QuantizeLinear(rows, s)
        d = DequantizeLinear(q, s)
        y = Relu(d)
    }"""
    [(spec, use)] = instances(checked_onnx(tmp_path, text))
    assert (use["inputs"], [op.op for op in spec.ops]) == (["w", "ids"], ["gather"])
