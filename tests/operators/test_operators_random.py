"""Random operator calls from C against the reference, and the same calls damaged.

`scripts/check-operators` runs many more, through CLGEN_TEST_CALLS and CLGEN_TEST_SEED.
"""

import math
import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from clgen import reference
from clgen.export.library import api, kernels
from clgen.export.library.calls import SETTINGS, Call, Operand, Setting
from clgen.export.library.images import IMAGE_DTYPES, IMAGES
from clgen.reference.definition import definition_of
from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES

pytestmark = pytest.mark.device

CALLS = int(os.environ.get("CLGEN_TEST_CALLS", "400"))
SEED = int(os.environ.get("CLGEN_TEST_SEED", "0"))
# A short run keeps to few kernels, since building them takes most of its time.
IS_SHORT = CALLS <= 400
NO_VIEW = -2001
FLOATS, BYTES = ("float32", "float16"), ("int8", "uint8")
VIEWS = ("transpose", "reverse", "slice", "strided_slice", "reshape")


def draw_shape(rng, rank):
    budget = 300_000 if rng.random() < 0.04 and not IS_SHORT else 1500
    shape = [rng.choice([1, 2, 3, 4, 4, 5, 6, 8, 9, 12, 16, 33, 64, 131]) for _ in range(rank)]
    while math.prod(shape) > budget:
        axis = rng.randrange(rank)
        shape[axis] = max(shape[axis] // 2, 1)
    if rank and rng.random() < 0.02:
        shape[rng.randrange(rank)] = 0
    return shape


def draw_place(rng, tensor, *, is_input):
    """The tensor dense, or with any order, gaps, direction and blocks."""
    shape, rank = tensor.shape, len(tensor.shape)
    if rank == 0 or rng.random() < 0.35:
        return replace(tensor, offset=rng.choice([0, 0, 0, 1, 8]))
    axes = "ABCDEFGHIJKL"[:rank]
    layout = "".join(rng.sample(axes, rank)) if rng.random() < 0.4 else axes
    if rng.random() < 0.5:
        layout += f"{rng.choice([4, 4, 4, 4, 2, 3, 8])}{rng.choice([*axes[1:2], axes[-1], *axes])}"
    block_axis = axes.index(layout[-1])
    first_lane = rng.choice([0, 0, 0, 1]) * (len(layout) > rank)
    room = [
        n + rng.choice([0, 0, 0, 1, 4]) + first_lane * (k == block_axis)
        for k, n in enumerate(shape)
    ]
    whole = Operand.laid_out(tensor.dtype, room, axes, layout, gap=rng.choice([0, 0, 1, 4]))
    strides, offset = list(whole.strides), rng.choice([0, 0, 3, 16])
    for axis in set(range(rank)) - ({block_axis} if whole.block else set()):
        if rng.random() < 0.07:
            offset += max(shape[axis] - 1, 0) * strides[axis]
            strides[axis] *= -1
        elif is_input and rng.random() < 0.03:
            strides[axis] = 0
    return replace(
        whole,
        shape=shape,
        strides=strides,
        offset=offset,
        scale=tensor.scale,
        zero_point=tensor.zero_point,
        first_lane=first_lane,
        shares_blocks=int(rng.random() < 0.15),
    )


def draw_numbers(rng, tensor, dtype, is_quantised):
    scale = rng.choice([0.5, 0.25, 0.0372, 0.1, 1.5]) * is_quantised
    zero_point = rng.randint(*DTYPES[dtype].limits) if is_quantised else 0
    return replace(tensor, dtype=dtype, scale=scale, zero_point=zero_point)


def draw_op(rng, kind, shape, dtype):
    if kind == "copy":
        return {"op": kind}
    if kind == "concat":
        return {"op": kind, "axis": rng.randrange(-len(shape), len(shape))} if shape else None
    op = definition_of(kind).draw(rng, TensorType(tuple(shape), dtype))
    if op == {} and kind == "transpose":
        op["perm"] = list(reversed(range(len(shape))))
    return None if op is None or len(op.get("shape", ())) > 12 else {"op": kind, **op}


def draw_call(rng):
    """None if the operator does not apply to the tensor that was drawn."""
    kind = rng.choice([*api.KINDS, "concat", "pad", "transpose"])
    converts = rng.random() < (0.03 if IS_SHORT else 0.2)
    dtype = rng.choice(FLOATS + BYTES if converts or rng.random() < 0.6 else kernels.DTYPES)
    rank = rng.randint(3, 5) if "_to_" in kind else rng.choice([0, 1, 2, 3, 4, 4, 4, 5, 6, 8, 12])
    x = Operand.laid_out(dtype, draw_shape(rng, rank))
    x = draw_numbers(rng, x, dtype, dtype in BYTES and rng.random() < 0.7)
    views, shape = [], x.shape
    while rng.random() < 0.25 and (view := draw_op(rng, rng.choice(VIEWS), shape, dtype)):
        views.append(view)
        shape = Call.dense({"op": "copy"}, [x], views).outputs[0].shape
    targets = FLOATS + BYTES if x.scale or dtype in FLOATS else FLOATS
    target = rng.choice(targets) if converts else dtype
    if (op := draw_op(rng, kind, shape, target)) is None:
        return None
    inputs = [x]
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6]) * (kind == "concat")):
        part = list(shape)
        part[op["axis"]] = rng.choice([0, 1, 2, 3, 4, 4, 8, 13])
        other = Operand.laid_out(dtype, part)
        inputs.append(replace(other, scale=x.scale, zero_point=x.zero_point))
        if converts and x.scale:
            inputs[-1] = draw_numbers(rng, other, dtype, True)
    outputs = Call.dense({**op, "value": None} if kind == "pad" else op, inputs, views).outputs
    if math.prod(outputs[0].shape) > 1 << 20:
        return None
    is_quantised = target in BYTES and (bool(x.scale) or rng.random() < 0.7)
    if converts:
        outputs = [draw_numbers(rng, y, target, is_quantised) for y in outputs]
    return Call(
        op,
        [draw_place(rng, each, is_input=True) for each in inputs],
        [draw_place(rng, y, is_input=False) for y in outputs],
        views,
        rng.choice(kernels.ROUNDINGS[: 4 + (target == dtype) if x.scale else 2]),
    )


