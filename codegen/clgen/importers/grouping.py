"""The largest connected groups of movement nodes that can each run as one kernel."""

from clgen.expr import symbols_of

from .analysis import Analysis
from .contraction import Contraction
from .model import Movement, Node, Tensor

Group = list[Node]


def find_groups(analysis: Analysis) -> list[Group]:
    """Groups in the order of their first nodes, each in execution order."""
    graph = Contraction()
    vertices: dict[Node, int] = {}
    fusible = []
    for node in analysis.model.nodes:
        fused = _fusible_producers(analysis.movements, node)
        producers = [x.producer for x in _dependencies(analysis, node) if x.producer]
        apart = [vertices[producer] for producer in producers if producer not in fused]
        if apart and node in analysis.movements:
            # A vertex that never merges keeps these producers out of the node's group.
            apart = [graph.add(apart)]
        vertices[node] = graph.add([*apart, *(vertices[producer] for producer in fused)])
        fusible += [(vertices[producer], vertices[node]) for producer in fused]
    graph.merge_along(fusible)

    groups: dict[int, Group] = {}
    for node in analysis.movements:
        groups.setdefault(graph.group(vertices[node]), []).append(node)
    return list(groups.values())


def connected_parts(nodes: Group) -> list[Group]:
    """Split a run of a group's nodes into the parts that tensors connect."""
    neighbours: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for tensor in node.reads:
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


def data_read_by(analysis: Analysis, node: Node) -> list[Tensor]:
    """The tensors whose elements the node needs at run time."""
    if node in analysis.movements:
        return analysis.movements[node].operands
    if node.kind in analysis.model.shape_readers and node.outputs[0].is_known:
        return []
    return node.reads


def _dependencies(analysis: Analysis, node: Node) -> list[Tensor]:
    """What must be ready before the node runs.

    A shape does not need its tensor, only those that first have its dynamic extents.
    """
    if node in analysis.movements:
        return [*data_read_by(analysis, node), *(x for x in node.reads if x.is_known)]
    if data_read_by(analysis, node) or any(x.shape is None for x in node.reads):
        return node.reads
    names = {name for x in node.reads for extent in x.dims for name in symbols_of(extent)}
    return [analysis.dimensions.origins[name].tensor for name in sorted(names)]


def _fusible_producers(movements: dict[Node, Movement], node: Node) -> dict[Node, None]:
    """The movement nodes that feed this one, and agree with it on the quantisation."""
    if node not in movements:
        return {}
    return {
        operand.producer: None
        for operand, quant in zip(movements[node].operands, movements[node].reads, strict=True)
        if operand.producer and operand.producer in movements
        if movements[operand.producer].writes == quant
    }
