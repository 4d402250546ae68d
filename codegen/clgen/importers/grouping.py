"""The largest connected groups of movement nodes that can each run as one kernel."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from .analysis import Analysis
from .contraction import Contraction
from .forms import symbols_in
from .model import Movement, Node, Tensor

Group = list[Node]
Reads = dict[Node, list[Tensor]]


def run_time_reads(analysis: Analysis) -> Reads:
    """The nodes that still run once the movement is replaced, each with the tensors it needs.

    Shape arithmetic drops out if all that it fed has become formulas. A movement node needs its
    inputs, and the tensors that hold the symbols of its parameters.
    """
    model = analysis.model
    used = {tensor for node in model.nodes for tensor in node.reads}
    needed = set(model.outputs)
    reads: Reads = {}
    for node in reversed(model.nodes):
        is_folded = any(tensor.is_known for tensor in node.outputs)
        if node in analysis.movements:
            reads[node] = [x for x, _ in analysis.movements[node].inputs] + _origins(analysis, node)
        elif not is_folded or not needed.isdisjoint(node.outputs) or used.isdisjoint(node.outputs):
            reads[node] = node.reads
        needed.update(reads.get(node, ()))
    return dict(reversed(reads.items()))


def find_groups(analysis: Analysis, reads: Reads) -> list[Group]:
    """Groups in the order of their first nodes, each in execution order."""
    graph = Contraction()
    vertices: dict[Node, int] = {}
    fusible = []
    for node, tensors in reads.items():
        fused = _fusible_producers(analysis.movements, node)
        apart = [x.producer for x in tensors if x.producer not in fused] + [node.after]
        if node in analysis.movements:
            apart += [tensor.producer for tensor in _origins(analysis, node)]
        earlier = [vertices[producer] for producer in apart if producer]
        if earlier and node in analysis.movements:
            # A vertex that never merges keeps these producers out of the node's group.
            earlier = [graph.add(earlier)]
        vertices[node] = graph.add([*earlier, *(vertices[producer] for producer in fused)])
        fusible += [(vertices[producer], vertices[node]) for producer in fused]
    graph.merge_along(fusible)

    groups: dict[int, Group] = {}
    for node in analysis.movements:
        groups.setdefault(graph.group(vertices[node]), []).append(node)
    return list(groups.values())


def connected_parts(
    nodes: Group, links: Callable[[Node], Iterable[Tensor]] = attrgetter("reads")
) -> list[Group]:
    """Split a run of a group's nodes into the parts that tensors connect."""
    neighbours: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for tensor in links(node):
            if tensor.producer and tensor.producer in neighbours:
                neighbours[node].append(tensor.producer)
                neighbours[tensor.producer].append(node)
    part_of: dict[Node, Node] = {}
    parts: dict[Node, Group] = {}
    for node in nodes:
        stack = [node]
        while stack:
            member = stack.pop()
            if member not in part_of:
                part_of[member] = node
                stack += neighbours[member]
        parts.setdefault(part_of[node], []).append(node)
    return list(parts.values())


def idle_arithmetic(movements: dict[Node, Movement], nodes: Group, written: list[Tensor]) -> Group:
    """The arithmetic that saves no pass, since it shares no unwritten tensor with a copy.

    Several steps on a model's input save one too. After a computing node, they can join that.
    """
    idle, kept = [], set(written)
    for part in connected_parts(nodes, lambda node: set(movements[node].operands) - kept):
        steps = [node for node in part if movements[node].computes]
        copies = any(not movements[node].is_alias for node in part if node not in steps)
        if not copies and (len(steps) < 2 or movements[part[0]].operands[0].producer):
            idle += steps
    return idle


def _origins(analysis: Analysis, node: Node) -> list[Tensor]:
    names = symbols_in(analysis.movements[node].ops)
    return [analysis.dimensions.origins[name].tensor for name in names]


def _fusible_producers(movements: dict[Node, Movement], node: Node) -> dict[Node, None]:
    """The movement nodes that feed this one, and agree with it on the quantisation."""
    if node not in movements:
        return {}
    return {
        operand.producer: None
        for operand, quant in movements[node].inputs
        if operand.producer and operand.producer in movements
        if movements[operand.producer].writes == quant
    }