def draw_data(call, seed):
    """Any bits for what is moved, and finite floats, many on ties, for what is converted."""
    rng, arrays = np.random.default_rng(seed), []
    for x in call.inputs:
        dtype, count = reference.numpy_dtype(x.dtype), x.bytes // DTYPES[x.dtype].size
        buffer = rng.integers(0, 256 if x.dtype != "bool" else 2, x.bytes, np.uint8).view(dtype)
        if x.dtype in FLOATS and x.dtype != call.outputs[0].dtype:
            buffer = (rng.integers(-2400, 2400, count) / rng.choice([8, 9.7], count)).astype(dtype)
        arrays.append(np.asarray(buffer[x.places()]))
    return arrays


def calls(count, seed):
    rng = random.Random(seed)
    while count:
        call = draw_call(rng)
        if call and all(tensor.bytes < 8 << 20 for tensor in (*call.inputs, *call.outputs)):
            count -= 1
            yield call


def test_spare_lanes_are_filled_after_a_copy_in_wider_words(driver):
    x, y = Operand.laid_out("float32", (6, 2)), Operand.laid_out("float32", (6, 2), "WC", "WC4c")
    call = Call({"op": "pad", "paddings": [[0, 0], [0, 0]], "value": 9.5}, [x], [y])
    assert driver.check(call, draw_data(call, 0)).status == 0


def test_random_calls_equal_the_reference(driver):
    ran, used = Counter(), Counter()
    for number, call in enumerate(calls(2 * CALLS, SEED)):
        reply = driver.check(call, draw_data(call, number))
        if reply.status == NO_VIEW:
            assert "reshape" in reply.text or call.inputs[0].block, (call, reply.text)
            continue
        assert reply.status == 0, (call, reply.text)
        ran[call.op["op"]] += 1
        used.update(set(reply.kernels))
        if ran.total() == CALLS:
            break
    print(f"{ran.total()} calls on {len(used)} functions")
    assert ran.total() == CALLS and ran.keys() == api.KINDS.keys()


