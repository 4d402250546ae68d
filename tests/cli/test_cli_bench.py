"""`clgen bench` and the harness under it."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clgen.emit import generate
from clgen.harness.check.sampling import Readable, against_sample
from clgen.harness.timing import clock as timing
from clgen.harness.timing import workloads
from clgen.harness.timing.bench import Benchmark
from clgen.harness.timing.builder import Builder
from clgen.harness.timing.copy_speed import PlainCopy
from clgen.harness.timing.draws import draw
from clgen.harness.timing.pools import BITS, DevicePool, HostPool
from clgen.harness.timing.storages import with_storage
from clgen.manifest import Manifest, Variant
from clgen.ops import lower
from clgen.runtime import Device, device_of, memory
from clgen.schedule import NAIVE
from clgen.spec import DTYPES, Schedule, SpecError, load_specs, parse_spec

SUITES = Path(__file__).parents[2] / "scripts" / "bench"
PARAMETERS = {"swin_qkv_f16": {3}, "mobilenet_normalise": {3}}
MODELS = {spec.name: workloads.Workload(spec) for spec in load_specs(SUITES / "models.jsonl")}


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    monkeypatch.setattr(timing, "ROUND_SECONDS", 0.0005)


def test_json_has_checked_fractions_and_their_summary(clgen, queue, spec_file, flip):
    wide = {**flip, "name": "wide", "inputs": [{"shape": [3, 500], "dtype": "uint8"}]}
    done = clgen("bench", spec_file(flip, wide), "--json")
    assert done.status == 0, done.out + done.err
    [suite] = json.loads(done.out)["suites"]
    assert [case["moved_bytes"] for case in suite["cases"]] == [2 * 48 * 80 * 4, 2 * 3 * 500]
    for kind in ("default", "baseline"):
        fractions = [case["copy_seconds"] / case[kind]["seconds"] for case in suite["cases"]]
        assert [case[kind]["fraction"] for case in suite["cases"]] == fractions
        assert suite["summary"][kind]["worst"] == min(fractions)
        assert suite["summary"][kind]["geometric_mean"] == pytest.approx(
            math.prod(fractions) ** 0.5
        )


def test_run_time_extents_and_strides_at_batch_one(clgen, queue, spec_file, flip):
    flags = ["--batch", "1", "--runtime-extents", "--runtime-strides", "padded", "--no-baseline"]
    done = clgen("bench", spec_file(flip), *flags)
    assert done.status == 0, done.out + done.err
    assert "a copy kernel" in done.out and "1 of 1 cases" in done.out
    assert "baseline" not in done.out


def test_a_random_run_prints_the_seed_that_repeats_it(clgen, queue):
    flags = ["--random", "1", "--megabytes", "0.01", "--no-baseline", "--json"]
    document = json.loads(clgen("bench", *flags).out)
    [expected] = draw("transposes", 1, document["seed"], 10_000)
    assert str(document["seed"]) in document["suites"][0]["name"]
    assert document["suites"][0]["cases"][0]["name"] == expected.name


@pytest.mark.parametrize("sampled", [False, True])
def test_an_idle_kernel_gets_no_time(clgen, queue, spec_file, flip, monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr("clgen.harness.timing.stage._SMALL_ELEMENTS", 0)

    def idle_baseline(spec, target):
        artifact = generate(spec.replace(schedule=None), target)
        idle = replace(artifact, manifest=replace(artifact.manifest, variants=[Variant.fixed([])]))
        return idle if spec.schedule else artifact

    monkeypatch.setattr("clgen.harness.timing.builder.generate", idle_baseline)
    done = clgen("bench", spec_file(flip), "--json")
    [case] = json.loads(done.out)["suites"][0]["cases"]
    assert done.status == 1
    assert "default" in case and "baseline" not in case
    assert case["failures"]["baseline"]["message"].startswith("in a sample") == sampled
    assert "never written" in case["failures"]["baseline"]["message"]


def test_a_refused_case_does_not_end_the_run(clgen, queue, spec_file, flip):
    empty = {**flip, "name": "empty", "inputs": [{"shape": [0, 3], "dtype": "uint8"}]}
    done = clgen("bench", spec_file(empty, flip), "--no-baseline")
    assert done.status == 2
    assert "nothing to time" in done.out and "1 of 2 cases" in done.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [([], "--set n=8"), (["--set", "m=1"], "unknown symbol 'm'"), (["--set", "n=x"], "whole")],
)
def test_symbols_need_values(clgen, spec_file, flip, flags, cause):
    file = spec_file({**flip, "inputs": [{"shape": ["n", 3], "dtype": "uint8"}]})
    done = clgen("bench", file, *flags)
    assert done.status == 2
    assert cause in done.err


def test_workers_build_what_this_process_would(queue, flip):
    baseline, impossible = (
        parse_spec({**flip, "schedule": schedule})
        for schedule in (NAIVE, Schedule(work_group_size=10**9))
    )
    with Builder(device_of(queue)) as builder:
        builder.workers = 2
        built, refused = builder.build([baseline, impossible])
    assert built == generate(baseline, builder.target)
    assert isinstance(refused, SpecError)


def test_the_copy_kernels_copy_exactly_their_bytes(queue):
    pool, nbytes = DevicePool(queue), 16 * 1031
    source, destination = pool.input(BITS, 0, nbytes), pool.output(0, nbytes)
    for kernel in PlainCopy(device_of(queue), pool, kernel_only=True)._kernels:
        memory.fill(queue, destination, 0)
        kernel.enqueue([source], [destination], {"count": 1031})
        copied = memory.download(queue, destination, nbytes + 16)
        assert copied.tobytes() == pool.host.take(BITS, 0, nbytes).tobytes() + bytes(16)


def test_a_gpu_gets_the_fastest_of_its_copies_once_per_size(queue, monkeypatch):
    times = iter([3.0, 2.0, 1.0])

    def run_once(call, sync, rounds):
        call()
        sync()
        return next(times)

    monkeypatch.setattr(Device, "kind", "gpu")
    monkeypatch.setattr("clgen.harness.timing.copy_speed.best_time", run_once)
    copy = PlainCopy(device_of(queue), DevicePool(queue))
    assert [copy.seconds(100_000), copy.seconds(100_000)] == [1.0, 1.0]


def test_small_tensors_are_compared_with_the_copy_of_the_same_turn(queue, monkeypatch, flip):
    """A launch gets dearer after the second turn, and the kernel has one lucky turn."""
    copies, kernels = iter([8] * 2 + [12] * 7), iter([10] * 2 + [15] * 6 + [6])
    monkeypatch.setattr(PlainCopy, "seconds", lambda *_: next(copies))
    monkeypatch.setattr("clgen.harness.timing.stage.Stage.time", lambda *_: [next(kernels)])
    with Builder(device_of(queue)) as builder:
        benchmark = Benchmark(builder, ["default"], small=True)
        [measured] = benchmark.run([workloads.Workload(parse_spec(flip))])
    assert (measured.copy_seconds, *measured.timings["default"][:2]) == (12, 15, 0.8)


def test_the_pool_keeps_its_bytes_as_it_grows():
    pool = HostPool()
    short = pool.take(BITS, 1, 100).tobytes()
    assert pool.take(BITS, 1, 5_000_000)[:100].tobytes() == short
    assert pool.take(BITS, 0, 100).tobytes() != short


def test_rounds_sync_once_and_count_the_wait(monkeypatch):
    clock = {"now": 0.0, "queued": 0}

    def call():
        clock["queued"] += 1

    def sync():
        clock.update(now=clock["now"] + 1e-4 * clock["queued"], queued=0)

    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock["now"])
    assert timing.time_rounds(call, sync) == pytest.approx([1e-4] * timing.ROUNDS)


@pytest.mark.parametrize(
    "where", [(0, 0), (-1, -1), (-1, 0), (slice(None), -1), (617, slice(None))]
)
def test_a_sample_finds_wrong_corners_edges_and_rows(flip, where):
    spec = parse_spec({**flip, "inputs": [{"shape": [1500, 1000], "dtype": "int32"}]})
    x = np.arange(1_500_000, dtype=np.int32).reshape(1500, 1000)
    y = x.T.copy()
    assert against_sample(spec, {}, [x], [Readable.of(y)]) is None
    y[where] = -1
    assert against_sample(spec, {}, [x], [Readable.of(y)]).got == -1


def test_random_transposes_cover_ranks_and_sizes():
    specs = draw("transposes", 200, 1, 200_000_000)
    tensors = [spec.inputs[0] for spec in specs]
    assert {len(x.shape) for x in tensors} == {2, 3, 4, 5, 6, 7}
    assert {DTYPES[x.dtype].size for x in tensors} == {1, 2, 4, 8}
    assert all(180e6 < math.prod(x.shape) * DTYPES[x.dtype].size < 220e6 for x in tensors)
    assert all(list(spec.ops[0].perm) != sorted(spec.ops[0].perm) for spec in specs)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_case_scales_to_batch_one(name):
    large = MODELS[name]
    small = workloads.with_batch(large, 1)
    batches = large.spec.inputs[0].shape[0] // small.spec.inputs[0].shape[0]
    assert batches > 1
    assert small.moved_bytes * batches == large.moved_bytes


def test_a_slice_is_not_credited_with_what_it_skips(flip):
    spec = parse_spec({**flip, "ops": [{"op": "slice", "begin": [0, 0], "size": [2, 5]}]})
    assert workloads.Workload(spec).moved_bytes == 2 * 10 * 4


def test_drawn_chains_are_seeded_varied_and_of_the_size_asked_for():
    for kind in ("networks", "packed"):
        specs = draw(kind, 30, 7, 100_000_000)
        assert specs[:3] == draw(kind, 3, 7, 100_000_000) != draw(kind, 3, 8, 100_000_000)
        assert len({op.op for spec in specs for op in spec.ops}) >= 8
        for spec in specs:
            given = sum(math.prod(x.shape) * DTYPES[x.dtype].size for x in spec.inputs)
            assert 60e6 < given < 140e6


@pytest.mark.parametrize("flags", [["--seed", "1"], ["--megabytes", "1"], ["--draw", "packed"]])
def test_flags_of_a_draw_need_a_draw(clgen, spec_file, flip, flags):
    done = clgen("bench", spec_file(flip), *flags)
    assert done.status == 2
    assert flags[0] in done.err and "--random" in done.err


@pytest.mark.parametrize("suite", sorted(SUITES.glob("*.jsonl")), ids=lambda path: path.stem)
def test_run_time_extents_leave_none_fixed(suite):
    specs = load_specs(suite)
    for spec in specs if suite.stem == "models" else specs[::4]:
        general = workloads.with_runtime_extents(workloads.Workload(spec))
        program = lower(general.spec)
        kept = {4} if suite.stem == "packed" else PARAMETERS.get(spec.name, set())
        assert {n for x in program.inputs for n in x.shape if isinstance(n, int)} == kept, spec.name
        assert not any(isinstance(y.shape[0], int) for y in program.outputs), spec.name
        shapes = [[y.shape for y in lower(each).outputs] for each in (general.fixed, spec)]
        assert shapes[0] == shapes[1]


def test_packed_channel_counts_and_equal_concat_parts_get_symbols_of_their_own():
    parts = [{"shape": [2, 2, 5, 5, 4], "dtype": "float16"}] * 2
    unpack = {"op": "relayout", "from": "NCHW4c", "to": "NHWC", "sizes": {"C": 7}}
    ops = [{**unpack, "in": [f"x{n}"], "out": [f"p{n}"]} for n in (0, 1)]
    ops.append({"op": "concat", "axis": 3, "in": ["p0", "p1"]})
    fixed = workloads.Workload(parse_spec({"inputs": parts, "ops": ops}))
    assert sorted(workloads.with_runtime_extents(fixed).values.values()) == [2, 5, 5, 7, 7]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_header_is_timed_beside_python(clgen, queue, spec_file, flip, monkeypatch):
    flags = ["--host", "c", "--runtime-extents", "--no-baseline", "--json"]
    done = clgen("bench", spec_file(flip), *flags)
    assert done.status == 0, done.out + done.err
    [case] = json.loads(done.out)["suites"][0]["cases"]
    assert case["c"]["fraction"] == case["copy_seconds"] / case["c"]["seconds"]
    assert case["c"]["portable"] is None and case["c"]["families"] == case["default"]["families"]

    monkeypatch.setenv("CC", "no-such-compiler")
    assert "set CC" in clgen("bench", spec_file(flip), *flags).err


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.portable
def test_a_drop_to_the_portable_kernel_is_reported(clgen, queue, spec_file, flip, monkeypatch):
    def oversized(spec, target):
        artifact = generate(spec, target)
        manifest = artifact.manifest.to_dict()
        manifest["launches"][0]["local_bytes"] = 1 << 30
        return replace(artifact, manifest=Manifest.from_dict(manifest))

    monkeypatch.setattr("clgen.harness.timing.builder.generate", oversized)
    monkeypatch.setattr("clgen.harness.timing.c_host.generate", oversized)
    done = clgen("bench", spec_file(flip), "--host", "c", "--no-baseline", "--json")
    [suite] = json.loads(done.out)["suites"]
    for kind in ("default", "c"):
        assert suite["summary"][kind]["portable"] == 1 and suite["cases"][0][kind]["portable"]


def test_run_time_forms_describe_the_same_call():
    fixed = MODELS["densenet_concat"]
    general = workloads.with_runtime_extents(fixed)
    assert general.fixed == fixed.spec

    padded = workloads.with_runtime_strides(general, padded=True)
    assert set(padded.values) == set(lower(padded.spec).symbols)
    assert [padded.values[f"y0_stride{axis}"] for axis in (1, 2, 3)] == [56 * 60, 60, 1]


def test_a_storage_shrinks_the_batch_until_its_images_fit():
    [spec] = [each for each in load_specs(SUITES / "packed.jsonl") if each.name == "packed8"]
    stored = with_storage(workloads.Workload(spec), "tvm-texture", lambda _: [8192, 8192, 2048])
    assert [tensor.image_size for tensor in lower(stored.spec).outputs] == [[40, 40, 680 * 3]]
    with pytest.raises(SpecError, match="--storage needs a chain that begins and ends"):
        with_storage(next(iter(MODELS.values())), "mnn-image", lambda _: [8192, 8192])


def test_images_are_timed_against_images(clgen, queue):
    suite = [SUITES / "packed.jsonl", "--only", "packed8", "--batch", 1, "--no-baseline"]
    done = clgen("bench", *suite, "--storage", "mnn-image", "--json")
    assert done.status == 0, done.out + done.err
    report = json.loads(done.out)
    assert report["copy"] == "a plain copy between the same storages"
    assert report["suites"][0]["cases"][0]["moved_bytes"] == 2 * 3 * 40 * 40 * 8
