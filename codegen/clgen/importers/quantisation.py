"""Spreads quantisation from the nodes that state it to those that only move the integers.

In ONNX, scale and zero point belong to QuantizeLinear and DequantizeLinear. In a spec they belong
to tensors, from the input on. Where two nodes end up with different views of one tensor, they go
into different specs.
"""

from .model import Movement, Node, Quant, Tensor


def spread_quantisation(movements: dict[Node, Movement]) -> None:
    _follow_producers(movements)
    _follow_readers(movements)
    # Side branches of the nodes that have just followed their readers.
    _follow_producers(movements)


def _follow_producers(movements: dict[Node, Movement]) -> None:
    written: dict[Tensor, Quant | None] = {}
    for node, movement in movements.items():
        # Scales that vary belong to the op, whose operand is a plain integer.
        if not any(movement.reads) and movement.ops[0]["op"] != "dequantize":
            _assume(movement, [written.get(operand) for operand in movement.operands])
        written |= dict.fromkeys(node.outputs, movement.writes)


def _follow_readers(movements: dict[Node, Movement]) -> None:
    wanted: dict[Tensor, Quant] = {}
    for node, movement in reversed(movements.items()):
        if not any(movement.reads) and not movement.converts:
            _assume(movement, [wanted.get(result) for result in node.outputs])
        for operand, quant in zip(movement.operands, movement.reads, strict=True):
            if quant:
                wanted[operand] = quant


def _assume(movement: Movement, candidates: list[Quant | None]) -> None:
    if quant := next(filter(None, candidates), None):
        movement.reads = [quant] * len(movement.operands)
        if not movement.converts:
            movement.writes = quant
