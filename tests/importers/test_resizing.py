"""Nearest resizing is taken wherever it picks the same elements as the model's runtime."""

import itertools
import random

import pytest

from .checks import groups, reasons
from .runs import checked, checked_onnx
from .tflite_tools import Builder

COORDINATES = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def resize(folder, shape, target, coordinates="asymmetric", rounding="floor"):
    kind, operands = ("float", '"", t') if isinstance(target[0], float) else ("int64", '"", "", t')
    return checked_onnx(
        folder,
        f"""g (float[1,1,{shape}] x) => (float[] y)
        <{kind}[4] t = {{1, 1, {target[0]}, {target[1]}}}> {{
            y = Resize<coordinate_transformation_mode="{coordinates}", nearest_mode="{rounding}">
                (x, {operands})
        }}""",
    )


def resize_tflite(folder, shape, sizes, corners=False, centres=False):
    model = Builder()
    inputs = [model.input((1, *shape, 2)), model.constant(sizes)]
    options = {"alignCorners": corners, "halfPixelCenters": centres}
    model.op(
        "RESIZE_NEAREST_NEIGHBOR", inputs, [model.tensor()], "ResizeNearestNeighbor", **options
    )
    return checked(model.save(folder))


@pytest.mark.parametrize("rule", [*itertools.product(COORDINATES, ROUNDINGS)], ids="-".join)
def test_onnx_resize(rule, tmp_path):
    rng = random.Random(str(rule))
    targets = [[rng.randint(1, 30), 7], [rng.choice([0.6, 1.1, 1.7]), 1.0], [2.0, 3.0]]
    for target in targets:
        assert groups(resize(tmp_path, f"{rng.randint(2, 30)},5", target, *rule)) == [["Resize"]]


@pytest.mark.parametrize("coordinates", COORDINATES[:3])
def test_onnx_resize_of_dynamic_extents(coordinates, tmp_path):
    assert groups(resize(tmp_path, "h,w", [3.0, 0.5], coordinates)) == [["Resize"]]


@pytest.mark.parametrize(
    ("shape", "target", "words"),
    [("h,w", [9, 9], "dynamic"), ("h,w", [1.25, 1.0], "dynamic")],
)
def test_a_resize_that_may_differ_is_listed(shape, target, words, tmp_path):
    assert words in reasons(resize(tmp_path, shape, target))["Resize"]


@pytest.mark.parametrize(
    ("opset", "op", "scale"), [(9, "Upsample", 2.5), (10, "Resize", 2.5), (10, "Resize", 0.4)]
)
def test_early_forms(opset, op, scale, tmp_path):
    text = f"""g (float[1,1,7,9] x) => (float[] y) <float[4] s = {{1, 1, {scale}, 1}}> {{
        y = {op}(x, s)
    }}"""
    assert groups(checked_onnx(tmp_path, text, opset=opset)) == [[op]]


@pytest.mark.parametrize(("corners", "centres"), [(False, False), (False, True), (True, False)])
def test_tflite_resize(corners, centres, tmp_path):
    imported = resize_tflite(tmp_path, (3, 7), [6, 5], corners, centres)
    assert groups(imported) == [["RESIZE_NEAREST_NEIGHBOR"]]


def test_an_axis_that_the_runtime_rounds_otherwise_is_gathered(tmp_path):
    for imported in (resize(tmp_path, "14,1", [2, 3]), resize_tflite(tmp_path, (14, 1), [46, 3])):
        assert [op.op for op in imported.specs[0].ops] == ["gather", "resize_nearest"]


def test_upsampling_and_the_concat_after_it_are_one_launch(tmp_path):
    text = """g (float[1,2,h,w] x, float[1,3,p,q] skip) => (float[] y) <float[4] s = {1, 1, 2, 2}> {
        up = Resize(x, "", s)
        y = Concat<axis=1>(up, skip)
    }"""
    total = checked_onnx(tmp_path, text, {"x": (1, 2, 3, 4), "skip": (1, 3, 6, 8)}).summary["total"]
    assert (total["launches_before"], total["launches_after"]) == (2, 1)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
@pytest.mark.parametrize("seed", range(3))
def test_a_resize_that_keeps_the_aspect_ratio(policy, seed, tmp_path):
    h, w, p, q = random.Random(seed).choices(range(4, 15), k=4)
    text = f"""g (float[2,{h},{w}] x) => (float[] y) <int64[2] s = {{{p}, {q}}}> {{
        y = Resize<axes=[2,1], keep_aspect_ratio_policy="{policy}">(x, "", "", s)
    }}"""
    assert groups(checked_onnx(tmp_path, text)) == [["Resize"]]
