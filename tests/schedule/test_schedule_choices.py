"""What the planner chooses, with no device."""

import json
import random
from itertools import product
from pathlib import Path

import pytest

from clgen.emit import generate
from clgen.harness.timing import workloads
from clgen.harness.timing.draws import draw
from clgen.manifest import resolve
from clgen.ops import lower
from clgen.schedule import TARGETS, DeviceFacts, candidates, plan, target_for_device
from clgen.spec import SpecError, parse_spec

BENCH = Path(__file__).parents[2] / "scripts" / "bench"
MODELS = [json.loads(line) for line in (BENCH / "models.jsonl").read_text().splitlines()]


def transpose(shape, perm=None, dtype="float32", **more):
    op = {"op": "transpose", **({"perm": perm} if perm else {})}
    return parse_spec({"inputs": [{"shape": shape, "dtype": dtype}], "ops": [op], **more})


def planned(spec, target="nvidia"):
    return plan(lower(spec), TARGETS[target], spec.schedule)


def launched(workload, target="nvidia"):
    [launch] = resolve(generate(workload.spec, TARGETS[target]).manifest, workload.values).launches
    return launch


@pytest.mark.parametrize("data", MODELS, ids=lambda data: data["name"])
def test_a_model_case_is_one_tiled_or_vector_launch(data):
    chosen = planned(parse_spec(data))
    [variant] = chosen.variants
    [kernel] = variant.kernels
    assert not chosen.program.scratch
    assert not kernel.is_portable
    largest = max(kernel.parts, key=lambda part: part.groups)
    if largest.family == "direct":
        body = largest.body
        stored = body.lanes * (body.lane.extent if body.lane else 1) * largest.move.target.width
        assert stored >= 4


@pytest.mark.parametrize(
    ("target", "family"),
    [
        ("nvidia", "local_tile"),
        ("amd", "local_tile"),
        ("intel", "local_tile"),
        ("generic", "local_tile"),
        ("mali", "register_tile"),
        ("cpu", "register_tile"),
    ],
)
def test_each_target_has_its_family(target, family):
    assert planned(transpose([640, 512]), target).variants[0].kernels[0].family == family
    long_rows = transpose([8, 8, 4096], [1, 0, 2])
    assert planned(long_rows, target).variants[0].kernels[0].family == "direct"


@pytest.mark.parametrize("name", TARGETS)
def test_kernels_keep_to_the_limits_of_their_target(name):
    target = TARGETS[name]
    specs = draw("transposes", 6, seed=5, nbytes=10**7)
    specs += [transpose(["a", "b", "c", "d"], [3, 1, 0, 2], t) for t in ("uint8", "complex128")]
    for spec in specs:
        for variant in planned(spec, name).variants:
            for kernel in variant.kernels:
                assert kernel.local_bytes <= target.local_memory
                assert kernel.local_size <= target.max_work_group


@pytest.mark.parametrize("name", ["nvidia", "generic", "cpu"])
def test_many_inputs_keep_to_the_argument_limit(name):
    inputs = [{"shape": [3, 1 + k % 5], "dtype": "int16"} for k in range(140)]
    spec = parse_spec({"inputs": inputs, "ops": [{"op": "concat", "axis": 1}]})
    launches = generate(spec, TARGETS[name]).manifest.launches
    assert len(launches) == (1 if name == "nvidia" else 2)
    assert all(8 * len(launch.args) <= TARGETS[name].argument_bytes for launch in launches)


@pytest.mark.parametrize(("side", "bits"), [(46000, 32), (46400, 64), (70000, 64)])
def test_indices_are_wide_only_where_the_bounds_need_it(side, bits):
    [kernel] = planned(transpose([side, side], dtype="uint8")).variants[0].kernels
    assert (kernel.family, kernel.index_bits) == ("local_tile", bits)


def test_the_same_spec_gives_the_same_bytes():
    first, second = (generate(transpose(["n", 7, "c"], [2, 0, 1]), TARGETS["amd"]) for _ in "12")
    assert first == second


@pytest.mark.parametrize(
    ("shape", "perm", "dtype", "family"),
    [
        ([512, 256], [1, 0], "float32", "local_tile"),
        ([511, 255], [1, 0], "float32", "local_tile"),
        ([99999, 3], [1, 0], "uint8", "local_tile"),
        ([3, 99999], [1, 0], "uint8", "local_tile"),
        ([999, 999, 3], [1, 0, 2], "float16", "local_tile"),
        ([999999, 3, 5], [0, 2, 1], "float16", "local_tile"),
        ([67, 88, 3, 130, 29, 3], [5, 3, 1, 0, 4, 2], "uint8", "local_tile"),
        ([999, 999, 77], [1, 0, 2], "uint8", "local_tile"),
        ([99, 99, 256], [1, 0, 2], "uint8", "direct"),
        ([7, 999, 77], [1, 0, 2], "float32", "direct"),
    ],
)
def test_run_time_extents_reach_the_family_made_for_them(shape, perm, dtype, family):
    workload = workloads.with_runtime_extents(workloads.Workload(transpose(shape, perm, dtype)))
    assert launched(workload).family == family


