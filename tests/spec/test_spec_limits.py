"""Past a limit, the answer is a quick refusal that names it."""

import json
import time
import tracemalloc

import pytest

from clgen.spec import SpecError, load_specs, parse_spec, run_graph

X = {"shape": [2], "dtype": "int8"}
FLIP = {"op": "transpose"}
SPLIT = {"op": "split", "axis": 0, "sizes": [1] * 4000}


def spec_text(shape="[2]", rest=""):
    return f'{{"inputs": [{{"shape": {shape}, "dtype": "int8"}}], "ops": []{rest}}}'


TOO_LARGE = {
    "rank": (lambda: spec_text([1] * 33), "limit of rank 32"),
    "long shape": (lambda: spec_text([-1] * 10**6), "limit of rank 32"),
    "elements": (lambda: spec_text([2**24, 2**24 + 1]), "2^48 elements"),
    "elements beside 0": (lambda: spec_text([0, 2**60]), "2^48 elements"),
    "huge number": (lambda: spec_text([10**400]), "64 bits"),
    "endless number": (lambda: spec_text(f"[{'9' * 10**6}]"), "64 bits"),
    "ops": (lambda: json.dumps({"inputs": [X], "ops": [FLIP] * 1001}), "limit of 1,000"),
    "a file of ops": (lambda: f'{{"ops": [{"{}," * 10**7}{{}}]}}', "limit of 1,000"),
    "ops after much meta": (
        lambda: f'{{"meta": [{"1," * 10**7}1], "ops": [{"{}," * 10**7}{{}}]}}',
        "limit of 1,000",
    ),
    "a late line": (
        lambda: f"{spec_text()}\n" * 10**5 + spec_text([1] * 33),
        "line 100001: shape: the list is past the limit of rank 32",
    ),
    "inline.toml": (lambda: "#\n" * 10**6 + f"ops = [{'{}, ' * 10**7}]", "limit of 1,000"),
    "tables.toml": (
        lambda: "[[specs]]\n[[specs.ops]]\n" * 10**5 + "[[specs.ops]]\n" * 10**6,
        "line 201000: ops: the list is past the limit of 1,000",
    ),
    "inputs": (lambda: json.dumps({"inputs": [X] * 4097, "ops": []}), "limit of 4,096"),
    "results": (
        lambda: json.dumps({"inputs": [X], "ops": [SPLIT] * 200}),
        "ops[1] (split): 8,001",
    ),
    "nesting": (lambda: "[" * 10**6, "64 levels"),
    "meta": (lambda: spec_text(rest=f', "meta": {"[" * 100}{"]" * 100}'), "64 levels"),
    "name": (lambda: spec_text(rest=f', "name": "{"a" * 10**6}"'), "200 characters"),
    "formula": (lambda: spec_text(f'["{"n+" * 10**6}n"]'), "1,000 characters"),
    "deep formula": (lambda: spec_text(f'["{"(" * 400}n{")" * 400}"]'), "64 levels"),
    "wide formula": (lambda: spec_text(f'["{"(a+b)*" * 100}2"]'), "256 terms"),
    "large formula": (lambda: spec_text(f'["{"99999*" * 100}n"]'), "64 bits"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_quick_refusal(tmp_path, name):
    content, limit = TOO_LARGE[name]
    path = tmp_path / name
    path.write_text(content())
    start = time.process_time()
    with pytest.raises(SpecError) as caught:
        load_specs(path)
    assert time.process_time() - start < 2
    assert limit in str(caught.value)
    assert len(str(caught.value)) < len(str(path)) + 300


LONG = [1] * 33
BULK = "a" * 2**19
OPS = 'op = "pad"\npaddings = [' + "[0, 0], " * 32 + "# ], \n]\n"
AT_THE_LIMITS = {
    "a.json": json.dumps(
        {
            "meta": {"bulk": f'{BULK}]}}"', "layers": [{"meta": {}, "shape": LONG}]},
            "inputs": [X | {"shape": [1] * 32}] * 3096,
            "ops": [FLIP] * 1000,
        },
        separators=(" , ", " : "),
    ),
    "a.toml": "".join(
        f"""
        [[specs]]  # {BULK} shape = {LONG}
        inputs = [{{name = "meta", shape = [{"1, " * 32}], dtype = 'int8'}}]
        {meta}
        """
        + f"[[specs.ops]]\n{OPS}" * count
        for count, meta in [
            (1000, f"meta = {{shape = {LONG}}}"),
            (1, f"meta.layer.shape = {LONG}"),
            (1, f'meta = """a "\nshape = {LONG}"""'),
            (1, f"meta = '''a '\nshape = {LONG}'''"),
            (1, f"[specs.meta]\nname = 'x'\n[[specs.meta.layers]]\nshape = {LONG}"),
        ]
    ),
}


@pytest.mark.parametrize("name", AT_THE_LIMITS)
def test_a_large_file_may_reach_the_limits_and_hold_any_meta(tmp_path, name):
    (tmp_path / name).write_text(AT_THE_LIMITS[name])
    assert len(load_specs(tmp_path / name)[0].ops) == 1000


def test_a_huge_file_is_not_read_whole(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as stream:
        stream.truncate(2**30)
    tracemalloc.start()
    with pytest.raises(SpecError, match="64 MiB"):
        load_specs(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**27


def test_the_limits_themselves_are_allowed():
    widest = {"shape": [2**48] + [1] * 31, "dtype": "int8"}
    spec = parse_spec({"inputs": [widest] + [X] * 3095, "ops": [FLIP | {"in": ["x0"]}] * 1000})
    assert len(run_graph(spec, range(3096), lambda index, op, operands: operands)) == 1


def test_results_count_as_tensors():
    spec = parse_spec({"inputs": [X], "ops": [{"op": "unstack", "axis": 0}]})
    with pytest.raises(SpecError, match=r"ops\[0\] \(unstack\): 4,097 tensors"):
        run_graph(spec, [0], lambda index, op, operands: operands * 4096)
