"""Where ONNX differs from clgen's ops, and how parameters and shapes are found."""

import random

import numpy as np
import pytest
from onnx import helper, numpy_helper

from clgen.importers import import_model

from .checks import check_specs, groups, reasons
from .onnx_tools import import_and_check, parse, save

HUGE = 2**63 - 1


def constants(**lists):
    entries = [f"int64[{len(v)}] {k} = {{{', '.join(map(str, v))}}}" for k, v in lists.items()]
    return f"<{', '.join(entries)}>"


def test_opset_9_has_its_parameters_in_attributes(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,1,6] x) => (float[] y, float[] z) {
            a = Squeeze<axes=[1]>(x)
            b = Pad<pads=[1,2,0,3], value=1.5>(a)
            c = Slice<starts=[1], ends=[1000], axes=[1]>(b)
            d = Unsqueeze<axes=[0,3]>(c)
            y, z = Split<axis=2, split=[3,7]>(d)
        }""",
        opset=9,
    )
    assert groups(imported) == [["Squeeze", "Pad", "Slice", "Unsqueeze", "Split"]]


@pytest.mark.parametrize("extent", ["5", "n"])
def test_slices_clamp_as_in_onnx(extent, tmp_path):
    rng = random.Random(1)
    bounds = [-HUGE - 1, -(2**31), -7, -6, -5, -2, -1, 0, 1, 4, 5, 6, 2**31 - 1, HUGE]
    for _ in range(40):
        step = rng.choice([-7, -2, -1, 1, 1, 2, 3])
        start, end = rng.choice(bounds), rng.choice(bounds)
        imported = import_and_check(
            tmp_path,
            f"""g (float[2,{extent}] x) => (float[] y)
            {constants(s=[start], e=[end], a=[-1], t=[step])} {{
                y = Slice(x, s, e, a, t)
            }}""",
            sizes=[{"n": 5}, {"n": 1}],
        )
        assert groups(imported) == [["Slice"]], reasons(imported)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_negative_pads_crop(mode, tmp_path):
    imported = import_and_check(
        tmp_path,
        f"""g (float[n,4,6] x) => (float[] y) {constants(p=[0, 2, -2, 0, -1, 2])} {{
            y = Pad<mode="{mode}">(x, p)
        }}""",
        opset=19,
        sizes=[{"n": 2}],
    )
    assert groups(imported) == [["Pad"]]


def test_an_infinite_pad_value(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[3] x) => (float[] y) <int64[2] p = {1, 1}, float one = {-1}, float zero = {0}> {
            v = Div(one, zero)
            y = Pad(x, p, v)
        }""",
    )
    assert imported.specs[0].ops[0].value == -np.inf


def test_quantisation_reaches_the_input_and_the_fill_stays_0(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (uint8[2,3] x, uint8[2,3] w) => (float[] y)
        <int64[4] p = {1, 0, 0, 2}, float s = {0.5}, uint8 z = {7}> {
            c = Concat<axis=0>(x, w)
            a = Pad(c, p)
            b = Transpose(a)
            y = DequantizeLinear(b, s, z)
        }""",
    )
    [spec] = imported.specs
    assert [tensor.quantization for tensor in spec.inputs] == [(0.5, 7)] * 2


def test_integers_are_never_requantised_behind_the_models_back(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,3] x) => (float[] y, float[] w)
        <float s = {0.25}, uint8 z = {100}, float r = {0.125}, uint8 v = {90}> {
            t = Transpose(x)
            a = QuantizeLinear(t, s, z)
            b = QuantizeLinear(t, r, v)
            c = Concat<axis=0>(a, b)
            y = DequantizeLinear(c, s, z)
            d = Transpose(c)
            e = Cast<to=3>(d)
            f = Transpose(e)
            w = DequantizeLinear(f, r)
        }""",
    )
    assert imported.summary["total"]["nodes"] == 9


def test_quantisation_without_movement_stays_with_the_computing_nodes(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[4] x) => (float[] y) <float s = {0.25}> {
            a = Relu(x)
            q = QuantizeLinear(a, s)
            d = DequantizeLinear(q, s)
            y = Relu(d)
        }""",
    )
    assert imported.specs == []
    assert reasons(imported)["QuantizeLinear"].startswith("it belongs to the computing node")


def test_gather_with_a_scalar_index(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[n,3,4] x) => (float[] y) <int64 i = {-1}, int32[1] j = {1}> {
            a = Gather(x, i)
            y = Gather<axis=-1>(a, j)
        }""",
        sizes=[{"n": 2}],
    )
    assert groups(imported) == [["Gather", "Gather"]]


