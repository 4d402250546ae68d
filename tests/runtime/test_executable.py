"""Resolving and launching a manifest. This one is fixed, so no generator takes part."""

import copy
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from clgen.manifest import Manifest, Scalar, resolve
from clgen.runtime import DeviceError, Executable, cache, memory, pocl, program
from clgen.runtime.opencl import cl
from clgen.spec.errors import SpecError

# y = x + mark + step, where the mark tells which build ran. The #warning fills the build log.
SOURCE = """
#warning noise
#ifdef CLGEN_PORTABLE
#define MARK 1000
#else
#define MARK 0
#endif
kernel void add(global const int *x, global int *y, uint n, int step) {
    if (get_global_id(0) < n) y[get_global_id(0)] = x[get_global_id(0)] + MARK + step;
}
"""


def launch(step, local_size, source="x", target="y"):
    return {
        "kernel": "add",
        "global_size": ["n"],
        "local_size": local_size,
        "local_bytes": 0,
        "args": [
            {"buffer": source},
            {"buffer": target},
            {"type": "uint", "value": "n"},
            {"type": "int", "value": step},
        ],
    }


def tensor(name):
    view = {"shape": ["n"], "strides": [1], "offset": 0, "bytes": "size"}
    return {"name": name, "dtype": "int32", **view}


STORED = {
    "format": 1,
    "name": "add",
    "build_options": "-cl-std=CL1.2",
    "symbols": ["n"],
    "definitions": [{"name": "size", "value": ["*", 4, "n"]}],
    "requires": [{"condition": ["<", "n", 100], "message": "n must be below 100"}],
    "inputs": [tensor("x")],
    "outputs": [tensor("y")],
    "scratch": [{"name": "t0", "bytes": "size"}],
    "variants": [
        {"name": "fours", "when": ["==", ["%", "n", 4], 0], "launches": [launch("n", [4])]},
        {
            "name": "any",
            "when": 1,
            "launches": [launch(10, None, "x", "t0"), launch(20, None, "t0", "y")],
        },
    ],
    "fallback": {"build_options": "-cl-std=CL1.2 -DCLGEN_PORTABLE", "launches": [launch(0, None)]},
    "spec": {},
}
MANIFEST = Manifest.from_dict(STORED)


def with_fast_launch(**changes):
    manifest = copy.deepcopy(STORED)
    manifest["variants"][0]["launches"][0].update(changes)
    return Manifest.from_dict(manifest)


def added(executable, n, variant=None):
    queue = executable.queue
    x, y = memory.upload(queue, np.arange(n, dtype=np.int32)), memory.allocate(queue, 4 * n)
    executable.enqueue([x], [y], {"n": n}, variant)
    (difference,) = set(memory.download(queue, y, 4 * n).view(np.int32) - np.arange(n))
    return difference


def test_resolve_takes_the_first_variant_that_holds():
    assert [resolve(MANIFEST, {"n": n}).variant for n in (8, 9)] == [0, 1]
    assert resolve(MANIFEST, {"n": np.int64(8)}).outputs[0].bytes == 32
    assert resolve(MANIFEST, {"n": 0}).launches == []


def test_arguments_wrap_to_their_type():
    arguments = [{"type": "uint", "value": -1}, {"type": "int", "value": 2**31}]
    (only,) = resolve(with_fast_launch(args=arguments), {"n": 4}).launches
    assert only.args == (Scalar("uint", 2**32 - 1), Scalar("int", -(2**31)))


@pytest.mark.parametrize(
    ("values", "variant", "message"),
    [
        ({}, None, "needs a value for n"),
        ({"n": 1.5}, None, "must be an integer"),
        ({"n": 2**64}, None, "64 bits"),
        ({"n": 100}, None, r"below 100 \(called with n=100\)"),
        ({"n": 2**62}, None, "below 100"),
        ({"n": -(2**62)}, None, "too large"),
        ({"n": 9}, 0, "variant 0 is invalid"),
    ],
)
def test_bad_values(values, variant, message):
    with pytest.raises(SpecError, match=message):
        resolve(MANIFEST, values, variant)


def test_a_long_fill_goes_on_by_writes(queue, monkeypatch):
    monkeypatch.setattr(memory, "_FILLABLE_BYTES", 64)
    monkeypatch.setattr(memory, "_WRITTEN_PIECE", 48)
    buffer = memory.upload(queue, np.zeros(200, np.uint8))
    memory.fill(queue, buffer, 7, 190)
    assert memory.download(queue, buffer, 200).tolist() == [7] * 190 + [0] * 10


def test_a_newer_manifest_is_refused():
    with pytest.raises(SpecError, match="upgrade clgen"):
        Manifest.from_dict({"format": 2})


