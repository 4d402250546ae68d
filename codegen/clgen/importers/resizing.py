"""Nearest-neighbour resizing.

The op finds each element in exact arithmetic, and the runtimes in float32. The two can part on a
tie, so both are compared, and an axis on which they part is a gather at the runtime's indices.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clgen import reference
from clgen.expr import Int, exact_div
from clgen.spec import parse_spec
from clgen.spec.limits import MAX_CONSTANTS

from .model import Movement, Node, OpForm, Unsupported, Value
from .moves import axes_in, fixed, same_length, unary

# The runtime's indices for one axis, from its old and new extents and the scale, if one is given.
Indices = Callable[[int, int, float | None], Value]

_F = np.float32
_HALF = _F(0.5)
# At a whole ratio, an element's source does not depend on the extent, so one sample stands for all.
_SAMPLE = 1024
_MAX_EXTENT = 1 << 20
_ONNX_POSITIONS: dict[str, Callable[[Value, Any, Any, Any], Any]] = {
    "half_pixel": lambda x, scale, old, new: (x + _HALF) / scale - _HALF,
    "pytorch_half_pixel": lambda x, scale, old, new: ((x + _HALF) / scale - _HALF) * (new > 1),
    "tf_half_pixel_for_nn": lambda x, scale, old, new: (x + _HALF) / scale,
    "asymmetric": lambda x, scale, old, new: x / scale,
    "align_corners": lambda x, scale, old, new: x * (old - 1) / max(new - 1, _F(1)),
}
_ROUNDINGS: dict[str, Callable[[Value], Any]] = {
    "round_prefer_floor": lambda x: np.ceil(x.astype(float) - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x.astype(float) + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_KEPT_RATIOS: dict[str, Callable[[Any], Any]] = {"not_larger": np.min, "not_smaller": np.max}


def onnx_resize(node: Node) -> Movement:
    """Resize and Upsample. Their early forms have two inputs, and no choice of coordinates."""
    shape, option = node.input(0).dims, node.attributes.get
    if option("mode", "nearest") != "nearest":
        raise Unsupported("it interpolates")
    axes = axes_in(option("axes", range(len(shape))), len(shape))
    scales: list[Any] = [None] * len(axes)
    if node.has_input(3) and node.sizes(3):
        sizes = node.sizes(3)
        if pick := _KEPT_RATIOS.get(option("keep_aspect_ratio_policy", "stretch")):
            same_length(axes=axes, sizes=sizes)
            old = np.array(fixed([shape[axis] for axis in axes], "input shape"), _F)
            if not old.all():
                raise Unsupported("it keeps the aspect ratio of an empty tensor")
            scale = pick(np.array(fixed(sizes, "sizes"), _F) / old)
            scales = [float(scale)] * len(axes)
            sizes = _ROUNDINGS["round_prefer_ceil"](scale * old).astype(int).tolist()
    else:
        scales, scaled = list(_scales(node).values()), scaled_shape(node)
        sizes = [extent for axis in axes if (extent := scaled[axis]) is not None]
        if len(sizes) < len(axes):
            raise Unsupported(
                "it scales a dynamic extent by a fraction; set the dynamic dimensions"
            )
    same_length(axes=axes, sizes=sizes)

    coordinates = option("coordinate_transformation_mode", "half_pixel")
    rounding = option("nearest_mode", "round_prefer_floor")
    if len(node.inputs) == 2:
        coordinates, rounding = "asymmetric", "ceil" if min(scales, default=1) < 1 else "floor"
        if rounding == "ceil" and max(scales) > 1:
            raise Unsupported("it rounds up on some axes and down on others")
    if coordinates not in _ONNX_POSITIONS or rounding not in _ROUNDINGS:
        raise Unsupported(f"its coordinates are {coordinates}, rounded by {rounding}")
    if sizes == [shape[axis] for axis in axes]:
        return unary(node)
    # ONNX Runtime copies an axis whose scale is 1, whatever the coordinates.
    targets = {
        axis: (size, scale)
        for axis, size, scale in zip(axes, sizes, scales, strict=True)
        if (size != shape[axis] if scale is None else scale != 1)
    }
    indices = partial(_onnx_indices, coordinates, rounding)
    return _resize(node, targets, {"coordinates": coordinates, "rounding": rounding}, indices)


def tflite_resize(node: Node) -> Movement:
    shape, sizes = node.input(0).dims, node.sizes(1)
    if len(shape) != 4 or len(sizes) != 2:
        raise Unsupported("it needs an operand of rank 4, and two sizes")
    corners, centres = (bool(node.attributes.get(x)) for x in ("AlignCorners", "HalfPixelCenters"))
    coordinates = [
        "asymmetric",
        "tf_half_pixel_for_nn",
        "align_corners",
        "align_corners_half_pixel",
    ]
    rule = {
        "coordinates": coordinates[2 * corners + centres],
        "rounding": "round_prefer_ceil" if corners else "floor",
    }
    targets = {axis: (size, None) for axis, size in enumerate(sizes, start=1)}
    return _resize(node, {**targets}, rule, partial(_tflite_indices, corners, centres))


def scaled_shape(node: Node) -> list[Int | None]:
    """The result's shape by the scales. ONNX Runtime multiplies in float32."""
    shape: list[Int | None] = list(node.input(0).dims)
    for axis, scale in _scales(node).items():
        extent, (up, down) = node.input(0).dims[axis], scale.as_integer_ratio()
        if isinstance(extent, int):
            shape[axis] = int(_F(extent) * _F(scale))
        else:
            shape[axis] = extent * up // down if 1 in (up, down) else None
    return shape


