"""From a spec to a program: every op's shape rule and lowering, applied in order."""

from dataclasses import replace

from clgen._catalogue import op_module
from clgen.expr import ge, symbol
from clgen.ir import Buffer, Node, Program
from clgen.ops.common.buffers import buffer_for
from clgen.ops.common.context import Context
from clgen.ops.common.limits import check_shape
from clgen.ops.common.tensor import Tensor
from clgen.ops.common.values import quantisation
from clgen.spec import (
    Input,
    Op,
    Output,
    Spec,
    SpecError,
    input_names,
    op_label,
    run_graph,
    symbol_kinds,
)
from clgen.spec.storages import TEXEL, image_of


def lower(spec: Spec) -> Program:
    """Check a spec's shapes and parameters, and express it in the index form.

    What can be checked now raises `SpecError`; the rest becomes the program's requirements.
    """
    context = Context(dict(symbol_kinds(spec)))
    for name, kind in context.kinds.items():
        if kind == "size":
            context.enter(f"symbol {name}")
            context.require(ge(symbol(name, signed=True), 0), "a size must not be negative")

    def apply(position: int, op: Op, operands: list[Tensor]) -> list[Tensor]:
        context.enter(op_label(position, op.op), operands)
        if any(x.update for x in operands):
            raise context.error("an operand is updated in place, so it can only be an output")
        results: list[Tensor] = op_module(op.op).lower(context, op)
        for result in results:
            check_shape(context, result.shape, "the result")
        image = image_of(dict(op)["target"]) if op.op == "relayout" else None
        return [replace(result, image=image) for result in results]

    named_inputs = zip(input_names(spec), spec.inputs, strict=True)
    inputs = [_input(context, name, _as_read(spec, name, tensor)) for name, tensor in named_inputs]
    context.inputs = inputs
    for name, output, result in run_graph(spec, inputs, apply):
        context.enter(f"output {name}")
        if result.update:
            number = next(i for i, x in enumerate(inputs) if x.node is result.node)
            _check_same_view(context, output, spec.inputs[number])
            context.graph.output_in_place(result.node, name, result.update)
            continue
        if result.image and not output.image:
            output = output.replace(image=result.image)
        buffer = buffer_for(context, name, output, result.dtype, result.shape)
        context.graph.output(_in_texels(context, result.node, buffer), buffer)

    symbols = {name: "float" if kind == "float" else "int" for name, kind in context.kinds.items()}
    program = context.graph.finish(symbols, list(context.requirements.values()))
    _check_in_place(spec, program)
    return program


def _check_same_view(context: Context, output: Output, source: Input) -> None:
    if output.image not in (None, source.image) or (output.strides, output.offset) not in (
        (None, 0),
        (source.strides, source.offset),
    ):
        raise context.error("in place, it lies where its input does; leave out strides and offset")


def _check_in_place(spec: Spec, program: Program) -> None:
    updated = list(program.in_place.values())
    if len(updated) < sum(getattr(op, "in_place", False) for op in spec.ops):
        raise SpecError("outputs: the result of each op that works in place must be an output")
    moves = (move for moves in program.passes for move in moves) if updated else ()
    read = {load.buffer.name for move in moves for load in move.all_loads}
    for name in updated:
        if name in read or updated.count(name) > 1:
            raise SpecError(f"input {name}: it is updated in place, so nothing else may use it")


def _as_read(spec: Spec, name: str, tensor: Input) -> Input:
    """The input, in an image if a relayout reads it from a storage that is one."""
    for at, op in enumerate(() if tensor.image else spec.ops):
        reads_it = name in op.operands if op.operands else at == 0
        if op.op == "relayout" and reads_it and (image := image_of(dict(op)["source"])):
            return tensor.replace(image=image)
    return tensor


def _in_texels(context: Context, x: Node, buffer: Buffer) -> Node:
    """An image's last extent is known, even where the spec has a formula for it."""
    if not buffer.image or x.shape[-1] == TEXEL:
        return x
    return context.graph.view(x, (*x.shape[:-1], TEXEL), lambda point: point)


def _input(context: Context, name: str, tensor: Input) -> Tensor:
    context.enter(f"input {name}")
    shape = context.sizes(tensor.shape, "shape")
    check_shape(context, shape, "shape")
    buffer = buffer_for(context, name, tensor, tensor.dtype, shape)
    node = _in_texels(context, context.graph.input(buffer), buffer)
    if tensor.quantization is None:
        return Tensor(node)
    return Tensor(node, quantisation(context, tensor.dtype, *tensor.quantization))
