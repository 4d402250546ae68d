"""Small models whose every element shows how their runtime rounds."""

import numpy as np
import pytest

from .checks import groups
from .runs import checked, checked_onnx
from .tflite_tools import Builder


def test_quantising_in_half_precision(tmp_path):
    text = """g (float16[512] x) => (int16[512] y) <float16 s = {3306}, int16 z = {0}> {
        q = QuantizeLinear<precision=10>(x, s, z)
        y = Identity(q)
    }"""
    checked_onnx(tmp_path, text, {"x": np.linspace(-9, 9, 512).astype(np.float16)}, opset=23)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_a_concat_of_different_scales(dtype, tmp_path):
    model = Builder()
    a, b = model.input((200,), dtype, (0.25, 0)), model.input((4,), dtype, (0.5, 0))
    model.op("CONCATENATION", [a, b], [model.tensor((204,), dtype, (0.5, 0))], "Concatenation")
    feed = {a: np.arange(1, 201).astype(dtype), b: np.arange(1, 5).astype(dtype)}
    assert groups(checked(model.save(tmp_path), feed)) == [["CONCATENATION"]]


@pytest.mark.parametrize(
    ("source", "target"),
    [(("int8", 0.25), ("int8", 0.5)), (("int16", 1 / 3), ("int32", 1 / 70000))],
)
def test_requantising(source, target, tmp_path):
    model = Builder()
    x = model.input((256,), source[0], (source[1], 0))
    q = model.op("QUANTIZE", [x], [model.tensor((256,), target[0], (target[1], 0))])
    y = model.tensor((16, 16), target[0], (target[1], 0))
    model.op("RESHAPE", [q, model.constant([16, 16])], [y])
    values = np.arange(-128, 128) * (256 if source[0] == "int16" else 1)
    assert checked(model.save(tmp_path), {x: values.astype(source[0])}).specs
