"""Values that compute with a second tensor, built in the index form and run on the device."""

import numpy as np
import pytest

from clgen.emit.manifest import build_manifest
from clgen.emit.source import write_source
from clgen.ir import Arithmetic, Buffer, Conversion, Graph
from clgen.ir.interpreter import interpret
from clgen.runtime import Executable, memory
from clgen.schedule import TARGETS, plan
from clgen.spec import parse_spec


def scaled(shape, perm, axis, dtype="float32", factors=True):
    """`(x * factor along axis).transpose(perm)`, or without `factors` the transpose alone."""
    graph = Graph()
    x = graph.input(Buffer.dense("x", dtype, shape))
    factor = graph.input(Buffer.dense("factor", "float32", [shape[axis]]))
    y = graph.convert(x, Conversion(dtype, "float32"))
    if factors:
        y = graph.apply(Arithmetic("*"), y, graph.view(factor, shape, lambda at: [at[axis]]))
    y = graph.permute(y, perm)
    graph.output(y, Buffer.dense("y", "float32", y.shape))
    return graph.finish({}, [])


def data(shape, perm, axis, dtype="float32"):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 200, shape).astype(dtype)
    factor = rng.normal(size=shape[axis]).astype(np.float32)
    along = factor.reshape([-1 if k == axis else 1 for k in range(len(shape))])
    return x, factor, (x.astype(np.float32) * along).transpose(perm)


def families(chosen):
    return [kernel.family for kernel in chosen.variants[0].kernels]


def test_the_interpreter_reads_side_operands_at_the_output_s_coordinates():
    case = (3, 5, 7), (2, 0, 1), 1
    x, factor, expected = data(*case)
    [(got, _)] = interpret(scaled(*case), [x.ravel(), factor], {}, None)
    assert got.tolist() == expected.ravel().tolist()


@pytest.mark.parametrize(
    ("target", "family", "case"),
    [
        ("nvidia", "local_tile", ((2, 96, 64), (0, 2, 1), 2)),
        ("nvidia", "local_tile", ((2, 64, 96), (0, 2, 1), 1)),
        ("nvidia", "local_tile", ((67, 131, 3), (2, 1, 0), 0, "uint8")),
        ("nvidia", "local_tile", ((40, 50, 4), (1, 0, 2), 2)),
        ("nvidia", "direct", ((9, 20, 12), (0, 1, 2), 2, "uint8")),
        ("generic", "direct", ((5, 64, 2), (0, 1, 2), 0)),
        ("mali", "register_tile", ((2, 30, 41), (0, 2, 1), 2)),
        ("cpu", "direct", ((9, 20, 32), (0, 1, 2), 2)),
    ],
)
def test_a_factor_for_each_channel_keeps_the_schedule(queue, target, family, case):
    chosen = plan(scaled(*case), TARGETS[target])
    assert families(chosen) == families(plan(scaled(*case, factors=False), TARGETS[target]))
    assert families(chosen) == [family]

    # The spec only lends its name.
    spec = parse_spec(
        {"inputs": [{"shape": [1], "dtype": "int8"}], "ops": [{"op": "reverse", "axes": [0]}]}
    )
    source = write_source(spec.name, [], chosen)
    executable = Executable(source.text, build_manifest(spec, chosen, source), queue)
    x, factor, expected = data(*case)
    got = np.empty(expected.shape, np.float32)
    output = memory.buffer_for(queue, got, filled=False)
    executable.enqueue([memory.upload(queue, x), memory.upload(queue, factor)], [output], {})
    memory.read(queue, output, got)
    np.testing.assert_array_equal(got, expected)