@pytest.mark.filterwarnings("error")
def test_variants_scratch_and_a_quiet_build(queue, cache_dir, capfd):
    executable = Executable(SOURCE, MANIFEST, queue)
    assert [added(executable, n) for n in (8, 9, 12, 8)] == [8, 30, 12, 8]
    assert [added(executable, 8, variant) for variant in (1, "fallback")] == [30, 1000]
    assert executable.enqueue([None], [None], {"n": 0}) is None
    assert capfd.readouterr() == ("", "")


def test_a_prepared_call_keeps_its_own_arguments(queue):
    executable = Executable(SOURCE, MANIFEST, queue)
    y = memory.allocate(queue, 12)
    call = executable.prepare([memory.upload(queue, np.zeros(3, np.int32))], [y], {"n": 3})
    added(executable, 8)
    call()
    assert memory.download(queue, y, 12).view(np.int32).tolist() == [30] * 3


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"local_size": [1 << 20]}, "work-items in a group"),
        ({"local_bytes": 1 << 40}, "bytes of local memory"),
        ({"args": [{"buffer": "x"}] * 5000}, "bytes of arguments"),
    ],
)
@pytest.mark.portable
def test_a_launch_past_the_limits_falls_back_unless_forced(queue, changes, reason):
    executable = Executable(SOURCE, with_fast_launch(**changes), queue)
    assert added(executable, 8) == 1000
    with pytest.raises(DeviceError, match=reason):
        added(executable, 8, variant=0)


@pytest.mark.portable
def test_the_kernels_own_limit_counts_too(queue, monkeypatch):
    if queue.device.vendor.startswith("NVIDIA"):
        pytest.skip("NVIDIA's figure for this limit is not used")
    monkeypatch.setattr(cl.Kernel, "get_work_group_info", lambda *_: 2)
    assert added(Executable(SOURCE, MANIFEST, queue), 8) == 1000


def test_refusals(queue):
    with pytest.raises(DeviceError, match=r"(?s)could not build.*undeclared_name"):
        Executable("kernel void add() { undeclared_name; }", MANIFEST, queue)
    with pytest.raises(DeviceError, match="needs cl_imaginary"):
        Executable(SOURCE, replace(MANIFEST, extensions=["cl_imaginary"]), queue)
    with pytest.raises(DeviceError, match="too large"):
        memory.allocate(queue, 1 << 60)
    small = memory.allocate(queue, 4)
    with pytest.raises(SpecError, match="needs a buffer of 32 bytes, got 4"):
        Executable(SOURCE, MANIFEST, queue).enqueue([small], [small], {"n": 8})


def test_a_binary_is_reused_only_while_it_is_good(queue, cache_dir, monkeypatch):
    builds = []
    from_source = program._from_source
    monkeypatch.setattr(program, "_from_source", lambda *a: builds.append(a) or from_source(*a))

    def builds_so_far(**options):
        assert added(Executable(SOURCE, MANIFEST, queue, **options), 8) == 8
        return len(builds)

    assert builds_so_far(cache=False) == 1
    assert cache.entries() == []
    assert [builds_so_far(), builds_so_far()] == [2, 2]

    cache.store("binaries", cache.entries()[0].path.stem, b"whole, but refused by the driver")
    assert [builds_so_far(), builds_so_far()] == [3, 3]

    monkeypatch.setattr(type(queue.device), "driver_version", "a newer one")
    assert builds_so_far() == 4


def test_pocl_without_a_linker_gets_a_message(queue, monkeypatch, tmp_path):
    if not pocl.is_pocl_cpu(queue.device):
        pytest.skip("only PoCL needs a linker")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeviceError, match="binutils"):
        Executable(SOURCE, MANIFEST, queue)


@pytest.mark.parametrize(("free", "is_lent"), [(0, True), (1 << 30, False)])
def test_pocl_builds_elsewhere_when_the_home_disk_is_full(monkeypatch, tmp_path, free, is_lent):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    monkeypatch.setattr(pocl.shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    monkeypatch.setattr(pocl, "_spare_folder", pocl._spare_folder.__wrapped__)
    with pocl.work_folder():
        assert os.path.isdir(os.environ.get("POCL_CACHE_DIR", "")) == is_lent


@pytest.mark.device
@pytest.mark.parametrize("writable", [True, False])
def test_a_run_needs_no_home_and_leaves_no_pickles_there(tmp_path, writable):
    home = tmp_path / "home"
    home.mkdir() if writable else home.touch()
    moved = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CLGEN_CACHE_DIR", "PYOPENCL_NO_CACHE")
    environment = {name: value for name, value in os.environ.items() if name not in moved}
    script = f"""
import runpy
from clgen.runtime import queue_for, select_device
test = runpy.run_path({__file__!r})
executable = test["Executable"](test["SOURCE"], test["MANIFEST"], queue_for(select_device()))
assert test["added"](executable, 8) == 8
"""
    command = [sys.executable, "-W", "error", "-c", script]
    done = subprocess.run(command, env={**environment, "HOME": str(home)}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert not list(tmp_path.rglob("py*"))
