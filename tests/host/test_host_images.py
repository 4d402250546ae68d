"""Images through the C headers and the self-test."""

import re
from dataclasses import replace

import pytest

from clgen.export.folder import write_folder

pytestmark = pytest.mark.device


def kernel(tools, name, shape, dtype, op, source, target):
    tensor = {"shape": shape, "dtype": dtype, "image": source}
    spec = {"name": name, "inputs": [tensor], "ops": [op], "outputs": [{"image": target}]}
    return tools.generate(spec)


def test_only_the_right_image_is_written(tools, tmp_path):
    swap = {"op": "transpose", "perm": [1, 0, 2]}
    write_folder([kernel(tools, "flip", ["h", "w", 4], "uint8", swap, [1, 1], [1, 1])], tmp_path)
    source = tools.programs / "images.c"
    program = tools.compile(tmp_path / "images", "-iquote", tmp_path, source, "-lOpenCL")
    too_tall = r"-40 flip: x0 is too large for the device: its image's height is 1048576, and CL_"
    expected = [
        "-38 flip: y0 must be an image of the type CL_MEM_OBJECT_IMAGE2D, but is NULL",
        "-38 flip: y0 must be an image of the type CL_MEM_OBJECT_IMAGE2D, but is a buffer",
        "-39 flip: y0 must be an image of the format CL_RGBA, CL_UNSIGNED_INT8, but has",
        "-40 flip: y0 needs an image of 2 x 2 texels, but has one of 4 x 1",
        "-8 flip: y0 overlaps x0",
        "0 ok",
        too_tall,
        too_tall,
        "139249999",
    ]
    for line, start in zip(tools.run(program).stdout.splitlines(), expected, strict=True):
        assert line.startswith(start)


def test_the_selftest_checks_images(tools, tmp_path):
    pad = {"op": "pad", "paddings": [[0, 0], [1, 0], [0, 0]], "value": "nan"}
    reverse = {"op": "reverse", "axes": [2]}
    fixed = kernel(tools, "layers", [3, 5, 4], "float32", pad, [1, 0, 1], [2])
    spoilt = kernel(tools, "spoilt", [3, 5, 4], "int8", reverse, [2], [1, 1])
    assert ".wzyx" in spoilt.source
    spoilt = replace(spoilt, source=spoilt.source.replace(".wzyx", ".wzxy"))
    open_ = kernel(tools, "open", ["h", 3, 4], "float16", reverse, [1, 1], None)
    write_folder([fixed, spoilt, open_], tmp_path)
    source = tmp_path / "clgen-selftest.c"
    program = tools.compile(tmp_path / "selftest", "-DCLGEN_LOAD_OPENCL", source, "-ldl")
    output = tools.run(program, check=False).stdout
    verdicts = dict(re.findall(r"^(\w+) +(ok|WRONG|NOT RUN)", output, re.MULTILINE))
    assert verdicts == {"layers": "ok", "open": "ok", "spoilt": "WRONG"}, output