def _scales(node: Node) -> dict[int, float]:
    rank = len(node.input(0).dims)
    axes = axes_in(node.attributes.get("axes", range(rank)), rank)
    scales = node.input(1 if len(node.inputs) == 2 else 2).value().ravel().tolist()
    same_length(axes=axes, scales=scales)
    if not all(0 < scale < _MAX_EXTENT for scale in scales):
        raise Unsupported(f"its scales {scales} are out of range")
    return dict(zip(axes, map(float, scales), strict=True))


def _resize(
    node: Node, targets: dict[int, tuple[Int, float | None]], rule: OpForm, indices: Indices
) -> Movement:
    """`targets` has each resized axis's new extent, and its scale if the model gives one."""
    gathers: dict[int, OpForm] = {}
    for axis, (new, scale) in targets.items():
        old = node.input(0).dims[axis]
        is_fixed = isinstance(old, int) and isinstance(new, int)
        if not isinstance(old, int) or not isinstance(new, int):
            ratio = scale or exact_div(new, old)
            if not isinstance(ratio, int | float) or "align_corners" in rule["coordinates"]:
                raise Unsupported("its ratio depends on dynamic dimensions; set those")
            old, new = _SAMPLE, int(_SAMPLE * ratio)
        if not 0 < min(old, new) <= max(old, new) <= _MAX_EXTENT:
            raise Unsupported(f"it resizes an axis from {old} to {new}")
        source = {"shape": [old], "dtype": "int64"}
        spec = parse_spec({"inputs": [source], "ops": [_op({0: (new, scale)}, rule)]})
        [exact] = reference.evaluate(spec, [np.arange(old, dtype=np.int64)])
        picked = np.clip(indices(old, new, scale), 0, old - 1).astype(int)
        if np.array_equal(exact, picked):
            continue
        if not is_fixed or new > MAX_CONSTANTS:
            raise Unsupported("its runtime's float32 rounding picks other elements at these sizes")
        gathers[axis] = {"op": "gather", "axis": axis, "indices": picked.tolist()}
    others = {axis: target for axis, target in targets.items() if axis not in gathers}
    return unary(node, *gathers.values(), *([_op(others, rule)] if others else []))


def _op(targets: dict[int, tuple[Int, float | None]], rule: OpForm) -> OpForm:
    sizes, scales = map(list, zip(*targets.values(), strict=True))
    op = {"op": "resize_nearest", "axes": list(targets), "sizes": sizes, **rule}
    if None in scales:
        return op
    if all(float(scale).is_integer() for scale in scales):
        del op["sizes"]
    return {**op, "scales": scales}


def _onnx_indices(coordinates: str, rounding: str, old: int, new: int, scale: float | None) -> Any:
    x, ratio = np.arange(new, dtype=_F), _F(scale or _F(new) / _F(old))
    return _ROUNDINGS[rounding](_ONNX_POSITIONS[coordinates](x, ratio, _F(old), _F(new)))


def _tflite_indices(corners: bool, centres: bool, old: int, new: int, _: float | None) -> Any:
    step = _F(old - 1) / _F(new - 1) if corners and new > 1 else _F(old) / _F(new)
    positions = (np.arange(new, dtype=_F) + _HALF * centres) * step
    return _ROUNDINGS["round_prefer_ceil" if corners else "floor"](positions)
