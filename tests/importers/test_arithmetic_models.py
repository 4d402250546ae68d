"""Arithmetic is taken only where that saves a pass."""

import numpy as np
import pytest

from .checks import groups, instances, reasons
from .runs import checked, checked_onnx
from .tflite_tools import Builder


def test_normalising_an_image(tmp_path):
    text = """g (uint8[1,h,w,3] x) => (float[] y)
    <float[3,1,1] m = {123.675, 116.28, 103.53}, float[3,1,1] s = {58.395, 57.12, 57.375}> {
        t = Transpose<perm=[0,3,1,2]>(x)
        f = Cast<to=1>(t)
        c = Sub(f, m)
        y = Div(c, s)
    }"""
    imported = checked_onnx(tmp_path, text)
    [(spec, use)] = instances(imported)
    assert [op.op for op in spec.ops] == ["transpose", "cast", "subtract", "divide"]
    assert use["inputs"] == ["x"]
    total = imported.summary["total"]
    assert (total["launches_before"], total["launches_after"]) == (4, 1)


@pytest.mark.parametrize(
    ("body", "taken"),
    [
        ("a = Div(c, r)  y = Transpose(a)", [["Div", "Transpose"]]),
        ("a = Mul(r, row)  y = Transpose(a)", [["Mul", "Transpose"]]),
        ("a = Mul(r, c)  b = Identity(a)  y = Transpose(b)", [["Mul", "Identity", "Transpose"]]),
        ("a = Sub(x, c)  y = Div(a, c)", [["Sub", "Div"]]),
        ("y = Mul(x, c)", []),
        ("a = Mul(r, c)  y = Add(a, c)", []),
        ("a = Mul(r, c)  y = Identity(a)", [["Identity"]]),
        ("a = Add(r, x)  y = Transpose(a)", [["Transpose"]]),
        ("a = Mul(r, c)  b = Transpose(a)  y = MatMul(a, b)", [["Transpose"]]),
        ("a = Transpose(r)  b = Mul(a, c)  y = Max(a, b)", [["Transpose"]]),
    ],
)
def test_what_is_taken(body, taken, tmp_path):
    text = f"""g (float[n,4] x, float[n,1] row) => (float[] y) <float c = {{0.3}}> {{
        r = Abs(x)  {body}
    }}"""
    imported = checked_onnx(tmp_path, text)
    assert (groups(imported), reasons(imported)) == (taken, {})


def test_a_constant_that_the_model_computes_is_an_input(tmp_path):
    text = """g (float[2,4] x) => (float[] y) <float c = {0.3}> {
        e = Erf(c)  a = Mul(x, e)  y = Transpose(a)
    }"""
    [(_, use)] = instances(checked_onnx(tmp_path, text))
    assert use["inputs"] == ["x", "e"]


def test_float16_results_that_onnx_runtime_does_not_round(tmp_path):
    text = """g (float16[8,4] x) => (float[] y) <float16 c = {14000}> {
        t = Transpose(x)  a = Sub(t, c)  b = Div(a, c)  y = Cast<to=1>(b)
    }"""
    imported = checked_onnx(tmp_path, text)
    assert (groups(imported), list(reasons(imported))) == ([["Transpose"]], ["Cast"])


def test_quantised_arithmetic_keeps_its_conversions(tmp_path):
    text = """g (uint8[2,4] x) => (uint8[] y) <float s = {0.3}> {
        d = DequantizeLinear(x, s)  a = Mul(d, s)  q = QuantizeLinear(a, s)  y = Transpose(q)
    }"""
    assert groups(checked_onnx(tmp_path, text)) == [["Transpose"]]


@pytest.mark.parametrize(("activation", "taken"), [(0, ["DIV", "TRANSPOSE"]), (1, ["TRANSPOSE"])])
def test_tflite_arithmetic(activation, taken, tmp_path):
    model = Builder()
    x, by = model.input((2, 3)), model.constant([0.5, 0, -3], "float32")
    a = model.op("DIV", [x, by], [model.tensor()], "Div", fusedActivationFunction=activation)
    model.op("TRANSPOSE", [a, model.constant([1, 0])], [model.tensor()])
    values = np.float32([[3e38, 1, np.inf], [-np.inf, 0, np.nan]])
    assert groups(checked(model.save(tmp_path), {x: values})) == [taken]