@pytest.mark.parametrize(("border", "family"), [(0, "local_tile"), (2, "direct")])
def test_planes_with_borders_are_interleaved_without_a_tile(border, family):
    pad = {"op": "pad", "paddings": [[0, 0], [0, 0], [0, border], [0, border]]}
    ops = [pad, {"op": "relayout", "from": "NCHW", "to": "NCHW4c"}]
    spec = parse_spec({"inputs": [{"shape": [900, 23, 44, 44], "dtype": "float16"}], "ops": ops})
    assert launched(workloads.Workload(spec)).family == family


@pytest.mark.parametrize("kind", ["transposes", "networks", "packed"])
def test_no_large_call_moves_narrow_elements_singly(kind):
    for spec in draw(kind, 8, seed=3, nbytes=10**8):
        workload = workloads.with_runtime_extents(workloads.Workload(spec))
        manifest = generate(workload.spec, TARGETS["nvidia"]).manifest
        if spec.inputs[0].dtype in ("float32", "float64"):
            continue
        taken = manifest.variants[resolve(manifest, workload.values).variant]
        assert taken.name not in ("scalar", "general"), spec.name


@pytest.mark.parametrize("nbytes", [10**4, 10**6, 10**8])
def test_a_fixed_chain_of_any_size_has_one_tuned_variant(nbytes):
    for spec in draw("networks", 25, seed=nbytes, nbytes=nbytes):
        [variant] = planned(spec).variants
        assert not any(kernel.is_portable for kernel in variant.kernels), spec.name


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("runtime_extents", [False, True])
def test_run_time_strides_keep_a_tile(padded, runtime_extents):
    workload = workloads.Workload(transpose([4, 56, 56, 64], [0, 3, 1, 2]))
    if runtime_extents:
        workload = workloads.with_runtime_extents(workload)
    assert launched(workloads.with_runtime_strides(workload, padded=padded)).family == "local_tile"


def test_a_run_time_batch_is_tiled_like_a_fixed_one():
    fixed, free = (planned(transpose([n, 96, 96, 40], [0, 3, 1, 2])) for n in (64, "n"))
    assert len(free.variants) == 2
    summaries = (p.variants[0].kernels[0].parts[0].summary for p in (fixed, free))
    assert len(set(summaries)) == 1


def test_neighbouring_work_groups_write_neighbouring_rows():
    """Two tiles that share a sector of the output must run while it is still cached."""
    spec = transpose([43, 5, 9999], [2, 1, 0], schedule={"tile": [128, 43]})
    [part] = planned(spec).variants[0].kernels[0].parts
    assert part.body.origin.axes[0].extent == 5


def test_neighbouring_work_groups_read_short_rows_that_share_lines():
    spec = transpose([1 << 18, 99], schedule={"tile": [33, 256]})
    [part] = planned(spec).variants[0].kernels[0].parts
    assert part.body.origin.axes[0].extent == 3


def test_only_tensors_beyond_the_cache_get_large_work_groups():
    small, large = (planned(transpose([n, n])).variants[0].kernels[0] for n in (1024, 8192))
    assert small.local_size == TARGETS["nvidia"].work_group < large.local_size


def test_the_tuner_tries_each_tile_once():
    """Runs that are shorter than the rows that both sides keep would all be pieces of one row."""
    spec = transpose([900, 700, 80], [1, 0, 2])
    tiles = [each for each in candidates(lower(spec), TARGETS["nvidia"]) if each.tile]
    kernels = [planned(spec.replace(schedule=each)).variants[0].kernels[0] for each in tiles]
    assert len({(k.parts[0].summary, k.local_size) for k in kernels}) == len(tiles) > 3
    assert min(tiles[0].tile) > 80


@pytest.mark.parametrize("name", TARGETS)
def test_a_pinned_direct_copy_does_not_give_way(name):
    spec = transpose([48, 80], schedule={"family": "direct", "work_group_size": 2})
    [part] = plan(lower(spec), TARGETS[name], spec.schedule).variants[0].kernels[0].parts
    assert (part.local_size, part.is_portable) == (2, False)


