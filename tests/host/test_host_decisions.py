"""C, Python and a host written from the manual fall back alike, on drivers of every vendor."""

import json
import re
import sys
from dataclasses import replace

import pytest

from clgen.manifest import Manifest, rules


def driver(vendor, group, local, arguments, **more):
    limits = {"VENDOR": vendor, "GROUP": group, "ITEMS": group, "KERNEL_GROUP": group}
    return limits | {"LOCAL": local, "ARGUMENTS": arguments} | more


NVIDIA = driver("NVIDIA Corporation", 1024, 49152, 4352, KERNEL_GROUP=256)
MALI = driver("ARM", 1024, 32768, 1024, KERNEL_GROUP=256)
ADRENO = driver("QUALCOMM", 1024, 32768, 1024)
AMD = driver("Advanced Micro Devices, Inc.", 256, 65536, 1024, ITEMS=1024)
INTEL = driver("Intel(R) Corporation", 512, 65536, 2048)
POCL = driver("AuthenticAMD", 4096, 1 << 20, 1024)
EMBEDDED = driver("Vivante", 1024, 65536, 256, PROFILE="EMBEDDED_PROFILE")
WITH_INT64 = {"EXTENSIONS": "cl_khr_fp16 cles_khr_int64"}

# What each variant needs: work-items in a group, bytes of local memory, and 32-bit arguments.
VARIANTS = [(64, 0, 1), (1024, 0, 1), (64, 40_000, 1), (64, 0, 61)]

# For a call of each variant: T is tuned, p portable and ! refused. Then a word of each reason.
CASES = {
    "NVIDIA": (NVIDIA, "plain", "TTTT", ""),
    "NVIDIA, short of registers": (
        NVIDIA | {"LAUNCH_GROUP": 512},
        "plain",
        "TpTT",
        "-54|GROUP_SIZE",
    ),
    "Mali": (MALI, "plain", "TppT", "KERNEL_WORK_GROUP_SIZE|LOCAL_MEM_SIZE"),
    "Mali, out of resources": (
        MALI | {"LAUNCH_GROUP": 32, "LAUNCH_ERROR": -5},
        "plain",
        "pppp",
        "-5|RESOURCES|_SIZE",
    ),
    "Adreno": (ADRENO, "plain", "TTpT", "LOCAL_MEM_SIZE"),
    "Adreno, failing to build": (ADRENO | {"REFUSE": "tuned"}, "plain", "pppp", "(?i)build|MEM"),
    "AMD": (AMD, "plain", "TpTT", "DEVICE_MAX_WORK_GROUP_SIZE"),
    "Intel": (INTEL, "plain", "TpTT", "DEVICE_MAX_WORK_GROUP_SIZE"),
    "PoCL": (POCL, "plain", "TTTT", ""),
    "few items on an axis": (POCL | {"ITEMS": 1023}, "plain", "TpTT", "WORK_ITEM_SIZES"),
    "hidden local memory": (POCL | {"KERNEL_LOCAL": 1 << 21}, "plain", "pppp", "LOCAL_MEM_SIZE"),
    "no compiler": (POCL | {"REFUSE": "build"}, "plain", "!!!!", "(?i)build"),
    "a lost queue": (
        POCL | {"LAUNCH_GROUP": 64, "LAUNCH_ERROR": -36},
        "plain",
        "T!TT",
        "-36|QUEUE",
    ),
    "embedded": (EMBEDDED, "plain", "TTTp", "PARAMETER_SIZE"),
    "embedded, no int64": (EMBEDDED, "long_tuned", "pppp", "cles_khr_int64"),
    "embedded, no int64 at all": (EMBEDDED, "long_both", "!!!!", "cles_khr_int64"),
    "embedded, with int64": (EMBEDDED | WITH_INT64, "long_both", "TTTp", "PARAMETER_SIZE"),
    "embedded, int64 in the fallback": (EMBEDDED, "long_fallback", "TTT!", "cles_khr_int64"),
    "embedded, 32 bits serve": (EMBEDDED, "narrow", "ppp!", "cles_khr_int64"),
    "64 bits in the fallback": (POCL | {"GROUP": 1}, "narrow", "pppp", "GROUP_SIZE"),
    "full profile, int64": (POCL, "long_both", "TTTT", ""),
    "doubles": (POCL, "doubles", "TTTT", ""),
    "no doubles": (POCL | {"EXTENSIONS": "cl_khr_fp64x"}, "doubles", "!!!!", "cl_khr_fp64"),
}
CALLS = [{"n": n} for n in (1, 2, 3, 4)] * 2


