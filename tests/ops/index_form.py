"""Run a spec through its index form, with no device, and compare that with the reference."""

import numpy as np

from clgen import reference
from clgen.expr import evaluate
from clgen.harness.check.data import season_indices
from clgen.ir.interpreter import interpret
from clgen.ops import lower
from clgen.spec import SpecError, parse_spec


def convert(conversion, array, values):
    """One conversion of the index form, worked out by the reference."""

    def parameters(quant):
        scale = values[quant.scale] if isinstance(quant.scale, str) else quant.scale
        return {"scale": scale, "zero_point": evaluate(quant.zero_point, values)}

    tensor = {"shape": array.shape, "dtype": conversion.source_dtype}
    op = {"op": "cast", "dtype": conversion.dtype}
    if conversion.dequantize:
        tensor |= parameters(conversion.dequantize)
        op["op"] = "dequantize"
    if conversion.quantize:
        op |= {"op": "quantize", "rounding": conversion.rounding, "precision": conversion.precision}
        op |= parameters(conversion.quantize)
    return reference.evaluate(parse_spec({"inputs": [tensor], "ops": [op]}), [array])[0]


def check_call(program, values):
    """Refuse values as a host would: by the first requirement that they break."""
    for requirement in program.requires:
        if not evaluate(requirement.condition, values):
            raise SpecError(requirement.message)


def addresses(buffer, values):
    """Where each element of a tensor lies in its flat buffer."""
    shape = [evaluate(extent, values) for extent in buffer.shape]
    found = np.full(shape, evaluate(buffer.offset, values))
    for coordinates, stride in zip(np.indices(shape, sparse=True), buffer.strides, strict=True):
        found += coordinates * evaluate(stride, values)
    return found


def run(program, buffers, values):
    """The output tensors, after proving that each element, and nothing else, is written once."""
    check_call(program, values)
    tensors = []
    results = interpret(program, buffers, values, convert)
    for output, (flat, writes) in zip(program.outputs, results, strict=True):
        where = addresses(output, values)
        counts = (0, 1) if output.name in program.in_place else (1,)
        assert np.isin(writes[where], counts).all(), f"{output.name} is not written exactly once"
        assert writes.sum() == writes[where].sum(), f"{output.name} is written outside its view"
        tensors.append(flat[where.ravel()].reshape(where.shape))
    return tensors


def random_buffer(buffer, values, rng):
    """Random bits, or for floats mostly values that survive a conversion."""
    size, dtype = evaluate(buffer.span, values), reference.numpy_dtype(buffer.dtype)
    if buffer.dtype == "bool":
        return rng.random(size) < 0.5
    data = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()
    if "float" in buffer.dtype:
        ordinary = rng.random(size) < 0.8
        data[ordinary] = rng.normal(0, 30, ordinary.sum()).astype(dtype)
    return data


def assert_matches_reference(spec, values=None, program=None):
    """Check a spec on random data, and return its outputs."""
    spec, values = parse_spec(spec), values or {}
    program = program or lower(spec)
    check_call(program, values)
    rng = np.random.default_rng(0)
    buffers = [random_buffer(buffer, values, rng) for buffer in program.inputs]
    for number, extent in reference.index_extents(spec, values).items():
        season_indices(rng, buffers[number], extent)
    places = [addresses(buffer, values) for buffer in program.inputs]
    arrays = [flat[at.ravel()].reshape(at.shape) for flat, at in zip(buffers, places, strict=True)]
    got = run(program, buffers, values)
    expected = reference.evaluate(spec, arrays, values)
    bounds = reference.bounds(spec, arrays, values)
    for tensor, wanted, bound in zip(got, expected, bounds, strict=True):
        assert (tensor.shape, tensor.dtype) == (wanted.shape, wanted.dtype)
        assert not reference.mismatches(tensor, wanted, bound).any()
    return got


def one_op(op, *shapes, dtype="int32", **fields):
    """The spec of a single op."""
    return {"inputs": [{"shape": shape, "dtype": dtype, **fields} for shape in shapes], "ops": [op]}
