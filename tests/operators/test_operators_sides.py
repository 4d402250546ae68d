"""The operators that upsample, or take indices or factors, on random views."""

import random
from dataclasses import replace

import numpy as np
import pytest

from clgen.export.library import api
from clgen.export.library.calls import Call, Operand

from .test_operators_random import damaged, draw_place

pytestmark = pytest.mark.device


def draw(rng, kind):
    """An operator, its inputs' types and shapes, and its output's."""
    shape = rng.choices([1, 2, 3, 4, 8], k=rng.randint(1, 6))
    axis, dtype = rng.randrange(len(shape)), rng.choice(["float16", "int64"])
    op, batch = {"op": kind, "axis": axis}, rng.randint(0, axis)
    before, after, x = shape[:axis], shape[axis + 1 :], (dtype, shape)
    if kind == "upsample":
        times = rng.choices([1, 1, 2, 3], k=len(shape))
        return {"op": kind, "multiples": times}, [x], (dtype, np.multiply(shape, times).tolist())
    if kind == "gather":
        counts = rng.choices([1, 2, 5], k=rng.randint(0, 2))
        indices = "int32", shape[:batch] + counts
        return op | {"batch_dims": batch}, [x, indices], (dtype, before + counts + after)
    if kind == "gather_elements":
        taken = [rng.randint(1, extent) for extent in shape]
        return op, [x, ("int32", taken)], (dtype, taken)
    if kind == "update_slice":
        op |= {"batch_dims": batch, "length": 11}
        return op, [x, ("int64", shape[:batch])], (dtype, [*before, 11, *after])
    sides = [("float32", [shape[axis]])] * (1 + (kind == "normalize"))
    return op, [("uint8", shape), *sides], ("float16", shape)


def placed(rng, dtype, shape, is_input):
    while (x := draw_place(rng, Operand.laid_out(dtype, shape), is_input=is_input)).block:
        continue
    return x


def random_call(rng, kind):
    op, inputs, output = draw(rng, kind)
    tensors = [placed(rng, *x, is_input=True) for x in inputs]
    if kind == "dequantize":
        tensors[0] = replace(tensors[0], zero_point=9)
    return Call(op, tensors, [placed(rng, *output, is_input=False)])


@pytest.mark.parametrize("kind", api.MORE_KINDS)
def test_random_calls_equal_the_reference(driver, kind):
    rng, numbers = random.Random(0), np.random.default_rng(0)
    for _ in range(40):
        call = random_call(rng, kind)
        lows = [0 if x.dtype == "uint8" else -6 for x in call.inputs]
        arrays = [
            np.asarray(numbers.uniform(low, 12, x.bytes).astype(x.dtype)[x.places()])
            for low, x in zip(lows, call.inputs, strict=True)
        ]
        reply = driver.check(call, arrays)
        assert reply.status == 0, (call, reply.text)
        reply = driver.send(damaged(rng, call), [b""] * len(call.inputs))
        assert reply.status == 0 or ": " in reply.text
