"""The operator library as its users meet it: the folder, its interfaces and its costs."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clgen.export.library.calls import Call, Operand

ROOT = Path(__file__).parents[2]
FAKE = ROOT / "tests/host/programs/fake_opencl.c"
NO_VIEW = -2001


def run(*command, **environment):
    setting = {"ASAN_OPTIONS": "detect_leaks=0", **os.environ, **environment}
    done = subprocess.run(command, env=setting, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


def dense(*shape, dtype="float32", **more):
    return replace(Operand.laid_out(dtype, shape), **more)


def counting(call):
    return [np.arange(x.places().size).astype(x.dtype).reshape(x.shape) for x in call.inputs]


@pytest.mark.device
def test_the_c_interface(library):
    run(library.build("api.c", library.folder / "clgen-ops.o", "-lOpenCL"))


@pytest.fixture(scope="module")
def on_fake(library):
    fake = library.folder / "fake.o"
    run("gcc", "-fsanitize=address", "-c", FAKE, "-o", fake)
    units = library.folder / "clgen-ops.o", fake
    program = library.build("recorded.cpp", *units, "-fno-exceptions", cpp=True)

    def lines(**setting):
        output = run(program, ASAN_OPTIONS="detect_leaks=1", **setting).splitlines()
        return [re.sub(r"^(launch \w+) \d+ \d+", r"\1", x) for x in output if x[:4] != "arg "]

    return lines


def test_only_needed_kernels_are_built_and_events_stay_in_order(on_fake):
    assert on_fake() == [
        "build source tuned",
        "configured twice",
        "launch clgen_join_uint32_scalar after [user] gives e1",
        "launch clgen_join_uint32_scalar after [e1] gives e2",
        "reason none",
        "build binary tuned",
        "build source portable",
        "launch clgen_copy4_uint8_portable after [user] gives e3",
    ]


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"FAKE_GROUP": "16"}, "CL_DEVICE_MAX_WORK_GROUP_SIZE is 16"),
        ({"FAKE_REFUSE": "tuned"}, "clBuildProgram failed"),
        ({"FAKE_LAUNCH_GROUP": "4"}, "clEnqueueNDRangeKernel failed"),
        ({"FAKE_PROFILE": "EMBEDDED_PROFILE"}, "cles_khr_int64"),
    ],
)
def test_a_device_that_cannot_run_a_kernel_gets_the_portable_one(on_fake, setting, reason):
    lines = on_fake(**setting)
    assert "launch clgen_join_uint32_portable after [user] gives e1" in lines
    assert any(line.startswith("reason") and reason in line for line in lines)
    assert ("build source portable 32" in lines) == ("FAKE_PROFILE" in setting)


@pytest.mark.device
@pytest.mark.parametrize(
    ("op", "x", "y", "message"),
    [
        ({"op": "transpose", "perm": [0, 0]}, dense(2, 3), dense(3, 2), "perm has axis 0 twice"),
        ({"op": "transpose", "perm": [0, 2]}, dense(2, 3), dense(3, 2), r"perm\[1\] is 2, but"),
        (
            {"op": "transpose", "perm": [1, 0]},
            dense(2, 3),
            dense(2, 3),
            r"outputs\[0\]: shape\[0\]",
        ),
        ({"op": "concat", "axis": 5}, dense(2), dense(2), "concat: axis is 5, but .* -1 to 0"),
        ({"op": "split", "axis": 0, "sizes": [1]}, dense(2), dense(1), "sizes add up to 1"),
        ({"op": "pad", "paddings": [[0, -1]]}, dense(2), dense(1), r"paddings\[0\]\[1\] is -1"),
        ({"op": "space_to_depth", "block_size": 2}, dense(1, 3, 1), dense(1, 1, 2), "block_size"),
        ({"op": "copy"}, dense(2, strides=[-1]), dense(2), r"inputs\[0\]: strides reach before"),
        ({"op": "copy"}, dense(2, 2), dense(2, 2, strides=[1, 1]), "overlap itself"),
        ({"op": "copy"}, dense(2, scale=0.5), dense(2), "scale and zero_point must be 0"),
        ({"op": "copy"}, dense(2), dense(2, dtype="int8", zero_point=128), "zero_point is 128"),
        ({"op": "copy"}, dense(2), dense(2, dtype="int32"), r"\(float32\) cannot be converted"),
    ],
)
def test_a_bad_argument_is_named(driver, op, x, y, message):
    reply = driver.send(Call(op, [x], [y]).settings(), [b""])
    assert reply.status < 0 and re.search(message, reply.text) and not reply.buffers


@pytest.mark.device
def test_views_and_parts_cost_no_launch(driver):
    views = [
        {"op": "reshape", "shape": [2, 5, 7, 2, 3]},
        {"op": "transpose", "perm": [0, 4, 3, 1, 2]},
        {"op": "reverse", "axes": [1]},
        {"op": "strided_slice", "begin": [1], "end": [0], "shrink_axis_mask": 1},
        {"op": "reshape", "shape": [3, 2, 35]},
    ]
    pad = {"op": "pad", "paddings": [[0, 1], [1, 0], [2, 2]]}
    parts = [dense(2, 5, n) for n in (3, 1, 4, 5)]
    for call in (
        Call.dense(pad, [dense(2, 35, 6)], views),
        Call.dense({"op": "concat", "axis": 2}, parts),
    ):
        assert len(driver.check(call, counting(call)).kernels) == 1


@pytest.mark.device
@pytest.mark.parametrize(
    ("op", "shape"),
    [
        ({"op": "space_to_batch", "block": [2, 3], "paddings": [[0, 2], [0, 0]]}, (2, 6, 12, 4)),
        ({"op": "pad", "paddings": [[1, 1], [1, 0], [0, 1], [2, 2]], "value": 5}, (2, 3, 3, 4)),
    ],
)
def test_fill_that_is_cut_from_widened_elements_lands_in_its_place(driver, op, shape):
    call = Call.dense(op, [dense(*shape)])
    assert driver.check(call, counting(call)).status == 0


@pytest.mark.device
def test_a_reshape_is_a_view_just_where_numpy_needs_no_copy(driver):
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(150):
        whole = np.zeros(rng.integers(1, 5, 4), np.float32)
        x = whole.transpose(rng.permutation(4) if rng.random() < 0.5 else range(4))
        x = x[tuple(slice(rng.choice([None, None, 2])) for _ in range(4))]
        factors = [f for n in x.shape for f in ((2, 2) if n == 4 else (n,))]
        cuts = np.sort(rng.integers(0, len(factors) + 1, 2))
        shape = [int(np.prod(part)) for part in np.split(factors, cuts)]
        tensor = Operand("float32", x.shape, [stride // 4 for stride in x.strides])
        call = Call.dense({"op": "copy"}, [tensor], [{"op": "reshape", "shape": shape}])
        is_view = np.shares_memory(x, x.reshape(shape))
        assert driver.check(call, counting(call)).status == (0 if is_view else NO_VIEW)
        outcomes.add(is_view)
    assert outcomes == {True, False}


@pytest.mark.device
def test_the_selftest_covers_it_with_opencl_loaded_at_run_time(library, tmp_path):
    flags = "-DCMAKE_BUILD_TYPE=Debug", f"-DCMAKE_C_FLAGS={' '.join(library.flags)}"
    run("cmake", "-S", library.folder, "-B", tmp_path, "-DCLGEN_LOAD_OPENCL=ON", *flags)
    run("cmake", "--build", tmp_path, "--target", "clgen_selftest", "clgen_ops")
    assert not re.search(r"U cl[A-Z]", run("nm", "-u", tmp_path / "libclgen_ops.a"))
    assert "1 passed, 0 wrong, 0 not run\n" in run(tmp_path / "clgen_selftest", "ops-others")


def test_it_is_small_and_calls_only_what_acl_has(library, tmp_path):
    unit = tmp_path / "unit.o"
    run(
        "g++",
        "-xc++",
        "-std=c++17",
        *library.flags,
        "-Os",
        "-c",
        library.folder / "clgen-ops.c",
        "-o",
        unit,
    )
    assert unit.stat().st_size < 250_000
    called = set(re.findall(r"U (cl[A-Z]\w+)", run("nm", "-u", unit)))
    lacking = {"clGetEventInfo", "clEnqueueBarrierWithWaitList", "clEnqueueMarkerWithWaitList"}
    assert "clEnqueueNDRangeKernel" in called and not called & lacking


@pytest.mark.device
def test_the_examples_of_the_manual_and_the_readme(library, tmp_path):
    def block(page, language):
        return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]

    include, statements = block("README.md", "c").split("\n", 1)
    (tmp_path / "planes.c").write_text(block("docs/operators.md", "c"))
    (tmp_path / "readme.c").write_text(f"""
        {include}
        #include "device.h"
        int main(void) {{
            open_device();
            cl_mem nhwc = counting(224 * 224 * 3, 0), nchw = counting(224 * 224 * 3, 0);
            {statements}
            return word_at(nchw, 224 * 224 + 1) != 4;
        }}
    """)
    units = library.folder / "clgen-ops.o", "-lOpenCL"
    run(library.build(tmp_path / "readme.c", *units))
    assert run(library.build(tmp_path / "planes.c", *units)) == block("docs/operators.md", "text")


def test_the_acl_classes_take_the_calls_that_acls_own_do(library):
    """`scripts/compare-acl` runs this program, which makes each call on both."""
    headers = ROOT / "build" / "acl"
    if not headers.is_dir():
        pytest.skip("run scripts/acl-headers to get the Arm Compute Library's headers")
    search = "-isystem", headers, "-iquote", library.folder
    run("g++", "-std=c++17", "-fsyntax-only", *search, ROOT / "scripts/acl/compare.cpp")
