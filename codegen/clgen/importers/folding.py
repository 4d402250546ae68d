"""Values of the nodes that read only constants and shapes. They are worked out when asked for."""

import math
from functools import cache, partial

import numpy as np

from clgen import reference
from clgen.spec import SpecError, parse_spec

from .forms import as_json, dtype_of, input_form
from .model import Model, Movement, Node, Tensor, Unsupported, Value, as_value
from .moves import fixed

MAX_ELEMENTS = 1 << 20


def can_fold(model: Model, node: Node) -> bool:
    """Whether the node's results have fixed shapes, and values that need no input data."""
    if node.defect:
        return False
    if node.kind in model.shape_readers:
        return node.has_input(0)
    if not node.is_pure or not all(tensor.is_known for tensor in node.reads):
        return False
    # The shape of a tensor of unknown rank is a list of unknown length, but no data either.
    return _are_fixed(node.outputs) or not _are_fixed(node.reads)


def _are_fixed(tensors: list[Tensor]) -> bool:
    return all(isinstance(extent, int) for tensor in tensors for extent in tensor.shape or ())


def fold(model: Model, node: Node) -> None:
    """Make the node's results known tensors."""
    results = cache(partial(_evaluate, model, node))

    def result(position: int) -> Value:
        return results()[position]

    for position, tensor in enumerate(node.outputs):
        tensor.compute = partial(result, position)
        tensor.needs = [] if node.kind in model.shape_readers else node.reads


def _evaluate(model: Model, node: Node) -> list[Value]:
    try:
        if node.kind in model.shape_readers:
            return [_result(model.shape_readers[node.kind](node), node.outputs[0])]
        if any(math.prod(fixed(tensor.dims, "shape")) > MAX_ELEMENTS for tensor in node.outputs):
            raise ValueError("it is too large to fold")
        values = [tensor.value() for tensor in node.reads]
        is_symbolic = any(value.dtype == object for value in values)
        if not is_symbolic and (results := model.run(node, values)) is not None:
            return results
        if node.kind in model.formulas:
            objects = [value.astype(object) for value in values]
            return [_result(model.formulas[node.kind](node, *objects), node.outputs[0])]
        if node.kind in model.translators:
            return _move(node, model.translators[node.kind](node))
    except (SpecError, ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Unsupported(f"its parameters come from {node.label!r}: {error}") from error
    raise Unsupported(f"its parameters come from a {node.kind}, which cannot be folded here")


def _result(items: object, tensor: Tensor) -> Value:
    value = as_value(items, reference.numpy_dtype(dtype_of(tensor)))
    return value.reshape(fixed(tensor.dims, "shape"))


def _move(node: Node, movement: Movement) -> list[Value]:
    """Run the movement in numpy. Expressions travel as their places in a list."""
    values = [operand.value() for operand in movement.operands]
    inputs = list(map(input_form, movement.operands, movement.reads))
    ops = as_json(movement.ops)
    if all(value.dtype != object for value in values):
        return list(reference.evaluate(parse_spec({"inputs": inputs, "ops": ops}), values))
    if movement.converts or any(op["op"] == "pad" for op in ops):
        raise Unsupported(f"its parameters come from a {node.kind} of dynamic dimensions")
    items = [0]  # Place 0 is the fill.
    places = []
    for value in values:
        places.append(len(items) + np.arange(value.size, dtype=np.int64).reshape(value.shape))
        items += value.ravel().tolist()
    inputs = [{"shape": list(value.shape), "dtype": "int64"} for value in values]
    moved = reference.evaluate(parse_spec({"inputs": inputs, "ops": ops}), places)
    pool = np.array(items, dtype=object)
    return [_result(pool[part], tensor) for part, tensor in zip(moved, node.outputs, strict=True)]
