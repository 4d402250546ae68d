"""Gathers and scatters of both formats."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clgen.spec.limits import MAX_CONSTANTS

from .model import Movement, Node, OpForm, Tensor, Unsupported
from .moves import WHOLE, axis_in, constants, reshape, subscript, unary


def gather(node: Node, axis: int, batch_dims: int = 0) -> Movement:
    """One known index makes a slice, and a constant list is compiled in."""
    shape, indices = node.input(0).dims, node.input(1)
    axis = axis_in(axis, len(shape))
    result = reshape([*shape[:axis], *indices.dims, *shape[axis + 1 :]])
    if batch_dims:
        batch_dims += len(indices.dims) * (batch_dims < 0)
        return _at_indices(node, {"op": "gather", "axis": axis, "batch_dims": batch_dims})
    if indices.is_known and all(extent == 1 for extent in indices.dims):
        with suppress(Unsupported):
            ops = subscript(shape, [*[WHOLE] * axis, *node.sizes(1)])
            return unary(node, *ops, *[result] * bool(indices.dims))
    if listed := constants(indices, MAX_CONSTANTS):
        op = {"op": "gather", "axis": axis, "indices": listed}
        return unary(node, op, *[result] * (len(indices.dims) != 1))
    return _at_indices(node, {"op": "gather", "axis": axis})


def embedding_lookup(node: Node) -> Movement:
    if node.input(1).dtype != node.outputs[0].dtype:
        raise Unsupported("it dequantises its table")
    return gather(replace(node, inputs=[node.input(1), node.input(0)]), 0)


def gather_elements(node: Node) -> Movement:
    """Constant indices that are the same all along the other axes are a plain gather."""
    shape, indices = node.input(0).dims, node.input(1)
    axis = axis_in(node.attributes.get("axis", 0), len(shape))
    is_whole = indices.dims == (*shape[:axis], *indices.dims[axis : axis + 1], *shape[axis + 1 :])
    if is_whole and constants(indices, MAX_CONSTANTS):
        rows = np.moveaxis(indices.value(), axis, -1).reshape(-1, indices.value().shape[axis])
        if (rows == rows[0]).all():
            return unary(node, {"op": "gather", "axis": axis, "indices": rows[0].tolist()})
    return _at_indices(node, {"op": "gather_elements", "axis": axis})


def gather_nd(node: Node) -> Movement:
    """Constant coordinates on fixed axes become a list of places among those axes merged."""
    shape, indices = node.input(0).dims, node.input(1)
    if batch_dims := node.attributes.get("batch_dims"):
        return _at_indices(node, {"op": "gather_nd", "batch_dims": batch_dims})
    if indices.dims and constants(indices, MAX_CONSTANTS):
        *rows, depth = indices.value().shape
        extents = [extent for extent in shape[:depth] if isinstance(extent, int)]
        points = indices.value().reshape(-1, depth).astype(np.int64)
        if len(extents) == depth and ((points < extents) & (~points < extents)).all():
            places = np.ravel_multi_index(tuple(points.T), extents, "wrap").tolist()
            merged = reshape([int(np.prod(extents)), *shape[depth:]])
            op = {"op": "gather", "axis": 0, "indices": places}
            return unary(node, merged, op, reshape([*rows, *shape[depth:]]))
    return _at_indices(node, {"op": "gather_nd"})


def scatter_nd(node: Node) -> Movement:
    if node.attributes.get("reduction", "none") != "none":
        raise Unsupported("it has a reduction")
    op = {"op": "scatter_nd", "in": ["x0", "x2", "x1"]}
    return _updated(node, node.input(2), op, node.input(1))


def dynamic_update_slice(node: Node) -> Movement:
    if begin := constants(node.input(2)):
        return _updated(node, node.input(1), {"op": "update_slice", "begin": begin})
    return _updated(node, node.input(1), {"op": "update_slice"}, node.input(2))


def tensor_scatter(node: Node) -> Movement:
    op: OpForm = {"op": "update_slice", "axes": [node.attributes.get("axis", -2)]}
    if not node.has_input(2):
        return _updated(node, node.input(1), {**op, "begin": [0]})
    if node.attributes.get("mode") == "circular":
        op["mode"] = "wrap"
    return _updated(node, node.input(1), {**op, "batch_dims": 1}, node.input(2))


def _at_indices(node: Node, op: OpForm) -> Movement:
    return replace(unary(node, op), sides=[node.input(1)])


def _updated(node: Node, update: Tensor, op: OpForm, *sides: Tensor) -> Movement:
    quant = node.input(0).quant
    return Movement([node.input(0), update], [op], [quant, quant], quant, list(sides))
