"""Gathers, scatters, sequences, and scales that vary."""

import numpy as np
import pytest
from ml_dtypes import int4

from clgen.importers import import_model

from .checks import check_answers, check_specs, groups, instances, reasons
from .onnx_tools import parse, save
from .runs import checked, checked_onnx
from .tflite_tools import Builder


def only_use(imported):
    [(spec, use)] = instances(imported)
    return [op.op for op in spec.ops], use["inputs"]


@pytest.mark.parametrize(
    ("constant", "node"),
    [
        ("int64[3] i = {2, 0, -2}", "Gather<axis=2>(x, i)"),
        ("int32[2,2] i = {1, 0, 0, 1}", "Gather(x, i)"),
        ("int64[2,2] i = {1, -1, 0, 1}", "GatherND(x, i)"),
        ("int64[2,2,1] i = {2, 2, 2, 2}", "GatherElements<axis=2>(x, i)"),
    ],
)
def test_constant_indices_are_compiled_in(constant, node, tmp_path):
    text = f"g (uint8[2,2,3] x) => (uint8[] y) <{constant}> {{ a = {node}\n y = Transpose(a) }}"
    ops, inputs = only_use(checked_onnx(tmp_path, text))
    assert ("gather" in ops, inputs) == (True, ["x"])


def test_an_embedding_reads_its_table_and_no_more(tmp_path):
    text = """g (int64[1,t] ids) => (float[] y) <float[4,2] table = {1,2,3,4,5,6,7,8}> {
        y = Gather(table, ids)
    }"""
    imported = checked_onnx(tmp_path, text, {"ids": np.array([[3, 0, -1, 3]])})
    assert only_use(imported) == (["gather"], ["table", "ids"])
    assert imported.summary["total"]["bytes_after"] == 8 + 8 + 8


def test_a_cache_update_on_the_device(tmp_path, queue):
    text = """g (float[8,4] c, int64[2] p, float[4,2] new) => (float[] y) <int64[1] a = {1}> {
        at = Unsqueeze(p, a)
        rows = Transpose(new)
        y = ScatterND(c, at, rows)
    }"""
    path = save(tmp_path, parse(text))
    imported = import_model(path)
    assert groups(imported) == [["Unsqueeze", "Transpose", "ScatterND"]]
    check_specs(path, imported.specs, queue)


def test_a_tflite_cache_update(tmp_path):
    model = Builder()
    cache, new, at = model.input((1, 8, 4)), model.input((1, 2, 4)), model.input((3,), "int32")
    model.op("DYNAMIC_UPDATE_SLICE", [cache, new, at], [model.tensor()])
    feeds = [{cache: (1, 8, 4), new: (1, 2, 4), at: np.int32([0, n, 0])} for n in (-1, 3, 7)]
    assert groups(checked(model.save(tmp_path), *feeds)) == [["DYNAMIC_UPDATE_SLICE"]]


@pytest.mark.parametrize("split", ["(x)", "<keepdims=0>(x)", "(x, two)", "<axis=1>(x, sizes)"])
def test_a_sequence_that_is_read_at_constant_positions(split, tmp_path):
    text = f"""g (float[n,3] x) => (float[] y, float[] b)
    <int64 two = {{2}}, int64[2] sizes = {{1, 2}}, int64 first = {{0}}> {{
        parts = SplitToSequence{split}
        a = SequenceAt(parts, first)
        y = Transpose(a)
        last = Constant<value_int=-1>()
        b = SequenceAt(parts, last)
    }}"""
    imported = checked_onnx(tmp_path, text, {"x": (4, 3)}, {"x": (7, 3)})
    assert groups(imported) == [["SplitToSequence", "SequenceAt", "SequenceAt", "Transpose"]]


def test_a_sequence_that_is_read_otherwise_stays(tmp_path):
    text = """g (float[4,3] x, int64 at) => (float[] y) {
        parts = SplitToSequence(x)
        y = SequenceAt(parts, at)
    }"""
    assert "constant positions" in reasons(checked_onnx(tmp_path, text))["SplitToSequence"]


def test_scales_for_each_row_are_compiled_in(tmp_path):
    text = """g (int8[3,8] x) => (float[] y) <float[3] s = {0.5, 0.1, 2}, int8[3] z = {0, 3, -4}> {
        d = DequantizeLinear<axis=0>(x, s, z)
        y = Transpose(d)
    }"""
    assert only_use(checked_onnx(tmp_path, text)) == (["dequantize", "transpose"], ["x"])


def test_blocks_of_4_bits_with_odd_rows(tmp_path):
    text = """g (int4[3,5] x, float16[3,2] s, int4[3,2] z) => (float16[] y, int4[] q) {
        d = DequantizeLinear<block_size=4>(x, s, z)
        y = Transpose(d)
        q = Transpose(x)
    }"""
    imported = checked_onnx(tmp_path, text, opset=21)
    assert [[x.shape for x in spec.inputs] for spec in imported.specs] == [
        [(8,), (3, 2), (3,)],
        [(8,)],
    ]
    x = np.arange(-7, 8).astype(int4).reshape(3, 5)
    check_answers(imported.specs[1], {"x": x, "q": x.T})


def test_quantising_to_4_bits_saturates_inside_a_spec(tmp_path):
    text = """g (float[4,5] x) => (float[] y) <float s = {0.05}> {
        q = QuantizeLinear<output_dtype=22>(x, s)
        t = Transpose(q)
        y = DequantizeLinear(t, s)
    }"""
    assert len(checked_onnx(tmp_path, text, opset=21).specs) == 1


@pytest.mark.parametrize(
    ("scales", "node"),
    [
        ("float s = {0.1}", "DequantizeLinear(w, s)"),
        ("float[3] s = {0.1, 2, 3}", "DequantizeLinear<axis=0>(w, s)"),
        ("float[3,2] s = {0.1, 2, 3, 4, 5, 6}", "DequantizeLinear<block_size=2>(w, s)"),
    ],
)
def test_a_quantised_table_is_read_as_it_is_stored(scales, node, tmp_path):
    text = f"""g (int64[n] ids) => (float[] y)
    <int8[3,4] w = {{1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4}}, {scales}> {{
        table = {node}
        y = Gather(table, ids)
    }}"""
    imported = checked_onnx(tmp_path, text, {"ids": np.array([2, 0, -2])}, opset=21)
    assert groups(imported) == [["DequantizeLinear", "Gather"]]
    assert imported.summary["total"]["launches_before"] == 1


def test_tflite_tensors_of_4_bits(tmp_path):
    model = Builder()
    x = model.input((3, 5), "int4", ([0.5, 0.1, 2], [0, 0, 0], 0))
    real = model.op("DEQUANTIZE", [x], [model.tensor()])
    turned = model.op("TRANSPOSE", [real, model.constant([1, 0])], [model.tensor()])
    model.op("QUANTIZE", [turned], [model.tensor((), "int4", (0.3, 0))])
    assert groups(checked(model.save(tmp_path))) == [["DEQUANTIZE", "TRANSPOSE", "QUANTIZE"]]
