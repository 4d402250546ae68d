"""Models that mislead an importer: false claims about shapes, odd arithmetic, hidden readers."""

import re

import numpy as np
import onnx
import pytest

from clgen import reference
from clgen.importers import import_model

from .checks import groups, instances, reasons
from .onnx_tools import parse, save
from .runs import checked, checked_onnx
from .tflite_tools import Builder

SIZES = [{"x": (n,)} for n in (3, 8, 11, 300)]
NUMBERS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] four = {4},
    int64[1] eight = {8}, int64[1] rest = {-1}, int64[1] giga = {1073741824},
    float[1] half = {2}>"""


def from_extent(folder, body, *feeds):
    """A model of one vector `x`, whose shape is `n`."""
    text = f"g (float[n] x) => (float[] y) {NUMBERS} {{ n = Shape(x)\n {body} }}"
    return checked_onnx(folder, text, *(feeds or SIZES))


def test_an_output_that_reuses_the_name_of_an_input_axis(tmp_path):
    text = """g (float[1,1,t] x) => (float[1,1,t] f, float[1,1,n] y)
    <float[1,1,3] w = {1, 2, 3}, int64[3] z = {0, 0, 0}> {
        f = Conv(x, w)
        b = Shape(f)
        y = Slice(x, z, b)
    }"""
    assert groups(checked_onnx(tmp_path, text)) == [["Slice"]]


def test_inputs_that_share_the_name_of_an_axis(tmp_path):
    text = "g (float[n] x, float[n] w) => (float[n] y) { y = Concat<axis=0>(x, w) }"
    assert groups(checked_onnx(tmp_path, text, {"x": (3,), "w": (5,)})) == [["Concat"]]


def test_a_stale_inner_shape(tmp_path):
    text = """g (float[1,2,h,w] x) => (float[1,p,q,2] y) <float[1,2,4,4] m> {
        m = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)
        y = Transpose<perm=[0,2,3,1]>(m)
    }"""
    assert groups(checked_onnx(tmp_path, text)) == [["Transpose"]]


def test_a_stale_shape_inside_a_branch(tmp_path):
    model = parse("""g (float[n,3] x, bool c) => (float[] y) {
        b = If(c) <then_branch = t () => (float[2,3] p) { p = Relu(x) },
                   else_branch = e () => (float[2,3] q) { q = Neg(x) }>
        y = Transpose(b)
    }""")
    [spec] = import_model(save(tmp_path, model)).specs
    assert spec.inputs[0].shape[0] != 2


@pytest.mark.parametrize("opset", [13, 22])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_a_pool_whose_last_window_would_start_in_the_padding(op, opset, tmp_path):
    text = f"""g (float[1,1,5,2] x) => (float[] y) {{
        m = {op}<kernel_shape=[2,1], strides=[2,2], pads=[1,0,1,0], ceil_mode=1>(x)
        y = Transpose(m)
    }}"""
    assert groups(checked_onnx(tmp_path, text, opset=opset)) == [["Transpose"]]


@pytest.mark.parametrize(
    "node",
    [
        'MaxPool<kernel_shape=[2], strides=[3], auto_pad="SAME_UPPER", dilations=[2]>(x)',
        'ConvTranspose<strides=[3], auto_pad="SAME_LOWER", output_padding=[1]>(x, w)',
        'Resize<mode="linear">(x, "", s)',
        "Range(start, limit, step)",
    ],
)
def test_shapes_on_which_onnx_and_its_runtime_differ(node, tmp_path):
    text = f"""g (float[1,1,5] x) => (float[] y)
    <float[1,1,4] w = {{1, 2, 3, 4}}, float[3] s = {{1, 1, 1.4}},
     float start = {{0.1}}, float limit = {{1.3}}, float step = {{0.2}}> {{
        m = {node}
        y = Transpose(m)
    }}"""
    checked_onnx(tmp_path, text)


@pytest.mark.parametrize("kind", ["RELU", "TOPK_V2", "UNIQUE"])
def test_a_stale_tflite_shape(kind, tmp_path):
    model = Builder()
    inputs = [model.input((6,)), *[model.constant(4)] * (kind == "TOPK_V2")]
    outputs = [model.tensor((2,)), *[model.tensor((2,), "int32")] * (kind != "RELU")]
    x = model.op(kind, inputs, outputs, "Unique" if kind == "UNIQUE" else None)
    model.op("TILE", [x, model.constant([2])], [model.tensor((4,))])
    assert groups(checked(model.save(tmp_path))) == [["TILE"]]


@pytest.mark.parametrize(
    "steps",
    [
        "r = Mod(n, four)\n b = Cast<to=9>(r)",
        "b = Cast<to=2>(n)",
        "b = Cast<to=3>(n)",
        "r = Sub(eight, n)\n b = Cast<to=4>(r)",
        "r = Mul(n, giga)\n c = Cast<to=6>(r)\n d = Cast<to=7>(c)\n b = Div(d, giga)",
        "r = Less(n, eight)\n b = Not(r)",
        "r = Equal(n, eight)\n b = Where(r, two, n)",
        "r = Sub(four, n)\n b = Div(r, four)",
    ],
)
def test_arithmetic_is_folded_exactly(steps, tmp_path):
    body = f"{steps}\n i = Cast<to=7>(b)\n p = Concat<axis=0>(zero, i)\n y = Pad(x, p)"
    assert groups(from_extent(tmp_path, body)) == [["Pad"]]


@pytest.mark.parametrize("mode", ["constant", "edge"])
@pytest.mark.parametrize(
    "half",
    ["a = Div(d, two)", "f = Cast<to=1>(d)\n q = Div(f, half)\n a = Cast<to=7>(q)"],
    ids=["integer", "float"],
)
def test_a_pad_that_turns_into_a_crop(half, mode, tmp_path):
    body = f"""d = Sub(eight, n)\n {half}
        b = Sub(d, a)
        p = Concat<axis=0>(a, b)
        c = Pad<mode="{mode}">(x, p)
        y = Concat<axis=0>(c, x)"""
    assert groups(from_extent(tmp_path, body)) == [["Pad", "Concat"]]


HALF = "f = Cast<to=1>(n)\n q = Div(f, half)\n h = Cast<to=7>(q)\n"


def test_half_of_an_extent_in_float(tmp_path):
    imported = from_extent(tmp_path, HALF + "y = Slice(x, zero, h)")
    [(_, use)] = instances(imported)
    assert {"tensor": "h", "element": 0} in use["symbols"].values()


def test_a_reshape_to_half_of_an_extent(tmp_path):
    body = HALF + "s = Concat<axis=0>(h, rest)\n a = Reshape(x, s)\n y = Transpose(a)"
    assert groups(from_extent(tmp_path, body, {"x": (8,)})) == [["Reshape", "Transpose"]]


@pytest.mark.parametrize(("sizes", "is_taken"), [("h, one", True), ("h, g", False)])
def test_a_reshape_whose_run_time_size_may_mean_the_rest(sizes, is_taken, tmp_path):
    body = f"""m = Sub(one, n)\n {HALF.replace("(n)", "(m)")}
        g = Neg(h)
        s = Concat<axis=0>({sizes})
        y = Reshape(x, s)"""
    assert bool(from_extent(tmp_path, body, {"x": (3,)}).specs) == is_taken


def test_a_tflite_slice_whose_size_comes_to_minus_1(tmp_path):
    model = Builder()
    x = model.input((-1,))
    n = model.op("SHAPE", [x], [model.tensor((1,), "int32")], "Shape", outType=2)
    size = model.op("SUB", [n, model.constant([4])], [model.tensor((1,), "int32")], "Sub")
    model.op("SLICE", [x, model.constant([1]), size], [model.tensor()])
    assert groups(checked(model.save(tmp_path), {x: (3,)}, {x: (9,)})) == [["SLICE"]]


@pytest.mark.parametrize("start", [-(2**63), -2, 3, 2**63 - 1])
def test_a_slice_from_an_input_value(start, tmp_path):
    text = """g (float[n,3] x, int64[1] s) => (float[] y) <int64[1] e = {9223372036854775807}> {
        a = Slice(x, s, e)
        b = Transpose(a)
        y = Flatten<axis=0>(b)
    }"""
    imported = checked_onnx(tmp_path, text, {"x": (7, 3), "s": np.array([start])})
    assert imported.summary["total"]["nodes"] == 3


def test_split_outputs_without_a_name(tmp_path):
    model = parse("""g (float[n,4,6] x) => (float[] y) {
        s = Shape(x)
        first, a, b = Split<num_outputs=3>(s)
        t = Concat<axis=0>(b, a)
        skipped, c = Split<axis=1, num_outputs=2>(x)
        y = Expand(c, b)
    }""")
    for node in model.graph.node:
        node.output[0] = "" if node.op_type == "Split" else node.output[0]
    [spec] = import_model(save(tmp_path, model)).specs
    x = np.arange(48, dtype=np.float32).reshape(2, 4, 6)
    np.testing.assert_array_equal(reference.evaluate(spec, [x], {"n": 2})[0], x[:, 2:])


@pytest.mark.parametrize("activation", [1, 2, 3])
def test_a_fused_activation_in_shape_arithmetic(activation, tmp_path):
    model = Builder()
    x = model.input((-1,))
    n = model.op("SHAPE", [x], [model.tensor((1,), "int32")], "Shape", outType=2)
    begin = model.op(
        "SUB", [n, model.constant([8])], [model.tensor((1,), "int32")], "Sub",
        fusedActivationFunction=activation,
    )  # fmt: skip
    bounds = [begin, model.constant([30]), model.constant([1])]
    model.op("STRIDED_SLICE", [x, *bounds], [model.tensor()], "StridedSlice")
    assert groups(checked(model.save(tmp_path), {x: (6,)}, {x: (20,)})) == [["STRIDED_SLICE"]]


@pytest.mark.parametrize("extent", [7, -1])
def test_half_of_a_tflite_extent_in_float(extent, tmp_path):
    model = Builder()
    x = model.input((extent,))
    n = model.op("SHAPE", [x], [model.tensor((1,), "int32")], "Shape", outType=2)
    n = model.op("CAST", [n], [model.tensor((1,))])
    n = model.op("DIV", [n, model.constant([2], "float32")], [model.tensor((1,))], "Div")
    n = model.op("CAST", [n], [model.tensor((1,), "int32")])
    model.op("SLICE", [x, model.constant([0]), n], [model.tensor()])
    imported = checked(model.save(tmp_path))
    assert (groups(imported), imported.summary["dynamic"]) == ([["SLICE"]], extent < 0)


def test_litert_ignores_a_reshape_operand_of_int64(tmp_path):
    model = Builder()
    inputs = [model.input((2, 6)), model.constant([3, 4], "int64")]
    model.op("RESHAPE", inputs, [model.tensor()], "Reshape", newShape=[4, 3])
    assert groups(checked(model.save(tmp_path))) == [["RESHAPE"]]


def test_an_extent_that_only_a_removed_tensor_would_have(tmp_path):
    text = f"""g (float[m] x, float[n] r) => (float[1,k] y) {NUMBERS} {{
        s = Shape(r)
        e = Sub(s, one)
        c = Slice(x, zero, e)
        y = Unsqueeze(c, zero)
    }}"""
    imported = checked_onnx(tmp_path, text, {"x": (9,), "r": (5,)}, {"x": (9,), "r": (0,)})
    assert groups(imported) == [["Slice", "Unsqueeze"]]


@pytest.mark.parametrize(
    ("reader", "outputs"),
    [
        ("y = Reshape(b, s)", [["y"]]),
        ("z = ConstantOfShape(s)\n y = Add(z, b)", [["a", "b"]]),
        (HALF.replace("(n)", "(s)") + "y = Slice(b, zero, h)", [["a", "b"], ["y"]]),
    ],
)
def test_a_tensor_stays_while_a_shape_node_needs_it(reader, outputs, tmp_path):
    body = f"a = Tile(x, two)\n s = Shape(a)\n b = Transpose(a)\n {reader}"
    written = [use["outputs"] for _, use in instances(from_extent(tmp_path, body))]
    assert written == outputs


def stateful_model():
    model = Builder()
    handle = model.tensor((), "resource")
    model.op("VAR_HANDLE", [], [handle], "VarHandle", container="", sharedName="state")
    parts = [model.input((1, 3)), model.input((1, 3))]
    state = model.op("CONCATENATION", parts, [model.tensor((2, 3))], "Concatenation")
    y = model.op("TRANSPOSE", [state, model.constant([1, 0])], [model.tensor((3, 2))])
    model.op("ASSIGN_VARIABLE", [handle, state], [y])
    model.graph.operators[-1].outputs = []
    return model, handle, state


def test_a_tensor_that_a_variable_keeps(tmp_path):
    model, _, state = stateful_model()
    [(_, use)] = instances(checked(model.save(tmp_path)))
    assert use["output_indices"] == [state, *model.graph.outputs]


def test_no_group_spans_the_writing_and_reading_of_a_variable(tmp_path):
    model, handle, state = stateful_model()
    stored = model.op("READ_VARIABLE", [handle], [model.tensor((2, 3))])
    model.op("PACK", [state, stored], [model.tensor()], "Pack", valuesCount=2)
    assert groups(checked(model.save(tmp_path))) == [["CONCATENATION", "TRANSPOSE"], ["PACK"]]


@pytest.mark.parametrize("field", ["builtinCode", "deprecatedBuiltinCode"])
def test_a_file_with_only_one_opcode_field(field, tmp_path):
    model = Builder()
    model.op("TRANSPOSE", [model.input((2, 3)), model.constant([1, 0])], [model.tensor()])
    setattr(model.model.operatorCodes[0], field, 0)
    assert groups(checked(model.save(tmp_path))) == [["TRANSPOSE"]]


@pytest.mark.parametrize(
    "node",
    [
        "a = com.microsoft.Gelu(x)",
        "a = com.microsoft.FusedMatMul<transB=1>(x, x)",
        'a = com.microsoft.FusedConv<activation="Relu">(x, w)',
        "n, m, v, a = com.microsoft.SkipLayerNormalization(x, x, g)",
        "a = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x)",
    ],
)
def test_movement_after_an_op_of_onnx_runtime(node, tmp_path):
    text = f"""g (float[b,2,4] x) => (float[] y)
    <float[1,2,1] w = {{1, 2}}, float[4] g = {{1, 2, 3, 4}}> {{ {node}\n y = Transpose(a) }}"""
    assert groups(checked_onnx(tmp_path, text)) == [["Transpose"]]


def test_an_op_that_onnx_runtime_has_before_its_opset(tmp_path):
    text = """g (float[n,2] x) => (float[] y) <float[2] g = {1, 2}> {
        a = LayerNormalization(x, g)
        y = Transpose(a)
    }"""
    assert groups(checked_onnx(tmp_path, text, opset=11)) == [["Transpose"]]


def test_an_unknown_type_comes_with_a_remedy_that_works(tmp_path):
    model = parse(
        "g (float[2,2] x) => (float[] y) { a = com.microsoft.Inverse(x)\n y = Transpose(a) }"
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    assert "value_info" in reasons(import_model(save(tmp_path, model)))["Transpose"]
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, [None, None]))
    assert groups(checked(save(tmp_path, model))) == [["Transpose"]]


@pytest.mark.parametrize(
    "node",
    [
        'ScatterND<reduction="add">(x, i, x)',
        "ScatterElements(x, i, x)",
        "Trilu(x)",
        "com.microsoft.Trilu(x)",
    ],
)
def test_movement_without_an_op_is_listed(node, tmp_path):
    model = parse(f"g (float[2,1] x, int64[2,1] i) => (float[] y) {{ y = {node} }}")
    model.opset_import.add(domain="com.microsoft", version=1)
    assert list(reasons(import_model(save(tmp_path, model)))) == [re.split("[(<]", node)[0]]


def test_a_backward_slice_to_an_input_value(tmp_path):
    text = f"""g (float[n] x, int64[1] e) => (float[] y) {NUMBERS} {{
        y = Slice(x, four, e, zero, rest)
    }}"""
    ends = [-(2**63), -6, 1, 2**31 - 2, 2**31 - 1, 2**31, 2**63 - 2, 2**63 - 1]
    imported = checked_onnx(tmp_path, text, *({"x": (7,), "e": np.array([end])} for end in ends))
    assert groups(imported) == [["Slice"]]


def test_a_tflite_slice_of_a_box_that_is_an_input(tmp_path):
    model = Builder()
    x, begin, size = model.input((5, 6)), model.input((2,), "int32"), model.input((2,), "int32")
    model.op("SLICE", [x, begin, size], [model.tensor((-1, -1))])
    boxes = np.int32([[[1, 2], [3, -1]], [[0, 5], [-1, 1]]])
    feeds = [{x: (5, 6), begin: box[0], size: box[1]} for box in boxes]
    assert groups(checked(model.save(tmp_path), *feeds)) == [["SLICE"]]


@pytest.mark.parametrize(("other", "sizes"), [("rest", (4, 2)), ("four", (8, 1))])
def test_a_reshape_to_a_difference_that_comes_to_0_or_minus_1(other, sizes, tmp_path):
    text = f"""g (float[a,b] x, float[n] r) => (float[] y) {NUMBERS} {{
        n = Shape(r)
        d = Sub(n, two)
        s = Concat<axis=0>(d, {other})
        y = Reshape(x, s)
    }}"""
    imported = checked_onnx(tmp_path, text, *({"x": (3, 8), "r": (n,)} for n in sizes))
    assert groups(imported) == [["Reshape"]]


@pytest.mark.parametrize(
    "body",
    [
        "r = Squeeze(x)",
        """s = Size(x)  c = Equal(s, single)
        r = If(c) <then_branch = a () => (float[n,1] u) { u = Relu(x) },
                   else_branch = b () => (float[n] v) { v = ReduceMax<keepdims=0>(x, last) }>""",
    ],
    ids=["squeeze", "if"],
)
def test_a_rank_that_depends_on_the_sizes(body, tmp_path):
    text = f"""g (float[n,1] x) => (float[] y)
    <int64 single = {{1}}, int64[1] last = {{1}}, float[n] r> {{ {body}\n y = Transpose(r) }}"""
    imported = checked_onnx(tmp_path, text, {"x": (1, 1)}, {"x": (3, 1)})
    assert "rank of 'r' is unknown" in reasons(imported)["Transpose"]


def test_a_reshape_of_nothing_copies_an_axis(tmp_path):
    text = f"""g (float[4,n] x) => (float[] y) {NUMBERS} {{
        c = Slice(x, two, eight, one)
        r = Relu(c)
        n = Shape<start=1>(r)
        s = Concat<axis=0>(n, rest)
        y = Reshape(r, s)
    }}"""
    imported = checked_onnx(tmp_path, text, {"x": (4, 2)}, {"x": (4, 5)})
    assert groups(imported) == [["Reshape"], ["Slice"]]
