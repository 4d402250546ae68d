"""Quantising near ties, and run-time fills: the bits are the formula's, whatever the device."""

import re
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import clgen
from clgen import reference
from clgen.emit import generate
from clgen.manifest import Scope, Variant
from clgen.runtime import Executable, memory
from clgen.schedule import TARGETS
from clgen.spec import parse_spec

from .test_conversions import fan_out

COUNT = 4096
EXTREME_SCALES = [2.0**-149, 3e-42, 2.0**-126, 1e-30, 2.0**-60, 2.0**60, 1e30, 3.4e38]


def near_ties(scale, rng):
    """Values whose quotient by the scale is a tie or within a few floats of one, and the edges."""
    steps = np.floor(2.0 ** rng.uniform(-1, rng.choice([7, 15, 40, 66], COUNT))) + 0.5
    with np.errstate(all="ignore"):
        x = (steps * rng.choice([-1, 1], COUNT) * float(np.float32(scale))).astype(np.float32)
    x = (x.view(np.int32) + rng.integers(-2, 3, COUNT, np.int32)).view(np.float32)
    x[:7] = [np.nan, np.inf, -np.inf, 3.4e38, -3.4e38, 0.0, -0.0]
    # A device may flush subnormal data, though not a subnormal scale.
    x[np.abs(x) < 2.0**-126] = 0
    return x


def quantisers(scale, **more):
    points = {"int8": -3, "uint16": 40001, "int32": 7, "uint64": 0}
    return [
        {"op": "quantize", "dtype": dtype, "scale": scale, "zero_point": point, **more}
        for dtype, point in points.items()
    ]


def run(queue, spec, source, manifest, x, values):
    """The results of a source, checked against the reference."""
    expected = reference.evaluate(spec, [x], values)
    got = [np.empty_like(each) for each in expected]
    outputs = [memory.buffer_for(queue, each, filled=False) for each in got]
    Executable(source, manifest, queue).enqueue([memory.upload(queue, x)], outputs, values)
    for buffer, result, wanted in zip(outputs, got, expected, strict=True):
        memory.read(queue, buffer, result)
        np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize("rounding", ["half_even", "half_away"])
def test_quantising_near_ties_at_any_run_time_scale(queue, rounding):
    spec = fan_out("float32", COUNT, quantisers("s", rounding=rounding))
    kernel, rng = clgen.compile(spec, queue), np.random.default_rng(0)
    for scale in [0.0372, 1.0, 2 - 2.0**-23, *EXTREME_SCALES, *2.0 ** rng.uniform(-149, 127, 60)]:
        x = near_ties(scale, rng)
        for got, wanted in zip(
            kernel(x, s=scale), reference.evaluate(spec, [x], {"s": scale}), strict=True
        ):
            np.testing.assert_array_equal(got, wanted, f"at the scale {scale!r}")


@pytest.mark.parametrize("target", ["nvidia", "cpu"])
def test_quantising_does_not_rely_on_the_device_s_division(queue, target):
    in_half = {"op": "quantize", "dtype": "int16", "scale": 0.0372, "precision": "float16"}
    spec = parse_spec(fan_out("float32", COUNT, [*quantisers(0.0372), in_half]))
    artifact = generate(spec, TARGETS[target])
    # Every division by a scale becomes a product with a reciprocal that is too large.
    source, count = re.subn(r"/ (\w*(?:scale|divisor))\b", r"* (1.0000001f / \1)", artifact.source)
    assert count
    run(queue, spec, source, artifact.manifest, near_ties(0.0372, np.random.default_rng(1)), {})