def kernel(tools, name, tuned_int64=False, fallback_int64=False, extensions=(), int32_when=0):
    artifact = tools.artifact(name, ["n"], {"op": "reverse", "axes": [0]})

    def launches(function, group, local_bytes, scalars):
        args = [{"buffer": "x0"}, {"buffer": "y0"}, *[{"type": "int", "value": "n"}] * scalars]
        sizes = {"global_size": [1024], "local_size": group and [group], "local_bytes": local_bytes}
        return [{"kernel": f"clgen_{name}_{function}", "args": args, **sizes}]

    manifest = artifact.manifest.to_dict() | {"int64": tuned_int64, "extensions": list(extensions)}
    manifest["variants"] = [
        {
            "name": f"v{n}",
            "when": ["==", ["%", "n", 4], n % 4],
            "launches": launches(f"v{n}", *needs),
        }
        for n, needs in enumerate(VARIANTS, 1)
    ]
    manifest["fallback"] |= {"int64": fallback_int64, "launches": launches("portable", None, 0, 1)}
    manifest["fallback"]["int32_when"] = int32_when
    manifest["fallback"]["launches"][0]["args"][-1] = {"type": "long", "value": "n"}
    return replace(artifact, manifest=Manifest.from_dict(manifest))


@pytest.fixture(scope="module")
def outputs(tools, tmp_path_factory):
    """For each case and host, the lines that each call printed."""
    folder = tmp_path_factory.mktemp("decisions")
    kernels = [
        kernel(tools, "plain"),
        kernel(tools, "long_tuned", True),
        kernel(tools, "long_fallback", False, True),
        kernel(tools, "long_both", True, True),
        kernel(tools, "narrow", True, True, int32_when=["<", "n", 4]),
        kernel(tools, "doubles", extensions=["cl_khr_fp64"]),
    ]
    send = tools.driver(folder, kernels)
    jobs = [
        ({f"FAKE_{key}": value for key, value in answers.items()}, name, CALLS)
        for answers, name, _, _ in CASES.values()
    ]
    found = {case: {} for case in CASES}
    for case, (environment, name, _) in zip(CASES, jobs, strict=True):
        commands = [f"call {name} - {values['n']}" for values in CALLS]
        created, *calls = send(f"create {name}", *commands, REASONS=1, **environment)
        found[case]["C"] = [created] * len(CALLS) if outcome(created) == "!" else calls
        calls[0][:0] = starting(created, "build")

    fake = folder / "fake.so"
    tools.compile(fake, "-shared", "-fPIC", tools.programs / "fake_opencl.c", sanitize=False)
    arguments = tools.programs / "hosts.py", tools.root / "docs/manifest.md", folder
    printed = tools.run(sys.executable, *arguments, json.dumps(jobs), LD_PRELOAD=fake).stdout
    blocks = iter(printed.split("end\n"))
    for host in ("Python", "page"):
        for case in CASES:
            found[case][host] = [next(blocks).splitlines() for _ in CALLS]
    return found


def starting(lines, *words):
    return [line for line in lines if line.startswith(words)]


def outcome(lines):
    if starting(lines, "error"):
        return "!"
    return "".join("p" if "portable" in line else "T" for line in starting(lines, "launch"))


@pytest.mark.parametrize("case", CASES)
def test_all_hosts_decide_alike(outputs, case):
    _, _, expected, reason = CASES[case]
    for host, calls in outputs[case].items():
        assert "".join(map(outcome, calls)) == expected * 2, host
    for host in ("C", "Python"):
        for lines in outputs[case][host]:
            said = starting(lines, "reason", "error")
            assert len(said) == (outcome(lines) != "T"), host
            assert all(re.search(reason, line) for line in said), host


def test_a_refused_function_is_not_tried_again(outputs):
    for calls in outputs["NVIDIA, short of registers"].values():
        assert [len(starting(lines, "refuse")) for lines in calls] == [0, 1, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("case", "build", "argument"),
    [
        ("embedded, 32 bits serve", "build source portable 32", "arg 01000000"),
        ("64 bits in the fallback", "build source portable", "arg 0100000000000000"),
    ],
)
def test_the_fallback_is_as_wide_as_the_device(outputs, case, build, argument):
    for host in ("C", "Python"):
        first_call = outputs[case][host][0]
        assert starting(first_call, "build") == [build] and argument in first_call


def test_the_manual_states_the_rules(tools):
    page = (tools.root / "docs/manifest.md").read_text().split("## The fallback")[1]
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| (?:`(\w+)` )?\|$", page, re.MULTILINE)
    assert rows == [(each.need, each.most, each.except_vendor) for each in rules.LIMITS]
    words = *rules.REFUSALS, rules.INT64_PROFILE, rules.INT64_EXTENSION, f"{rules.ALIGNMENT} bytes"
    assert rules.INT32_OPTION in page
    assert [word for word in words if word not in page] == []
