"""Which device is chosen, on made-up machines and on this one."""

import json
import weakref
from dataclasses import dataclass, field
from importlib import metadata

import pyopencl as cl
import pytest

from clgen.cli import main
from clgen.harness.check.batch import choose_devices
from clgen.runtime import DeviceError, devices, list_devices, pocl, resolve_target, select_device
from clgen.spec import SpecError

POCL = "Portable Computing Language"


@dataclass(eq=False)
class FakePlatform:
    name: str
    version: str
    vendor: str = "a vendor"
    devices: list = field(default_factory=list)

    def get_devices(self):
        return self.devices


@dataclass(eq=False)
class FakeDevice:
    platform: FakePlatform
    name: str
    type: int
    driver_version: str
    version: str


def platform(name, version, kind, *device_names, host="x86_64-pc-linux-gnu-skylake"):
    made = FakePlatform(name, version)
    reported = f"OpenCL 3.0 PoCL HSTR: pthread-{host}" if name == POCL else "OpenCL 3.0"
    made.devices = [FakeDevice(made, each, kind, version, reported) for each in device_names]
    return made


SIMULATOR = platform("Oclgrind", "21.10", 15, "Oclgrind Simulator")
SYSTEM_POCL = platform(POCL, "3.1+debian", cl.device_type.CPU, "pthread-skylake-Xeon")
BUILT_IN = platform(POCL, "3.0-rc2", cl.device_type.CPU, "pthread-Xeon")
OUTDATED = platform(
    POCL, "3.0-rc2", cl.device_type.CPU, "pthread-EPYC", host="x86_64-unknown-linux-gnu-generic"
)
GPUS = platform("NVIDIA CUDA", "580.1", cl.device_type.GPU, "RTX 4090", "RTX 4090 D")


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.delenv("CLGEN_DEVICE", raising=False)
    monkeypatch.setattr(pocl, "_built_in_version", lambda: "3.0")
    return lambda *platforms: monkeypatch.setattr(cl, "get_platforms", lambda: list(platforms))


def test_a_gpu_comes_first_then_the_built_in_cpu(machine):
    machine(SIMULATOR, SYSTEM_POCL, BUILT_IN, GPUS)
    assert select_device().name == "RTX 4090"
    machine(SIMULATOR, SYSTEM_POCL, BUILT_IN)
    assert select_device().driver == "3.0-rc2"


def test_a_pocl_older_than_the_cpu_gives_way_to_one_that_works(machine):
    machine(OUTDATED, SYSTEM_POCL)
    assert select_device().driver == "3.1+debian"
    assert list(choose_devices(None, every=True, simulate=False)) == ["0"]


@pytest.mark.parametrize("every", [False, True])
def test_a_pocl_older_than_the_cpu_gets_a_message(machine, every):
    machine(OUTDATED)
    with pytest.raises(DeviceError, match=r"older than this CPU.*pocl-opencl-icd.*--no-validate"):
        choose_devices(None, every=every, simulate=False)


def test_generic_is_a_cpu_that_pocl_knows_on_arm():
    arm = platform(POCL, "3.1", cl.device_type.CPU, "cpu", host="aarch64-unknown-linux-gnu-generic")
    assert not pocl.is_too_old(arm.devices[0])


def test_a_simulator_runs_only_when_named(machine):
    machine(SIMULATOR)
    with pytest.raises(DeviceError, match="0: Oclgrind Simulator"):
        select_device()
    assert select_device("oclgrind").is_simulator


def test_a_platform_listed_twice_counts_once_and_twin_cards_twice(machine):
    def twins():
        return platform("NVIDIA CUDA", "580.1", cl.device_type.GPU, "H100", "H100")

    machine(twins(), twins())
    assert [device.index for device in list_devices()] == [0, 1]


@pytest.mark.parametrize(
    ("choice", "index"),
    [("3", 3), (" 1 ", 1), ("rtx 4090", 0), ("4090 d", 1), ("built-in", 2), ("Debian", 3)],
)
def test_choice_by_index_or_name(machine, monkeypatch, choice, index):
    machine(SYSTEM_POCL, BUILT_IN, GPUS)
    monkeypatch.setenv("CLGEN_DEVICE", choice)
    assert select_device().index == index
    assert select_device("0").index == 0


@pytest.mark.parametrize(
    ("choice", "message"),
    [("pocl", "ambiguous"), ("4090", "ambiguous"), ("9", "no device"), ("mali", "no device")],
)
def test_a_bad_choice_gets_the_list(machine, choice, message):
    machine(SYSTEM_POCL, BUILT_IN, GPUS)
    with pytest.raises(DeviceError, match=rf"(?s){message}.*\n  \d: .*\n  \d: "):
        select_device(choice)
    with pytest.raises(DeviceError):
        resolve_target("auto", choice)


def test_no_device(machine, capsys):
    machine()
    with pytest.raises(SystemExit) as stop:
        main(["devices"])
    message = capsys.readouterr().err
    assert stop.value.code == 3
    assert "pocl-opencl-icd" in message and "--no-validate" in message
    target, notice = resolve_target("auto", None)
    assert target.name == "generic" and "no OpenCL device" in notice


def test_a_queues_context_is_kept_alive(machine, monkeypatch):
    class Context:
        def __init__(self, handles):
            self.handles = handles

    machine(GPUS)
    monkeypatch.setattr(devices, "_queues", {})
    monkeypatch.setattr(cl, "Context", Context)
    monkeypatch.setattr(cl, "CommandQueue", weakref.ref)  # as in Intel's runtime
    assert devices.queue_for(select_device())().handles == GPUS.devices[:1]


def test_a_named_target_ignores_the_device():
    target, notice = resolve_target("Mali", "no such device")
    assert (target.name, notice) == ("mali", None)
    with pytest.raises(SpecError, match="nvidia"):
        resolve_target("nvidea", None)


@pytest.mark.device
def test_the_command_lists_this_machine(capsys):
    with pytest.raises(SystemExit):
        main(["devices", "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert [row["index"] for row in rows if row["selected"]] == [select_device().index]
    installed = any(metadata.distributions(name="pocl-binary-distribution"))
    assert any("built-in" in row["platform"] for row in rows) == installed
