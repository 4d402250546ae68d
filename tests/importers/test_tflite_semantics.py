"""Each TFLite operator against LiteRT."""

import random

import numpy as np
import pytest

from clgen.importers import import_model

from .checks import check_specs, device_sample, groups, in_numpy, reasons
from .tflite_tools import Builder

X = object()
PADS = [[0, 0], [1, 2], [2, 0], [0, 1]]
# The operator, its inputs (X is data of shape [4, 4, 6, 4]), its number of outputs, its options.
CASES = [
    ("TRANSPOSE", [X, [0, -1, 1, 2]], 1, None, {}),
    ("RESHAPE", [X, [2, -1, 3]], 1, None, {}),
    ("RESHAPE", [X], 1, "Reshape", {"newShape": [-1, 8]}),
    ("EXPAND_DIMS", [X, -2], 1, None, {}),
    ("CONCATENATION", [X, X, X], 1, "Concatenation", {"axis": -2}),
    ("PACK", [X, X], 1, "Pack", {"axis": -1, "valuesCount": 2}),
    ("UNPACK", [X], 6, "Unpack", {"axis": -2, "num": 6}),
    ("SPLIT", [-2, X], 3, "Split", {"numSplits": 3}),
    ("SPLIT_V", [X, [1, -1, 2], 2], 3, "SplitV", {"numSplits": 3}),
    ("SLICE", [X, [1, 0, 2, 1], [2, -1, 3, -1]], 1, None, {}),
    ("PAD", [X, PADS], 1, None, {}),
    ("MIRROR_PAD", [X, PADS], 1, "MirrorPad", {"mode": 0}),
    ("MIRROR_PAD", [X, PADS], 1, "MirrorPad", {"mode": 1}),
    ("TILE", [X, [1, 2, 1, 3]], 1, None, {}),
    ("REVERSE_V2", [X, [1, 2]], 1, None, {}),
    ("GATHER", [X, 3], 1, "Gather", {"axis": -2}),
    ("SPACE_TO_DEPTH", [X], 1, "SpaceToDepth", {"blockSize": 2}),
    ("DEPTH_TO_SPACE", [X], 1, "DepthToSpace", {"blockSize": 2}),
    ("SPACE_TO_BATCH_ND", [X, [3, 2], [[1, 1], [0, 2]]], 1, None, {}),
    ("BATCH_TO_SPACE_ND", [X, [2, 2], [[1, 0], [2, 1]]], 1, None, {}),
]


def check(builder, folder, dynamic=1, queue=None, **options):
    path = builder.save(folder)
    imported = import_model(path, **options)
    assert imported.specs, reasons(imported)
    check_specs(path, imported.specs, queue, feeds=[builder.random_inputs(dynamic)])
    return imported


def one_operator(case, dtype="float32", quant=None, shape=(4, 4, 6, 4)):
    kind, inputs, count, table, fields = case
    model = Builder()
    indices = [model.input(shape, dtype, quant) if x is X else model.constant(x) for x in inputs]
    outputs = [model.tensor((), dtype, quant) for _ in range(count)]
    model.op(kind, indices, outputs, table, **fields)
    return model


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_operator(case, tmp_path):
    check(one_operator(case), tmp_path)
    check(one_operator(case, shape=(-1, -1, 6, 4)), tmp_path, dynamic=4)
    [spec] = check(one_operator(case, "uint8", (0.5, 9)), tmp_path).specs
    assert spec.inputs[0].quantization == (0.5, 9)


@pytest.mark.parametrize("case", device_sample(CASES, 2), ids=lambda case: case[0])
def test_operator_on_the_device(case, tmp_path, queue):
    check(one_operator(case, "int8", (0.5, -9)), tmp_path, queue=queue)


@pytest.mark.parametrize(
    "case",
    [
        ("SQUEEZE", [X], 1, "Squeeze", {}),
        ("SQUEEZE", [X], 1, "Squeeze", {"squeezeDims": [-1]}),
        ("BROADCAST_TO", [X, [2, 4, 3, 5]], 1, None, {}),
    ],
)
def test_operator_on_axes_of_extent_1(case, tmp_path):
    check(one_operator(case, shape=(1, 3, 1)), tmp_path)


def test_pad_with_a_value(tmp_path):
    model = Builder()
    inputs = [model.input((2, 3)), model.constant(PADS[1:3]), model.constant(-2.5, "float32")]
    model.op("PADV2", inputs, [model.tensor()])
    assert check(model, tmp_path).specs[0].ops[0].value == -2.5


def strided_slice(shape, entries, **masks):
    begin, end, strides = map(list, zip(*entries, strict=True))
    return one_operator(("STRIDED_SLICE", [X, begin, end, strides], 1, "StridedSlice", masks),
                        shape=shape)  # fmt: skip


