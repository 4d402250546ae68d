"""What the specs save: launches, memory traffic, and copies that views would avoid."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from clgen.expr import evaluate
from clgen.spec import DTYPES

from .analysis import Analysis
from .forms import PACKED
from .model import Node, Tensor
from .qdq import kept_as_integers
from .specs import Kernel, describe_node
from .wiring import Wired

_JOINS = ("concat", "stack")
_SPLITS = ("split", "unstack")


def kernel_savings(analysis: Analysis, kernel: Kernel) -> dict[str, int]:
    """Totals over all uses, against a runtime that aliases reshapes and moves integers as such."""
    copies = {id(group): _copies(analysis, group) for group in kernel.groups}
    launched = [group for group in kernel.groups if copies[id(group)]]
    scratch = sum(evaluate(buffer.bytes, _ones()) for buffer in kernel.plan.program.scratch)
    return {
        "uses": len(kernel.groups),
        "nodes": sum(1 + len(node.absorbed) for group in kernel.groups for node in group.nodes),
        "launches_before": sum(map(len, copies.values())),
        "launches_after": len(launched) * len(kernel.plan.variants[0].kernels),
        "bytes_before": sum(map(sum, copies.values())),
        "bytes_after": sum(_fused_traffic(analysis, g) + 2 * scratch for g in launched),
    }


def _copies(analysis: Analysis, group: Wired) -> list[int]:
    """The bytes of each launch that a runtime makes for these nodes."""
    movements = {node: analysis.movements[node] for node in group.nodes}
    integers = kept_as_integers(movements, analysis.dequantised)
    copies = []
    for node, movement in movements.items():
        tensors = [*movement.operands, *node.outputs]
        is_constant = all(tensor.is_known for tensor in node.reads)
        is_skipped = movement.converts and (is_constant or not integers.keys().isdisjoint(tensors))
        if not movement.is_alias and not is_skipped:
            copies.append(_traffic(movement.operands, movement.sides, node.outputs, integers))
    # Requantising is one pass, however many nodes spell it.
    if not copies and any(op["op"] == "quantize" for op in group.form["ops"]):
        return [_fused_traffic(analysis, group)]
    return copies


def _ones() -> dict[str, int]:
    return defaultdict(lambda: 1)


def _elements(tensor: Tensor) -> int:
    return math.prod(max(evaluate(extent, _ones()), 0) for extent in tensor.dims)


def _fused_traffic(analysis: Analysis, group: Wired) -> int:
    sides = {x for node in group.nodes for x in analysis.movements[node].sides}
    data = [tensor for tensor in group.inputs if tensor not in sides]
    return _traffic(data, sides.intersection(group.inputs), group.outputs, {})


def _traffic(
    data: list[Tensor], sides: Iterable[Tensor], outputs: list[Tensor], dtypes: dict[Tensor, str]
) -> int:
    """Bytes written plus bytes read. No more elements of the data are read than are written."""

    def width(tensor: Tensor) -> float:
        dtype = dtypes.get(tensor, str(tensor.dtype))
        return 0.5 if dtype in PACKED else DTYPES[dtype].size

    def size(tensors: Iterable[Tensor]) -> float:
        return sum(_elements(tensor) * width(tensor) for tensor in tensors)

    needed = sum(map(_elements, outputs)) * max(map(width, data), default=0)
    return math.ceil(size(outputs) + size(sides) + min(size(set(data)), needed))


def possible_views(analysis: Analysis) -> list[dict[str, Any]]:
    """The concats and splits whose parts could all live inside the whole."""
    placed: set[Tensor] = set()
    views = []
    for node, movement in analysis.movements.items():
        op = movement.ops[0]
        if op["op"] in _JOINS:
            parts, whole = movement.operands, node.outputs[0]
        elif op["op"] in _SPLITS:
            parts, whole = node.outputs, movement.operands[0]
        else:
            continue
        requantises = any(quant != movement.writes for quant in movement.reads)
        # A tensor has only one place in memory.
        if not requantises and len(set(parts)) == len(parts) and placed.isdisjoint(parts):
            placed.update(parts)
            views.append(_view(node, whole, op["axis"]))
    return views


def _view(node: Node, whole: Tensor, axis: int) -> dict[str, Any]:
    """The parts are dense if no axis of the whole is slower than the one that is cut."""
    is_dense = all(extent == 1 for extent in whole.dims[:axis])
    return {**describe_node(node), "axis": axis % len(whole.dims), "dense": is_dense}
