"""Which operators on images take one launch, and what is refused."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from clgen.export.library.calls import Call, Operand

pytestmark = pytest.mark.device


def image(channels, height=3, dtype="float16"):
    return Operand.laid_out(dtype, (2, height, 5, channels), "NHWC", "mnn-image")


def counting(call):
    return [(np.arange(np.prod(x.shape)) + 1).reshape(x.shape).astype(x.dtype) for x in call.inputs]


PLANES = Operand.laid_out("float32", (2, 3, 3, 5))
ONE_LAUNCH = {
    "store": Call({"op": "transpose", "perm": [0, 2, 3, 1]}, [PLANES], [image(3)]),
    "load": Call({"op": "transpose", "perm": [0, 3, 1, 2]}, [image(3)], [PLANES]),
    "join": Call({"op": "concat", "axis": -1}, [image(6), image(1), image(10)], [image(17)]),
    "frame": Call(
        {"op": "slice", "begin": [0, 1, 0, 3], "size": [-1, 2, -1, 6]}, [image(11)], [image(6, 2)]
    ),
}


@pytest.mark.parametrize("job", ONE_LAUNCH)
def test_it_takes_one_launch(driver, job):
    reply = driver.check(ONE_LAUNCH[job], counting(ONE_LAUNCH[job]))
    assert reply.status == 0, reply.text
    [kernel] = reply.kernels
    assert kernel.startswith(f"clgen_{job}_mnn_image") and "portable" not in kernel


ROWS, FACTORS = Operand.laid_out("int32", (2, 2)), Operand.laid_out("float32", (3,))
WITH_SIDES = [
    Call({"op": "gather", "axis": 1, "batch_dims": 1}, [image(6), ROWS], [image(6, 2)]),
    Call(
        {"op": "update_slice", "axis": 1, "batch_dims": 1, "length": 7},
        [image(6), Operand.laid_out("int32", (2,))],
        [image(6, 7)],
    ),
    Call({"op": "dequantize", "axis": 3}, [image(3, dtype="int8"), FACTORS], [image(3)]),
    Call({"op": "normalize", "axis": 3}, [image(3, dtype="uint8"), FACTORS, FACTORS], [image(3)]),
]


@pytest.mark.parametrize("call", WITH_SIDES, ids=lambda call: call.op["op"])
def test_operators_with_further_inputs_take_images(driver, call):
    reply = driver.check(call, counting(call))
    assert reply.status == 0, reply.text


@pytest.mark.parametrize(
    ("x", "views", "message"),
    [
        (
            image(3, dtype="int64"),
            (),
            "inputs[0]: an image holds float32, float16, int8, uint8, but",
        ),
        (replace(image(3), nhwc=[0, 1, 1, 3]), (), "inputs[0]: nhwc has axis 1 twice"),
        (replace(image(3), offset=4), (), "inputs[0]: an image's offset is 4, but must be 0"),
        (image(3), [{"op": "reverse", "axes": [1]}], "reverse: an image has no views"),
        (image(3, 1 << 18), (), "copy: inputs[0] is too large for the device: its image's height"),
    ],
)
def test_it_is_refused(driver, x, views, message):
    call = Call({"op": "copy"}, [x], [Operand.laid_out(x.dtype, x.shape)], views)
    assert driver.send(call.settings(), [b""]).text.startswith(message)


def test_calls_take_turns_on_a_plans_own_buffers(library):
    program = library.build("images.c", library.folder / "clgen-ops.o", "-lOpenCL")
    subprocess.run([program], check=True, env={"ASAN_OPTIONS": "detect_leaks=0", **os.environ})
