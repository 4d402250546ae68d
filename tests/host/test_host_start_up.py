"""Creating kernels, the caches, the fallback and the order of events, on the recording OpenCL."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from clgen.manifest import Manifest

SOURCE, BINARY = "build source tuned", "build binary tuned"
PORTABLE = "build source portable"


def relay_with_a_group(tools):
    """Only its second launch sets a work-group size."""
    relay = tools.relay("grouped")
    manifest = relay.manifest.to_dict()
    manifest["variants"][0]["launches"][1]["local_size"] = [8]
    return replace(relay, manifest=Manifest.from_dict(manifest))


@pytest.fixture(scope="module")
def send(tools, tmp_path_factory):
    tiled = {"target": "nvidia", "schedule": {"family": "local_tile", "work_group_size": 128}}
    artifacts = [
        tools.artifact("tile", [256, 256], **tiled),
        tools.artifact("tile_twin", [256, 256], **tiled, meta={"layer": 7}),
        tools.artifact("wider", [256, 512], **tiled),
        tools.artifact("narrow", [8], {"op": "cast", "dtype": "float32"}, dtype="float64"),
        tools.artifact("nothing", [0, 4]),
        tools.relay(),
        relay_with_a_group(tools),
    ]
    return tools.driver(tmp_path_factory.mktemp("driver"), artifacts)


def commands_in(output):
    return [line for line in output if not line.startswith(("buffer", "arg"))]


def test_identical_kernels_are_built_once(send):
    creates = "create tile", "create tile_twin", "create wider"
    *outputs, call = send(*creates, "call tile_twin -", CACHE="")
    assert outputs == [[SOURCE], [], [SOURCE]]
    assert call[-1].startswith("launch clgen_tile") and "twin" not in call[-1]
    assert send(*creates) == [[SOURCE]] * 3


def test_a_binary_serves_only_its_source_options_device_and_driver(send, tmp_path):
    cache = tmp_path / "a cache é"
    assert send("create tile", CACHE=cache) == [[SOURCE]]
    assert send("create tile", "create wider", CACHE=cache) == [[BINARY], [SOURCE]]
    assert send("create tile", CACHE=cache, FAKE_DRIVER="1.1") == [[SOURCE]]
    assert send("create tile", CACHE=cache, FAKE_NAME="other") == [[SOURCE]]
    assert send("create tile", CACHE=cache, FAKE_GROUP=16) == [[PORTABLE]]
    assert send("create tile", CACHE=cache, FAKE_REFUSE="binary") == [[BINARY, SOURCE]]
    assert [path.suffix for path in cache.iterdir()] == [".bin"] * 5
    assert cache.stat().st_mode & 0o077 == 0


def test_a_damaged_binary_is_rebuilt(send, tmp_path):
    send("create wider", CACHE=tmp_path / "other")
    send("create tile", CACHE=tmp_path / "cache")
    [other], [path] = (tmp_path / "other").iterdir(), (tmp_path / "cache").iterdir()
    good = path.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, 99, -12, -2)]
    for content in [
        b"",
        good[:5],
        good[:-1],
        good[:-21],
        good + b"x",
        other.read_bytes(),
        *flipped,
    ]:
        path.write_bytes(content)
        assert send("create tile", CACHE=path.parent) == [[SOURCE]]
        assert path.read_bytes() == good

    path.unlink()
    path.mkdir()
    assert send("create tile", CACHE=path.parent) == [[SOURCE]]
    assert list(path.parent.iterdir()) == [path]
    assert send("create tile", CACHE=other / "under a file") == [[SOURCE]]


def test_processes_can_fill_one_cache_at_once(send, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda _: send("create tile", CACHE=tmp_path), range(8)))
    assert all(output in ([[SOURCE]], [[BINARY]]) for output in outputs)
    assert len(list(tmp_path.iterdir())) == 1
    assert send("create tile", CACHE=tmp_path) == [[BINARY]]


def test_pocls_race_with_another_process_costs_only_a_second_try(send, tmp_path):
    log = {"FAKE_LOG": "Device pthread failed to build the program"}
    assert send("create tile", FAKE_RACES=2, **log) == [[SOURCE] * 3]
    assert send("create tile", FAKE_REFUSE="tuned", **log) == [[SOURCE] * 4 + [PORTABLE]]
    for binary, second in ((b"poclbin..", SOURCE), (b"poclbin BC\xc0\xde", BINARY)):
        setting = {"CACHE": tmp_path / second, "FAKE_BINARY": os.fsdecode(binary)}
        assert [send("create tile", **setting) for _ in range(2)] == [[[SOURCE]], [[second]]]


def test_a_failed_create_says_why(send):
    [output] = send("create tile", FAKE_REFUSE="build")
    assert output[2].startswith("error -11 tile") and output[3] == "the compiler's log"
    [[refusal]] = send("create narrow", FAKE_EXTENSIONS="cl_khr_fp16")
    assert refusal.startswith("error -33 narrow") and "cl_khr_fp64" in refusal


def test_an_empty_result_keeps_the_order_of_events(send):
    outputs = send("create nothing", "call nothing -", "call nothing w", "call nothing we")
    assert [commands_in(output) for output in outputs] == [
        [],
        [],
        ["marker after [user] gives none"],
        ["marker after [user] gives e1"],
    ]


def test_launches_and_scratch_are_ordered_on_any_queue(send):
    calls = "call relay w 8", "call relay - 4", "call relay owe 8", "call relay 2 9"
    outputs = send("create relay", *calls)[1:]
    assert [commands_in(output) for output in outputs] == [
        [
            "allocate 32",
            "launch clgen_relay_in 8 0 after [user] gives none",
            "launch clgen_relay_out 8 0 after [] gives e1",
        ],
        [
            "launch clgen_relay_in 4 0 after [] gives none",
            "launch clgen_relay_out 4 0 after [] gives e2",
        ],
        [
            "flush",
            "barrier after [e2] gives none",
            "launch clgen_relay_in 8 0 after [user] gives e3",
            "launch clgen_relay_out 8 0 after [e3] gives e4",
        ],
        [
            "allocate 36",
            "flush",
            "barrier after [e4] gives none",
            "launch clgen_relay_in 9 0 after [] gives none",
            "launch clgen_relay_out 9 0 after [] gives e5",
        ],
    ]


def test_a_call_that_is_refused_midway_starts_again_behind_its_first_launch(send):
    _, output = send("create grouped", "call grouped owe 8", FAKE_LAUNCH_GROUP=4)
    assert [line for line in commands_in(output) if line != "heap"] == [
        "allocate 32",
        "launch clgen_grouped_in 8 0 after [user] gives e1",
        "refuse clgen_grouped_out",
        PORTABLE,
        "launch clgen_grouped_in 8 0 after [e1] gives e2",
        "launch clgen_grouped_out 8 0 after [e2] gives e3",
    ]


def test_a_call_depends_on_no_earlier_one(send):
    lengths = [0, 5, 5, -1, -1, 5, 3, 0]
    outputs = send("create relay", *(f"call relay - {n}" for n in lengths))[1:]
    for n, output in zip(lengths, outputs, strict=True):
        sizes = [line.split()[2] for line in output if line.startswith("launch")]
        assert sizes == ([str(n)] * 2 if n > 0 else [])
        assert output[-1].startswith("error") == (n < 0)
