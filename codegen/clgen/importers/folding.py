"""Values of the nodes that read only constants and shapes. They are worked out when asked for.

What cannot be worked out exactly, such as arithmetic in floating point on a dynamic extent, stays
in the model. The integers that it gives become symbols, which the host reads from their tensor.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from clgen import reference
from clgen.expr import low
from clgen.spec import SpecError, parse_spec

from .arithmetic import stored_as
from .dimensions import Dimensions, Origin
from .forms import dtype_of, spec_form
from .model import Model, Movement, Node, Tensor, Unsupported, Value
from .moves import fixed

MAX_ELEMENTS = 1 << 20
_MAX_SYMBOLS = 64
# The parameters that may depend on the input data: any value is valid, and none is special.
_BOUNDS = {"Slice": (1, 2), "SLICE": (1, 2), "STRIDED_SLICE": (1, 2)}
# Nodes whose results are not negative if none of their inputs is.
_KEEP_THE_SIGN = {
    *("add", "mul", "div", "floor_div", "min", "minimum", "max", "maximum", "pow", "reciprocal"),
    *("sqrt", "floor", "ceil", "round", "cast", "concat", "concatenation", "pack"),
}
_PICK_FROM_THE_FIRST = {
    *("gather", "slice", "strided_slice", "reshape", "squeeze", "unsqueeze", "expand_dims"),
    *("identity", "castlike", "unpack"),
}


def can_fold(model: Model, node: Node) -> bool:
    """Whether the node's results have fixed shapes, and values that need no input data."""
    if node.defect:
        return False
    if node.kind in model.shape_readers:
        return node.has_input(0)
    if not node.is_pure or not node.outputs or not all(tensor.is_known for tensor in node.reads):
        return False
    # The shape of a tensor of unknown rank is a list of unknown length, but no data either.
    return _are_fixed(node.outputs) or not _are_fixed(node.reads)


def _are_fixed(tensors: list[Tensor]) -> bool:
    return all(isinstance(extent, int) for tensor in tensors for extent in tensor.shape or ())


def fold(model: Model, node: Node, dimensions: Dimensions) -> None:
    """Make the node's results known tensors."""
    results = cache(partial(_evaluate, model, node))

    def result(position: int) -> Value:
        try:
            return results()[position]
        except Unsupported:
            if not _can_be_symbols(tensor := node.outputs[position]):
                raise
            return _symbols(tensor, dimensions, signed=_may_be_negative(model, tensor))

    for position, tensor in enumerate(node.outputs):
        tensor.compute = partial(result, position)
        tensor.needs = [] if node.kind in model.shape_readers else node.reads


def read_at_run_time(node: Node, dimensions: Dimensions) -> Node:
    """The node with symbols for those bounds of a slice that depend on the input data."""
    inputs = list(node.inputs)
    for position in filter(node.has_input, _BOUNDS.get(node.kind, ())):
        if not (tensor := node.input(position)).is_known and _can_be_symbols(tensor):
            inputs[position] = replace(tensor, compute=partial(_symbols, tensor, dimensions, True))
    return replace(node, inputs=inputs)


def _can_be_symbols(tensor: Tensor) -> bool:
    if tensor.dtype not in ("int32", "int64") or tensor.shape is None or not _are_fixed([tensor]):
        return False
    return math.prod(fixed(tensor.shape, "shape")) <= _MAX_SYMBOLS


def _symbols(tensor: Tensor, dimensions: Dimensions, signed: bool) -> Value:
    shape = fixed(tensor.dims, "shape")
    origins = (Origin(tensor, "element", index) for index in range(math.prod(shape)))
    symbols = [dimensions.symbol_at(origin, "value", signed) for origin in origins]
    return np.array(symbols, dtype=object).reshape(shape)


def _may_be_negative(model: Model, tensor: Tensor) -> bool:
    """Follows a tensor that could not be worked out back to those that could."""
    pending, seen = [tensor], set()
    while pending:
        node = pending.pop().producer
        if node in seen or (node and node.kind in model.shape_readers):
            continue
        seen.add(node)
        if not node or node.kind.lower() not in _KEEP_THE_SIGN | _PICK_FROM_THE_FIRST:
            return True
        for source in node.reads if node.kind.lower() in _KEEP_THE_SIGN else node.reads[:1]:
            with suppress(Unsupported):
                if any(not low(item) >= 0 for item in source.value().ravel().tolist()):
                    return True
                continue
            pending.append(source)
    return False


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
            if any(tensor.quant for tensor in node.reads):
                raise ValueError("it computes with quantised numbers")
            objects = [value.astype(object) for value in values]
            return [_result(model.formulas[node.kind](node, *objects), node.outputs[0])]
        if node.kind in model.translators:
            return _move(node, model.translators[node.kind](node))
    except (SpecError, ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Unsupported(f"its parameters come from {node.label!r}: {error}") from error
    raise Unsupported(f"its parameters come from a {node.kind}, which cannot be folded here")


def _result(items: object, tensor: Tensor) -> Value:
    return stored_as(items, dtype_of(tensor)).reshape(fixed(tensor.dims, "shape"))


def _move(node: Node, movement: Movement) -> list[Value]:
    """Run the movement in numpy. Expressions travel as their places in a list."""
    values, sides = ([x.value() for x in some] for some in (movement.operands, movement.sides))
    form = spec_form(movement)
    if all(value.dtype != object for value in values + sides):
        return list(reference.evaluate(parse_spec(form), values + sides))
    is_plain = all(op["op"] != "pad" for op in movement.ops) and not movement.converts
    if not is_plain or any(side.dtype == object for side in sides):
        raise Unsupported(f"its parameters come from a {node.kind} of dynamic dimensions")
    items = [0]  # Place 0 is the fill.
    places = []
    for value in values:
        places.append(len(items) + np.arange(value.size, dtype=np.int64).reshape(value.shape))
        items += value.ravel().tolist()
    form["inputs"][: len(values)] = [{"shape": x.shape, "dtype": "int64"} for x in values]
    moved = reference.evaluate(parse_spec(form), places + sides)
    pool = np.array(items, dtype=object)
    return [_result(pool[part], tensor) for part, tensor in zip(moved, node.outputs, strict=True)]
