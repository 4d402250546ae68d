"""CLGEN_LOAD_OPENCL, and the binary cache as a blob."""

import re

import pytest

from clgen.export.folder import write_folder

LOAD = "-DCLGEN_LOAD_OPENCL"
SOURCE, BINARY = "build source tuned\n", "build binary tuned\n"


@pytest.fixture(scope="module")
def folder(tools, tmp_path_factory):
    path = tmp_path_factory.mktemp("loading")
    write_folder([tools.artifact("flip")], path)
    fake = tools.programs / "fake_opencl.c"
    tools.run("gcc", "-shared", "-fPIC", "-Wl,-Bsymbolic", fake, "-o", path / "fake.so")
    names = '-DCLGEN_OPENCL_LIBRARIES="libnone.so", "libphone.so"'
    tools.compile(path / "loaded", LOAD, names, "-iquote", path, tools.programs / "loaded.c")
    return path


def test_a_system_without_opencl_gets_an_error_code(tools, folder):
    output = tools.run(folder / "loaded", "system").stdout
    assert output == "-1001 no OpenCL library could be loaded; tried libnone.so libphone.so\n"


def test_the_first_library_that_has_the_functions_serves(tools, folder, tmp_path):
    (tmp_path / "libphone.so").symlink_to(folder / "fake.so")
    tools.run("gcc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libnone.so")
    output = tools.run(folder / "loaded", "system", LD_LIBRARY_PATH=tmp_path).stdout
    assert output == f"{SOURCE}0 ok\n"


def test_the_callers_table_serves_if_it_is_whole(tools, folder):
    own, short = (tools.run(folder / "loaded", x, OWN=folder / "fake.so") for x in ("own", "short"))
    assert own.stdout == f"{SOURCE}0 ok\n"
    assert short.stdout.startswith("the OpenCL function table lacks clCreateKernel\n-1001")


def test_a_blob_keeps_binaries_and_survives_damage(tools, folder, tmp_path):
    def build(**setting):
        done = tools.run(folder / "loaded", "own", blob, OWN=folder / "fake.so", **setting)
        return done.stdout.removesuffix("0 ok\n")

    blob = tmp_path / "blob"
    blob.touch()
    assert build() == SOURCE
    good = blob.read_bytes()
    assert build() == BINARY and blob.read_bytes() == good
    assert [build(FAKE_DRIVER="2"), build(FAKE_DRIVER="2"), build()] == [SOURCE, BINARY, BINARY]
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, 7, 99, -12, -2)]
    for content in [good[:5], good[:-1], b"\xff" * 99, *flipped]:
        blob.write_bytes(content)
        assert [build(), build()] == [SOURCE, BINARY]


@pytest.mark.device
def test_cmake_builds_the_selftest_with_headers_alone(tools, folder, tmp_path):
    flags = f"-DCMAKE_C_FLAGS=-O0 {' '.join(tools.strict)}", "-DCMAKE_BUILD_TYPE=Debug"
    tools.run("cmake", "-S", folder, "-B", tmp_path, f"{LOAD}=ON", *flags)
    tools.run("cmake", "--build", tmp_path)
    assert "libOpenCL" not in (tmp_path / "CMakeCache.txt").read_text()
    assert not re.search(r"U cl[A-Z]", tools.run("nm", "-u", tmp_path / "clgen_selftest").stdout)
    assert "1 passed, 0 wrong" in tools.run(tmp_path / "clgen_selftest").stdout
