"""From a spec to a program: every op's shape rule and lowering, applied in order."""

from collections.abc import Callable
from typing import Any

from clgen.expr import ge, symbol
from clgen.ir import Program
from clgen.ops import batch, convert, depth, join, pad, rearrange, relayout, reorder, repeat, slices
from clgen.ops.buffers import buffer_for
from clgen.ops.context import Context
from clgen.ops.limits import check_shape
from clgen.ops.tensor import Tensor
from clgen.ops.values import quantisation
from clgen.spec import Input, Op, Spec, input_names, op_label, run_graph, symbol_kinds

LOWERINGS: dict[str, Callable[[Context, Any], list[Tensor]]] = {
    "transpose": reorder.transpose,
    "relayout": relayout.relayout,
    "rearrange": rearrange.rearrange,
    "reshape": reorder.reshape,
    "space_to_batch": batch.space_to_batch,
    "batch_to_space": batch.batch_to_space,
    "space_to_depth": depth.space_to_depth,
    "depth_to_space": depth.depth_to_space,
    "concat": join.concat,
    "stack": join.stack,
    "split": slices.split,
    "unstack": slices.unstack,
    "pad": pad.pad,
    "slice": slices.slice_,
    "strided_slice": slices.strided_slice,
    "tile": repeat.tile,
    "broadcast": repeat.broadcast,
    "reverse": repeat.reverse,
    "roll": repeat.roll,
    "channel_shuffle": reorder.channel_shuffle,
    "cast": convert.cast,
    "quantize": convert.quantize,
    "dequantize": convert.dequantize,
}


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
        results = LOWERINGS[op.op](context, op)
        for result in results:
            check_shape(context, result.shape, "the result")
        return results

    named_inputs = zip(input_names(spec), spec.inputs, strict=True)
    inputs = [_input(context, name, tensor) for name, tensor in named_inputs]
    for name, output, result in run_graph(spec, inputs, apply):
        context.enter(f"output {name}")
        buffer = buffer_for(context, name, output, result.dtype, result.shape)
        context.graph.output(result.node, buffer)

    symbols = {name: "float" if kind == "float" else "int" for name, kind in context.kinds.items()}
    return context.graph.finish(symbols, list(context.requirements.values()))


def _input(context: Context, name: str, tensor: Input) -> Tensor:
    context.enter(f"input {name}")
    shape = context.sizes(tensor.shape, "shape")
    check_shape(context, shape, "shape")
    node = context.graph.input(buffer_for(context, name, tensor, tensor.dtype, shape))
    if tensor.quantization is None:
        return Tensor(node)
    return Tensor(node, quantisation(context, tensor.dtype, *tensor.quantization))
