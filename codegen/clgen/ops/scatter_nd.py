"""Replace the slices that rows of coordinates name."""

from collections.abc import Sequence
from typing import Literal

from clgen.expr import Int, all_of, any_of, ceil_div, dot, eq, ge, le, lt, ne, product, select
from clgen.ir import Update, coordinates, dense_strides
from clgen.ops.common.context import Context
from clgen.ops.common.indices import (
    InPlace,
    check_indices,
    check_update,
    depth_of,
    expect_shape,
    in_place,
)
from clgen.ops.common.tensor import Tensor
from clgen.spec.ops import Op

# Up to this many indices are compared in the one launch. In a copy, every element pays for that.
_MOST_COMPARED, _MOST_COMPARED_IN_PLACE = 8, 64
_MAX_UPDATES = 2**31 - 1


class ScatterNd(Op):
    """ONNX's ScatterND of an operand, indices and updates. The last of equal indices wins. See
    [Indexing](indexing.md#scatter).
    """

    op: Literal["scatter_nd"] = "scatter_nd"
    in_place: InPlace = False

    arity = 3
    examples = ("--rank 2", "--shape 4096,128 --shape 2,1 --shape 2,128 --in-place")

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape = super().open_shape(rank, operand)
        shapes: list[list[int | str]] = [shape, ["count", 1], ["count", *shape[1:]]]
        return shapes[operand]

    def open_dtype(self, first: str, operand: int) -> str:
        return "int32" if operand == 1 else first


def lower(context: Context, op: ScatterNd) -> list[Tensor]:
    (x, indices, updates), graph = context.operands, context.graph
    check_indices(context, indices)
    check_update(context, updates)
    depth, rows = depth_of(context, indices), indices.shape[:-1]
    expect_shape(context, updates.shape, [*rows, *x.shape[depth:]], "the updates")
    if depth == 0:
        raise context.error("the last axis of the indices must hold at least one coordinate")
    count, extents = product(rows), x.shape[:depth]
    context.require(le(count, _MAX_UPDATES), f"the updates ({count}) must be fewer than 2^31")
    if count == 0 or 0 in x.shape:
        nothing = Update(updates.node, (), guard=0)
        return [in_place(context, nothing) if op.in_place else x]
    listed = graph.reshape(indices.node, [count, depth])
    values = context.view(updates, [*rows, *x.shape[depth:]], list).node
    values = graph.reshape(values, [count, *x.shape[depth:]])
    # Each axis has one more slot, for the indices that are out of its range.
    slots = [extent + 1 for extent in extents]

    def place(number: Int) -> list[Int]:
        return [graph.index(listed, [number, k], n, n, strict=True) for k, n in enumerate(extents)]

    def slot(point: Sequence[Int]) -> Int:
        return dot(point, dense_strides(slots))

    most = _MOST_COMPARED_IN_PLACE if op.in_place else _MOST_COMPARED
    few = count if isinstance(count, int) and count * depth <= most else 0

    def winner(point: Sequence[Int]) -> Int:
        """1 more than the number of the last update at these coordinates, or 0."""
        if few:
            found: Int = 0
            for k in range(few):
                found = select(eq(slot(place(k)), slot(point)), k + 1, found)
            return found
        size = ceil_div(product(slots), 4) * 4  # So that vectors can clear it in any call.
        noted = graph.winners(size, count, lambda k: slot(place(k)), whole=not op.in_place)
        return graph.index(noted, [slot(point)], 0, count)

    if not op.in_place:
        at = coordinates(x.shape)
        last = winner(at[:depth])
        return [x.moved(graph.either(ge(last, 1), values, [last - 1, *at[depth:]], x.node))]
    number, *rest = coordinates(values.shape)
    point = place(number)
    inside = (lt(at, extent) for at, extent in zip(point, extents, strict=True))
    apart = (any_of(ge(number, k), ne(slot(place(k)), slot(point))) for k in range(1, few))
    guard = all_of(*inside, all_of(*apart) if few else eq(winner(point), number + 1))
    return [in_place(context, Update(values, [*point, *rest], guard))]