SHUFFLE = """g (float[batch,6,h,w] x) => (float[] y)
<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] axis = {0}, int64[1] pair = {2}> {
    r = Relu(x)
    shape = Shape(r)
    n = Gather(shape, zero)
    c = Gather(shape, one)
    half = Div(c, two)
    ns = Unsqueeze(n, axis)
    halves = Unsqueeze(half, axis)
    rest = Shape<start=2>(r)
    grouped = Concat<axis=0>(ns, pair, halves, rest)
    a = Reshape(r, grouped)
    b = Transpose<perm=[0,2,1,3,4]>(a)
    inner = Shape<end=1>(b)
    any = Constant<value_ints=[-1]>()
    back = Concat<axis=0>(inner, any, rest)
    y = Reshape(b, back)
}"""


def test_shape_arithmetic_is_folded_into_formulas(tmp_path):
    sizes = [{"batch": 2, "h": 3, "w": 5}, {"batch": 1, "h": 1, "w": 2}]
    imported = import_and_check(tmp_path, SHUFFLE, sizes=sizes)
    assert groups(imported) == [["Reshape", "Transpose", "Reshape"]]
    [spec] = imported.specs
    assert spec.inputs[0].shape == ("batch", 6, "h", "w")
    assert spec.meta["instances"][0]["outputs"] == ["y"]
    assert len(imported.summary["folded"]) == 6


@pytest.mark.parametrize(
    "options",
    [
        {"dims": {"batch": 2, "h": 3, "w": 5}},
        {"input_shapes": {"": [2, 6, 3, 5]}},
        {"input_shapes": {"x": [2, 6, 3, 5]}, "dims": {"batch": 2}},
    ],
)
def test_dimensions_can_be_fixed(options, tmp_path):
    imported = import_and_check(tmp_path, SHUFFLE, sizes=[{"batch": 2, "h": 3, "w": 5}], **options)
    assert imported.specs[0].inputs[0].shape == (2, 6, 3, 5)


def test_what_transformers_export(tmp_path):
    """A token expanded to the batch, and a table cut to the sequence length."""
    imported = import_and_check(
        tmp_path,
        """g (float[n,seq,2] x) => (float[] y)
        <float[1,1,2] token = {1, 2}, float[1,6,2] table = {1,2,3,4,5,6,7,8,9,10,11,12},
         int64[2] rest = {-1, -1}, int64[3] ones = {1,1,1}, int64 minus = {-1},
         int64[1] zero = {0}, int64[1] one = {1}> {
            batch = Shape<end=1>(x)
            asked = Concat<axis=0>(batch, rest)
            keeps = Equal(asked, minus)
            shape = Where(keeps, ones, asked)
            tokens = Expand(token, shape)
            all = Concat<axis=1>(tokens, x)
            length = Shape<start=1, end=2>(all)
            places = Slice(table, zero, length, one)
            y = Add(all, places)
        }""",
        sizes=[{"n": 3, "seq": 4}, {"n": 1, "seq": 5}],
    )
    assert groups(imported) == [["Expand", "Concat", "Slice", "Add"]]


def test_dynamic_extents_through_slices_splits_and_expands(tmp_path):
    imported = import_and_check(
        tmp_path,
        f"""g (float[n,h] x, float[m,1] w) => (float[] y, float[] z, float[] e)
        {constants(s=[1], stop=[HUGE], axis=[1], step=[2], last=[2])} {{
            a = Slice(x, s, stop, axis, step)
            b = Unsqueeze(a, last)
            c = Flatten<axis=2>(b)
            y, z = Split<num_outputs=2>(c)
            shape = Shape(x)
            e = Expand(w, shape)
        }}""",
        sizes=[{"n": 3, "h": 7, "m": 1}, {"n": 2, "h": 4, "m": 2}, {"n": 1, "h": 9, "m": 4}],
    )
    assert groups(imported) == [["Expand"], ["Slice", "Unsqueeze", "Flatten", "Split"]]


def test_a_derived_input_extent_becomes_a_symbol_of_its_own(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[n,3] x) => (float[] y) {
            a = Concat<axis=0>(x, x)
            b = Relu(a)
            y = Transpose(b)
        }""",
        sizes=[{"n": 2}],
    )
    [use] = imported.specs[1].meta["instances"]
    assert use["symbols"] == {imported.specs[1].inputs[0].shape[0]: {"tensor": "b", "axis": 0}}


@pytest.mark.parametrize(
    ("inputs", "body", "op", "words"),
    [
        ("float[6] x, int64[2] s", "y = Reshape(x, s)", "Reshape", "'s' depends on the input data"),
        ("float[] x", "y = Transpose(x)", "Transpose", "rank of 'x' is unknown"),
        ("string[2] x", "y = Identity(x)", "Identity", "unsupported type string"),
        ("float[n,1] x", "y = Squeeze(x)", "Squeeze", "must be fixed"),
        ("float[2,3] x", "y = Transpose<perm=[0,0]>(x)", "Transpose", "perm"),
        ("float[2,3] x", "y = Concat(x, x)", "Concat", "'axis' is missing"),
        ("float[2,3] x", "y = Transpose<perm=1>(x)", "Transpose", "not valid ONNX"),
        ("float[2] x, int64[1,k] i", "y = GatherND(x, i)", "GatherND", "fixed extent"),
    ],
)
def test_a_node_that_is_not_taken_is_listed(inputs, body, op, words, tmp_path):
    imported = import_model(save(tmp_path, parse(f"g ({inputs}) => (float[] y) {{ {body} }}")))
    assert imported.specs == []
    assert words in reasons(imported)[op]


def test_nested_graphs_are_listed_and_their_reads_count(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,2] x, bool c) => (float[] y) {
            a = Transpose(x)
            b = If(c) <then_branch = t () => (float[2,2] p) { p = Identity(a) },
                       else_branch = e () => (float[2,2] q) { q = Neg(a) }>
            y = Concat<axis=0>(a, b)
        }""",
    )
    assert groups(imported) == [["Concat"], ["Transpose"]]
    assert reasons(imported) == {"Identity": "it is inside the body of 'If#1'"}