@pytest.mark.parametrize(
    ("dtype", "cases"),
    [
        (
            "float16",
            {65519.999: 65504, 65520.0: np.inf, 1 + 2**-11 + 2**-40: 1 + 2**-10, 2**-25: 0},
        ),
        ("bfloat16", {1 + 2**-8 + 2**-40: 1 + 2**-7, 1 + 2**-8: 1, -(2.0**-133): -(2.0**-133)}),
    ],
)
def test_a_pad_value_is_rounded_once(queue, dtype, cases):
    def padding(value):
        return fan_out(dtype, 3, [{"op": "pad", "paddings": [[1, 0]], "value": value}])

    x = np.zeros(3, ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    kernel, rng = clgen.compile(padding("v"), queue), np.random.default_rng(0)
    for value, expected in cases.items():
        assert float(kernel(x, v=value)[0]) == expected
    value, expected = next(iter(cases.items()))
    assert float(clgen.compile(padding(value), queue)(x)[0]) == expected
    others = rng.choice([-1, 1], 60) * 2.0 ** rng.uniform(-140, 130, 60)
    for value in [np.nan, np.inf, -np.inf, -0.0, 5e-324, 1e308, *others.tolist()]:
        [expected] = reference.evaluate(padding("v"), [x], {"v": value})
        assert kernel(x, v=value).tobytes() == expected.tobytes(), value


@pytest.mark.parametrize(
    ("dtype", "shape", "op", "needs"),
    [
        ("float32", [64, 64], {"op": "transpose"}, (False, False)),
        ("uint8", [301, 203], {"op": "transpose"}, (True, False)),
        ("int64", [64], {"op": "reverse", "axes": [0]}, (False, False)),
        ("float64", [64], {"op": "pad", "paddings": [[1, 0]], "value": "v"}, (False, False)),
        ("int64", [64], {"op": "cast", "dtype": "int8"}, (True, True)),
        ("uint8", [1 << 16, 1 << 16], {"op": "transpose"}, (True, True)),
    ],
)
def test_the_manifest_says_which_builds_need_64_bit_integers(dtype, shape, op, needs):
    spec = parse_spec({"inputs": [{"shape": shape, "dtype": dtype}], "ops": [op]})
    manifest = generate(spec, TARGETS["adreno"]).manifest
    assert (manifest.int64, manifest.fallback.int64) == needs
    assert not manifest.fallback.int32_when


def test_a_fallback_with_symbols_can_do_without_64_bit_integers(queue):
    ops = [{"op": "transpose"}, {"op": "pad", "paddings": [[1, 2], [2, 0]], "mode": "edge"}]
    spec = parse_spec({"inputs": [{"shape": ["h", "w"], "dtype": "int64"}], "ops": ops})
    artifact = generate(spec, TARGETS["mali"])
    manifest, fallback = artifact.manifest, artifact.manifest.fallback
    serves = [
        Scope({"h": n, "w": n}, manifest.definitions).value(fallback.int32_when)
        for n in (40000, 50000)
    ]
    assert fallback.int64 and serves == [1, 0]

    def narrowed(launch):
        args = [
            replace(a, type="int") if getattr(a, "type", "") == "long" else a for a in launch.args
        ]
        return replace(launch, args=args)

    variant = Variant("narrow", 1, list(map(narrowed, fallback.launches)))
    options = f"{fallback.build_options} -DCLGEN_INT32"
    narrow = replace(manifest, build_options=options, variants=[variant])
    run(queue, spec, artifact.source, narrow, np.arange(35).reshape(5, 7) << 40, {"h": 5, "w": 7})


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_single_elements_are_requantised_at_run_time_scales(queue, dtype):
    """Equal scales copy, by a choice whose scalar type C would widen."""
    tensor = {"shape": [5], "dtype": dtype, "scale": "a", "zero_point": 1}
    op = {"op": "quantize", "dtype": dtype, "scale": "b", "zero_point": 1, "precision": "float16"}
    kernel = clgen.compile({"inputs": [tensor], "ops": [op]}, queue)
    x = np.array([1, 3, 5, 7, 9], dtype)
    assert kernel(x, a=0.5, b=0.5).tolist() == [1, 3, 5, 7, 9]
    assert kernel(x, a=0.5, b=1.0).tolist() == [1, 2, 3, 4, 5]
