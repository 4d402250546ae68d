"""resize_nearest against ONNX Runtime and LiteRT, which find positions in float32."""

from fractions import Fraction
from itertools import product

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import TensorProto, helper

from clgen import reference
from clgen.reference.ops.resize_nearest import POSITIONS, ROUNDINGS

from ..importers.tflite_tools import Builder

PAIRS = list(product([1, 2, 3, 6, 7, 14], [1, 2, 5, 7, 21, 46]))
ONNX_RULES = [rule for rule in POSITIONS if rule != "align_corners_half_pixel"]
# (align_corners, half_pixel_centers)
TFLITE_RULES = {
    (False, False): ("asymmetric", "floor"),
    (False, True): ("tf_half_pixel_for_nn", "floor"),
    (True, False): ("align_corners", "round_prefer_ceil"),
    (True, True): ("align_corners_half_pixel", "round_prefer_ceil"),
}


def ours(old, rule, rounding, **size):
    op = {"op": "resize_nearest", "axes": [0], "coordinates": rule, "rounding": rounding, **size}
    spec = {"inputs": [{"shape": [old], "dtype": "int64"}], "ops": [op]}
    return reference.evaluate(spec, [np.arange(old)])[0]


def onnx_resize(rule, rounding, by):
    inputs = ["x", "", "by"] if by == "scales" else ["x", "", "", "by"]
    modes = {"coordinate_transformation_mode": rule, "nearest_mode": rounding}
    kind = TensorProto.FLOAT if by == "scales" else TensorProto.INT64
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None]) for name in "xy")
    node = helper.make_node("Resize", inputs, ["y"], **modes)
    graph = helper.make_graph([node], "g", [x, helper.make_tensor_value_info("by", kind, [1])], [y])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(old, value):
        given = np.array([value], helper.tensor_dtype_to_np_dtype(kind))
        return session.run(None, {"x": np.arange(old, dtype="float32"), "by": given})[0]

    return run


def litert_resize(folder, old, new, align, half, dtype="float32"):
    model = Builder()
    inputs = [model.input([1, 1, old, 1], dtype), model.constant([1, new])]
    options = {"alignCorners": align, "halfPixelCenters": half}
    outputs = [model.tensor([1, 1, new, 1], dtype)]
    model.op("RESIZE_NEAREST_NEIGHBOR", inputs, outputs, "ResizeNearestNeighbor", **options)
    interpreter = Interpreter(model_content=model.save(folder).read_bytes())
    interpreter.allocate_tensors()
    interpreter.set_tensor(inputs[0], np.arange(old, dtype=dtype).reshape(1, 1, old, 1))
    interpreter.invoke()
    return interpreter.get_tensor(outputs[0]).ravel()


def assert_equal_but_for_ties(theirs, old, rule, rounding, scale, **size):
    """float32 may put a position that lies exactly between two choices on either side."""
    got = ours(old, rule, rounding, **size)
    assert got.shape == theirs.shape
    for x in np.flatnonzero(got != theirs).tolist():
        position, nudge = POSITIONS[rule](x, scale, old, len(got)), Fraction(1, 10**9)
        assert theirs[x] in [ROUNDINGS[rounding](position + side * nudge) for side in (-1, 1)]


@pytest.mark.parametrize(("rule", "rounding"), list(product(ONNX_RULES, ROUNDINGS)))
def test_onnx_runtime_agrees(rule, rounding):
    to_size, by_scale = (onnx_resize(rule, rounding, by) for by in ("sizes", "scales"))
    for old, new in PAIRS:
        if old != new:  # ONNX Runtime then copies, whatever the rule.
            theirs = to_size(old, new)
            assert_equal_but_for_ties(theirs, old, rule, rounding, Fraction(new, old), sizes=[new])
    for old, scale in product([5, 8], ["0.6", "1.5", "1.7", "3"]):
        theirs = by_scale(old, float(scale))
        assert_equal_but_for_ties(theirs, old, rule, rounding, Fraction(scale), scales=[scale])


@pytest.mark.parametrize(("flags", "rules"), TFLITE_RULES.items())
def test_litert_agrees(tmp_path, flags, rules):
    for old, new in PAIRS:
        theirs = litert_resize(tmp_path, old, new, *flags)
        assert_equal_but_for_ties(theirs, old, *rules, Fraction(new, old), sizes=[new])


def test_a_tie_is_decided_exactly():
    # Element 41 lies at 41 * 2 / 82 = 1, which float32 makes 0.99999994.
    assert ours(2, "asymmetric", "floor", sizes=[82]).tolist() == [0] * 41 + [1] * 41