def test_pins_are_kept():
    pins = {"family": "local_tile", "tile": [32, 16], "vector_width": 2, "work_group_size": 64}
    [part] = planned(transpose([256, 256], schedule=pins)).variants[0].kernels[0].parts
    assert part.local_size == 64
    assert part.summary == "reads runs of 32 elements, 2 at a time; writes runs of 16, 2 at a time"


@pytest.mark.parametrize(
    ("pins", "cause"),
    [
        ({"tile": [512, 512]}, "local memory"),
        ({"tile": [64, 64], "work_group_size": 2}, "too much for 2 work-items"),
        ({"work_group_size": 2048}, "more than the 1024"),
        ({"vector_width": 3}, "not one of"),
        ({"vector_width": 8}, "at most 16"),
        ({"family": "direct", "tile": [8, 8]}, "has no tile"),
    ],
)
def test_pins_that_cannot_work_are_refused(pins, cause):
    with pytest.raises(SpecError, match=cause):
        planned(transpose([1024, 1024], schedule=pins))


@pytest.mark.parametrize("name", ["nvidia", "generic", "mali"])
def test_the_tuner_s_first_candidates_can_be_planned(name):
    spec = transpose([300, 500], dtype="float16")
    schedules = candidates(lower(spec), TARGETS[name])
    assert len(set(schedules)) == len(schedules) > 5
    for schedule in schedules[:12]:
        assert planned(spec.replace(schedule=schedule), name).variants


@pytest.mark.parametrize(
    ("vendor", "cache_kb", "is_staged"),
    [("GenuineIntel", 1024, False), ("GenuineIntel", 1280, True), ("AuthenticAMD", 1024, True)],
)
def test_cpus_stage_their_copies_except_old_ones_from_intel(vendor, cache_kb, is_staged):
    target = target_for_device(DeviceFacts("pthread", vendor, "cpu", 4096, cache_kb << 10, 1024, 2))
    [part] = (
        plan(lower(transpose([3, 1 << 24], dtype="uint8")), target).variants[0].kernels[0].parts
    )
    assert ("staged" in part.summary) == is_staged
    [split] = (
        plan(lower(transpose([1 << 24, 3], dtype="uint8")), target).variants[0].kernels[0].parts
    )
    assert ("whole cache lines" in split.summary) == is_staged


@pytest.mark.parametrize(
    ("shape", "strides", "distance"),
    [([400000, 100], [100, 1], 2000), ([4000, 40, 100], [4007, 100, 1], 4007)],
    ids=["the next box", "past an axis of two boxes"],
)
def test_a_cpu_box_of_whole_rows_prefetches_a_later_box(shape, strides, distance):
    tensor = {"shape": shape, "dtype": "float32", "strides": strides}
    spec = parse_spec({"inputs": [tensor], "ops": [{"op": "reverse", "axes": [-1]}]})
    [part] = planned(spec, "cpu").variants[0].kernels[0].parts
    [loop] = part.body.statements
    assert [load.address - loop.values[0].address for load in loop.ahead] == [distance]


@pytest.mark.parametrize("rank", [24, 28])
def test_a_cpu_tiles_many_run_time_axes_within_its_argument_limit(rank):
    perm = random.Random(rank).sample(range(rank), rank)
    spec = transpose([2] * rank, perm, "complex64", name="t")
    launch = launched(workloads.with_runtime_extents(workloads.Workload(spec)), "cpu")
    assert launch.family == "register_tile"
    assert 4 * len(launch.args) + 8 <= TARGETS["cpu"].argument_bytes


@pytest.mark.parametrize("name", ["nvidia", "mali", "cpu"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64", "complex128"])
def test_variants_have_different_names(name, dtype):
    """Each names a kernel. An element as wide as a vector must not make two that are `scalar`."""
    for perm, strides, width in product([[1, 0, 2], [2, 0, 1]], [None, "runtime"], [None, 1]):
        inputs = [{"shape": list("abc"), "dtype": dtype, "strides": strides}]
        spec = transpose([1], perm, inputs=inputs, schedule={"vector_width": width})
        names = [variant.name for variant in planned(spec, name).variants]
        assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("matrix", "dtype"), [([3, 3], "float32"), ([17, 19], "float16"), ([2, 5], "uint8")]
)
def test_a_run_time_batch_of_small_matrices_gets_a_full_tile(matrix, dtype):
    tensor = {"shape": ["n", *matrix], "dtype": dtype}
    spec = parse_spec({"inputs": [tensor], "ops": [{"op": "transpose", "perm": [0, 2, 1]}]})
    [part] = planned(spec).variants[0].kernels[0].parts
    assert part.local_bytes >= 4096
