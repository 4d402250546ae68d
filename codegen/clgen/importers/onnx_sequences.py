"""A SplitToSequence whose parts are only read at constant positions, as one node."""

from clgen.expr import Int, ceil_div, total

from .model import Movement, Node, OpForm, Tensor, Unsupported
from .moves import WHOLE, Index, axis_in, fixed, reshape, subscript, unary

_FIRST_POSITION = 2


def absorb_readers(nodes: list[Node], returned: list[Tensor]) -> list[Node]:
    """Give each such split the results of its SequenceAt nodes, and leave those out."""
    readers: dict[Tensor, list[Node]] = {}
    for node in nodes:
        for tensor in node.reads:
            readers.setdefault(tensor, []).append(node)
    for split in nodes:
        if split.kind != "SplitToSequence" or split.defect or split.outputs[0] in returned:
            continue
        others = readers.get(split.outputs[0], [])
        if others and all(map(_reads_at_a_constant, others)):
            split.inputs = [*split.inputs, None][:_FIRST_POSITION] + [x.inputs[1] for x in others]
            split.outputs, split.absorbed = [other.outputs[0] for other in others], others
            for tensor in split.outputs:
                tensor.producer = split
    gone = {other for node in nodes for other in node.absorbed}
    return [node for node in nodes if node not in gone]


def _reads_at_a_constant(node: Node) -> bool:
    if node.kind != "SequenceAt" or not node.has_input(1) or len(node.outputs) != 1:
        return False
    source = node.input(1).producer
    return source.kind == "Constant" if source else node.input(1).is_known


def split_to_sequence(node: Node) -> Movement:
    if not node.absorbed:
        raise Unsupported("its sequence is not only read at constant positions")
    shape = node.input(0).dims
    axis = axis_in(node.attributes.get("axis", 0), len(shape))
    ops: list[OpForm] = []
    results = [f"part{number}" for number in range(len(node.outputs))]
    for place, name in enumerate(results, start=_FIRST_POSITION):
        [position] = fixed([node.scalar(place)], "position")
        part = _part(node, position, shape[axis])
        [op] = subscript(shape, [*[WHOLE] * axis, part]) or [reshape(shape)]
        ops.append({**op, "in": ["x0"], "out": [name]})
    movement = unary(node, *ops)
    movement.results = results
    return movement


def _part(node: Node, position: int, extent: Int) -> Index:
    sizes = node.sizes(1) if node.has_input(1) else [1]
    if node.has_input(1) and node.input(1).dims:
        if not -len(sizes) <= position < len(sizes):
            raise Unsupported(f"its sequence has no position {position}")
        start, size = total(sizes[:position]), sizes[position]
    else:
        [size] = fixed(sizes, "size")
        if not node.attributes.get("keepdims", 1):
            if size != 1:
                raise Unsupported(f"it drops an axis of extent {size}")
            return position  # ONNX ignores keepdims if a size is given, but ONNX Runtime does not.
        if size < 1:
            raise Unsupported(f"its parts have size {size}")
        start = size * (position if position >= 0 else ceil_div(extent, size) + position)
    return slice(start, start + size, 1)