def test_random_numbers_are_no_constants(tmp_path):
    text = "g () => (float[] y) { a = RandomNormal<shape=[2,3]>()\n y = Transpose(a) }"
    assert groups(import_and_check(tmp_path, text)) == [["Transpose"]]


def test_unsorted_nodes(tmp_path):
    model = parse("g (float[2,3] x) => (float[] y) { y = Flatten(a)\n a = Transpose(x) }")
    imported = import_model(save(tmp_path, model))
    assert groups(imported) == [["Transpose", "Flatten"]]
    check_specs(tmp_path / "m.onnx", imported.specs)


def test_a_declared_type_and_rank_bridge_a_custom_op(tmp_path):
    model = parse("g (float[n,3] x) => (float[] y) { a = my.Op(x)\n y = Transpose(a) }")
    model.graph.value_info.append(helper.make_tensor_value_info("a", 1, ["n", 5]))
    [spec] = import_model(save(tmp_path, model), {"n": 4}).specs
    assert [type(extent) for extent in spec.inputs[0].shape] == [str, str]


def test_external_weights_are_read_only_for_parameters(tmp_path):
    def saved(folder, threshold):
        model = parse("g (float[2,4] x) => (float[] y) { a = MatMul(x, w)\n y = Reshape(a, s) }")
        model.graph.initializer.append(numpy_helper.from_array(np.ones((4, 64), np.float32), "w"))
        model.graph.initializer.append(numpy_helper.from_array(np.array([8, 16]), "s"))
        (tmp_path / folder).mkdir()
        options = {"save_as_external_data": True, "location": "data", "size_threshold": threshold}
        return save(tmp_path / folder, model, **options)

    weights_outside, all_outside = saved("weights", 512), saved("all", 0)
    assert groups(import_model(all_outside)) == [["Reshape"]]
    (tmp_path / "weights/data").unlink()
    (tmp_path / "all/data").unlink()
    assert groups(import_model(weights_outside)) == [["Reshape"]]
    assert "'s' is unreadable" in reasons(import_model(all_outside))["Reshape"]


@pytest.mark.parametrize("dims", [{}, {"n": 2}], ids=["dynamic", "fixed"])
@pytest.mark.parametrize("opset", [9, 10, 11, 12, 13, 17, 18, 21])
def test_shape_arithmetic_follows_the_models_opset(opset, dims, tmp_path):
    def since(version, new, old):
        return new if opset >= version else old

    imported = import_and_check(
        tmp_path,
        f"""g (float[n,3,4] x) => (float[] y)
            <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[2] cut = {{1,2}}> {{
            s = Shape(x)
            first = {since(10, "Slice(s, zero, one)", "Slice<starts=[0], ends=[1]>(s)")}
            scalar = {since(13, "Squeeze(first, zero)", "Squeeze<axes=[0]>(first)")}
            batch = {since(13, "Unsqueeze(scalar, zero)", "Unsqueeze<axes=[0]>(scalar)")}
            same, rest = {since(13, "Split(s, cut)", "Split<split=[1,2]>(s)")}
            size = {since(18, "ReduceProd(rest, zero)", "ReduceProd<axes=[0]>(rest)")}
            shape = Concat<axis=0>(size, batch)
            y = Reshape(x, shape)
        }}""",
        opset,
        sizes=[{"n": 2}],
        dims=dims,
    )
    assert (groups(imported), reasons(imported)) == ([["Reshape"]], {})


def test_the_shape_of_a_tensor_of_unknown_rank_is_no_kernel(tmp_path):
    model = parse("""g (float[2,3] x) => (float[] y) <int64[1] zero = {0}, int64[1] one = {1}> {
        u = custom.Op(x)
        s = Shape(u)
        first = Slice(s, zero, one)
        second = Gather(s, one)
        shape = Concat<axis=0>(second, first)
        t = Transpose(x)
        y = Reshape(t, shape)
    }""")
    model.opset_import.add(domain="custom", version=1)
    imported = import_model(save(tmp_path, model))
    assert groups(imported) == [["Transpose"]]
    assert list(reasons(imported)) == ["Reshape"]
    assert len(imported.summary["folded"]) == 3
