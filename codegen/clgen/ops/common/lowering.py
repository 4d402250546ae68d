"""From a spec to a program: every op's shape rule and lowering, applied in order."""

from clgen._catalogue import op_module
from clgen.expr import ge, symbol
from clgen.ir import Program
from clgen.ops.common.buffers import buffer_for
from clgen.ops.common.context import Context
from clgen.ops.common.limits import check_shape
from clgen.ops.common.tensor import Tensor
from clgen.ops.common.values import quantisation
from clgen.spec import Input, Op, Spec, input_names, op_label, run_graph, symbol_kinds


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
        results: list[Tensor] = op_module(op.op).lower(context, op)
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