def on_images(rng, call):
    """The call with some tensors in images, mostly of one storage. None if none can be."""
    storages = IMAGES[SEED % len(IMAGES) :][:1] if IS_SHORT else IMAGES
    usual = rng.choice(storages), rng.choice(["NHWC", "NHWC", "NCHW"])

    def stored(x):
        if len(x.shape) != 4 or x.dtype not in IMAGE_DTYPES or rng.random() < 0.15:
            return x
        storage, axes = usual if rng.random() < 0.85 else (rng.choice(storages), "NHWC")
        image = Operand.laid_out(x.dtype, x.shape, axes, storage)
        return replace(image, scale=x.scale, zero_point=x.zero_point)

    inputs = call.inputs if call.views else list(map(stored, call.inputs))
    call = replace(call, inputs=inputs, outputs=list(map(stored, call.outputs)))
    return call if any(x.storage for x in [*call.inputs, *call.outputs]) else None


def test_random_calls_on_images_equal_the_reference(driver):
    rng, ran = random.Random(SEED), 0
    for number, plain in enumerate(calls(4 * CALLS, SEED)):
        if not (call := on_images(rng, plain)):
            continue
        arrays = [np.nan_to_num(x) for x in draw_data(call, number)]  # An image may change a NaN.
        reply = driver.check(call, arrays)
        is_too_large = "too large for the device" in reply.text
        assert reply.status in (0, NO_VIEW) or is_too_large, (call, reply.text)
        if (ran := ran + (reply.status == 0)) == CALLS // 8:
            break
    assert ran == CALLS // 8


def damaged(rng, call):
    """The call's settings, with a few changed, dropped or added."""
    settings = call.settings()
    extremes = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 7, 9, 65, 2**20, 2**31, 2**40, 2**63 - 1]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(1, len(settings))
        name, place, value = settings[at]
        if rng.random() < 0.3 or name in ("input", "output", "view"):
            name = rng.choice(SETTINGS[4:])
            members = api.OPERAND_MEMBERS if name.startswith("tensor") else api.OPERATOR_MEMBERS
            place = rng.randrange(max(12 * members.get(name.partition("_")[2], 0), 1))
            place %= 4 if name == "tensor_nhwc" else 24
            settings.insert(at, Setting(name, place, rng.choice(extremes)))
        else:
            near = np.clip([value % 2**40 + 1, value % 2**40 - 1, -(value % 2**40)], -(2**62), None)
            settings[at] = Setting(name, place, rng.choice([*near.tolist(), *extremes]))
    return settings


def outputs_in(settings):
    """The outputs that settings describe, if the library has found them valid."""
    found = []
    for name, place, value in settings:
        if name in ("input", "output"):
            members = {"shape": [0] * 12, "strides": [0] * 12, "rank": 0}
            found += [members] * (name == "output")
        elif name in ("tensor_shape", "tensor_strides"):
            members[name[7:]][place] = value
        elif name.startswith("tensor_"):
            is_wide = name in ("tensor_offset", "tensor_block_stride")
            members[name[7:]] = value if is_wide else (value + 2**31) % 2**32 - 2**31
    for members in found:
        rank, dtype = members.pop("rank"), kernels.DTYPES[members.pop("dtype") - 1]
        members.pop("storage", None)
        yield Operand(dtype, members.pop("shape")[:rank], members.pop("strides")[:rank], **members)


def test_damaged_calls_are_refused_or_stay_inside_their_outputs(driver):
    rng, outcomes = random.Random(SEED), Counter()
    for call in calls(CALLS, SEED):
        for _ in range(3):
            settings = damaged(rng, call)
            reply = driver.send(settings, [b""] * len(call.inputs))
            outcomes[reply.status == 0] += 1
            assert reply.status == 0 or ": " in reply.text
            for y, buffer in (
                zip(outputs_in(settings), reply.buffers, strict=False) if reply.buffers else ()
            ):
                rest = buffer.copy()
                if y.bytes:
                    inside = y.places(with_spare_lanes=not y.shares_blocks)
                    rest[256:-256].reshape(-1, DTYPES[y.dtype].size)[inside] = 0xA5
                assert (rest == 0xA5).all(), settings
    assert min(outcomes[True], outcomes[False]) > CALLS // 4
