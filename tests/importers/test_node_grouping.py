"""Which nodes share a kernel, and which kernels share a spec."""

import graphlib
import random
import time

import pytest

from clgen.importers import import_model
from clgen.importers.contraction import Contraction

from .checks import groups, instances
from .onnx_tools import import_and_check, parse, save


def is_acyclic(edges, group):
    sorter = graphlib.TopologicalSorter()
    for source, target in edges:
        if group(source) != group(target):
            sorter.add(group(target), group(source))
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return False
    return True


def test_random_graphs_merge_as_far_as_they_can_without_a_cycle():
    rng = random.Random(0)
    for _ in range(600):
        count, share = rng.randint(2, 40), rng.choice([0.5, 0.7, 0.9])
        movable = [rng.random() < share for _ in range(count)]
        graph, edges = Contraction(), []
        for vertex in range(count):
            sources = rng.sample(range(vertex), min(vertex, rng.randint(0, 3)))
            graph.add(sources)
            edges += [(source, vertex) for source in sources]
        fusible = [edge for edge in edges if movable[edge[0]] and movable[edge[1]]]
        graph.merge_along(fusible)
        group = [graph.group(vertex) for vertex in range(count)]

        assert is_acyclic(edges, group.__getitem__)
        assert all(movable[v] or group.count(group[v]) == 1 for v in range(count))
        for source, target in fusible:
            if group[source] != group[target]:
                merged = [group[source] if g == group[target] else g for g in group]
                assert not is_acyclic(edges, merged.__getitem__)


def test_a_tensor_that_others_read_becomes_an_output(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,4] x) => (float[] y, float[] z, float[] c) {
            a = Transpose(x)
            z = Relu(a)
            b, unused = Split<num_outputs=2>(a)
            c = Flatten<axis=0>(b)
            y = Concat<axis=0>(c, c)
        }""",
    )
    [(_, use)] = instances(imported)
    assert (use["inputs"], use["outputs"]) == (["x"], ["a", "c", "y"])


def test_two_groups_never_wait_for_each_other(tmp_path):
    """Either pair could merge, but not both."""
    imported = import_and_check(
        tmp_path,
        """g (float[2,2] x) => (float[] y, float[] z) {
            a = Transpose(x)
            b = Identity(x)
            p = Relu(a)
            q = Relu(b)
            y = Concat<axis=0>(a, q)
            z = Concat<axis=0>(b, p)
        }""",
    )
    assert groups(imported) == [["Concat"], ["Identity"], ["Transpose", "Concat"]]


def test_a_shape_that_waits_for_the_groups_own_result(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,3] x) => (float[] y) {
            a = Transpose(x)
            found = NonZero(a)
            times = Shape(found)
            y = Tile(a, times)
        }""",
    )
    assert groups(imported) == [["Tile"], ["Transpose"]]


def test_groups_that_differ_only_in_their_symbols_share_a_spec(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[n,3] x, float[m,3] w, float[n,4] v) => (float[] a, float[] b, float[] c) {
            a = Transpose(x)
            b = Transpose(w)
            c = Transpose(v)
        }""",
        sizes=[{"n": 2, "m": 5}],
    )
    assert [len(spec.meta["instances"]) for spec in imported.specs] == [2, 1]


def test_a_group_past_the_limit_of_a_spec_is_cut(tmp_path):
    body = "\n".join(f"t{i + 1} = Transpose(t{i})" for i in range(1100))
    imported = import_and_check(tmp_path, f"g (float[2,3] t0) => (float[] t1100) {{ {body} }}")
    assert [len(spec.ops) for spec in imported.specs] == [1000, 100]


def test_a_group_with_too_many_tensors_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("clgen.spec.limits.MAX_TENSORS", 4)
    body = "\n".join(f"t{i + 1} = Transpose(t{i})" for i in range(8))
    imported = import_and_check(tmp_path, f"g (float[2,3] t0) => (float[] t8) {{ {body} }}")
    assert sorted(map(len, groups(imported))) == [2, 3, 3]


def test_savings(tmp_path):
    imported = import_and_check(
        tmp_path,
        """g (float[2,4] x, float[4,1] w) => (float[] y, float[] again, float[] p, float[] q) {
            a = Transpose(x)
            y = Concat<axis=1>(a, w)
            r = Relu(y)
            again = Concat<axis=0>(r, r)
            p, q = Split<num_outputs=2>(r)
        }""",
    )
    first = imported.summary["specs"][0]
    assert (first["launches_before"], first["launches_after"]) == (2, 1)
    assert (first["bytes_before"], first["bytes_after"]) == (2 * 32 + 2 * 48, 2 * 48)
    views = [(view["index"], view["dense"]) for view in imported.summary["views"]]
    assert views == [(1, False), (4, True)]


LAYERS = {
    "chain": "a{i} = Transpose(h{i})\n b{i} = Identity(a{i})\n h{j} = Relu(b{i})",
    "residual": "a{i} = Transpose(h{i})\n b{i} = Relu(a{i})\n c{i} = Concat<axis=0>(a{i}, b{i})\n"
    "h{j} = MatMul(w, c{i})",
    "shared operand": "c{i} = Concat<axis=0>(mask, h{i})\n h{j} = MatMul(w, c{i})",
}


@pytest.mark.parametrize("layer", LAYERS)
def test_time_grows_linearly(layer, tmp_path):
    def seconds(count):
        body = "\n".join(LAYERS[layer].format(i=i, j=i + 1) for i in range(count))
        text = f"""g (float[2,2] h0, float[2,4] w) => (float[] h{count}) {{
            mask = Transpose(h0)\n{body} }}"""
        path = save(tmp_path, parse(text))
        start = time.process_time()
        assert import_model(path).summary["not_taken"] == []
        return time.process_time() - start

    seconds(1)
    assert seconds(600) < 25 * seconds(60)