def test_strided_slice_with_every_mask(tmp_path):
    rng = random.Random(0)
    for trial in range(100):
        roles = rng.choices(["range", "range", "shrinkAxis"], k=rng.randint(1, 3))
        for role in rng.sample(["ellipsis", "newAxis"], rng.randint(0, 2)):
            roles.insert(rng.randint(0, len(roles)), role)
        masks = dict.fromkeys(["begin", "end", "ellipsis", "newAxis", "shrinkAxis"], 0)
        entries, index = [], []
        for bit, role in enumerate(roles):
            if role == "range":
                begin, end = rng.randint(-6, 6), rng.randint(-6, 6)
                entries.append((begin, end, rng.choice([-2, -1, 1, 1, 2])))
                no_begin, no_end = rng.random() < 0.4, rng.random() < 0.5
                masks["begin"] |= no_begin << bit
                masks["end"] |= no_end << bit
                index.append(
                    slice(None if no_begin else begin, None if no_end else end, entries[-1][2])
                )
            else:
                begin = rng.randint(-3, 2)
                entries.append((begin, begin + 1, 1))
                masks[role] |= 1 << bit
                index.append({"shrinkAxis": begin, "ellipsis": ..., "newAxis": None}[role])
        options = {f"{name}Mask": mask for name, mask in masks.items()}
        model = strided_slice((3, 4 if trial % 2 else -1, 5), entries, **options)
        if "ellipsis" in roles[:-1] and len(roles) - ("newAxis" in roles) == 4:
            assert "covers no axis" in reasons(import_model(model.save(tmp_path)))["STRIDED_SLICE"]
            continue
        [spec] = check(model, tmp_path, dynamic=4).specs
        x = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
        symbols = dict.fromkeys(spec.meta["instances"][0].get("symbols", ()), 4)
        np.testing.assert_array_equal(in_numpy(spec)([x], symbols)[0], x[tuple(index)], strict=True)


@pytest.mark.parametrize("entry", [(1, 3, 1), (-3, 2, 1), (4, -3, -1), (1, 5, 2)])
def test_strided_slice_whose_end_is_an_offset(entry, tmp_path):
    check(strided_slice((6,), [entry], offset=True), tmp_path)


def test_concat_requantises_and_so_cannot_be_a_view(tmp_path):
    model = Builder()
    parts = [model.input((2, 8), "uint8", quant) for quant in [(0.5, 10), (0.25, 40)]]
    model.op("CONCATENATION", parts, [model.tensor((), "uint8", (0.4, 30))], "Concatenation")
    assert check(model, tmp_path).summary["views"] == []


def test_conversions_beside_movement(tmp_path):
    model = Builder()
    x = model.op("DEQUANTIZE", [model.input((3, 8), "float16")], [model.tensor()])
    x = model.op("QUANTIZE", [x], [model.tensor((), "int8", (0.05, -3))])
    x = model.op("TRANSPOSE", [x, model.constant([1, 0])], [model.tensor((), "int8", (0.05, -3))])
    x = model.op("QUANTIZE", [x], [model.tensor((), "uint8", (0.05, 125))])
    x = model.op("DEQUANTIZE", [x], [model.tensor()])
    model.op("CAST", [x], [model.tensor((), "int32")])
    assert check(model, tmp_path).summary["total"]["nodes"] == 6


def test_a_fused_activation_is_not_movement(tmp_path):
    case = ("CONCATENATION", [X, X], 1, "Concatenation", {"fusedActivationFunction": 1})
    imported = import_model(one_operator(case).save(tmp_path))
    assert reasons(imported) == {"CONCATENATION": "it has a fused activation function"}


@pytest.mark.parametrize("options", [{}, {"input_shapes": {"": [9, 9, 9, 2]}}])
def test_dynamic_extents_pass_through_computing_operators(options, tmp_path):
    model = Builder()
    image = model.input((-1, -1, -1, 2))
    weights = model.constant(np.ones((4, 3, 3, 2)), "float32")
    bias = model.constant(np.zeros(4), "float32")
    strides = {"strideH": 2, "strideW": 1}
    x = model.op(
        "CONV_2D", [image, weights, bias], [model.tensor((-1, -1, -1, 4))], "Conv2D",
        padding=1, dilationWFactor=2, **strides,
    )  # fmt: skip
    x = model.op(
        "MAX_POOL_2D", [x], [model.tensor((-1, -1, -1, 4))], "Pool2D",
        filterHeight=2, filterWidth=2, **strides,
    )  # fmt: skip
    shape = model.op("SHAPE", [x], [model.tensor((4,), "int32")], "Shape", outType=2)
    count = model.op(
        "REDUCE_PROD", [shape, model.constant([0])], [model.tensor((1,), "int32")], "Reducer",
        keepDims=True,
    )  # fmt: skip
    x = model.op("TRANSPOSE", [x, model.constant([0, 3, 1, 2])], [model.tensor()])
    model.op("RESHAPE", [x, count], [model.tensor()])
    imported = check(model, tmp_path, dynamic=9, **options)
    assert groups(imported) == [["TRANSPOSE", "RESHAPE"]]
    assert imported.summary["dynamic"] == (not options)
