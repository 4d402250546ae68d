"""Resize axes by repeating or dropping elements, as ONNX and TFLite do."""

import math
from array import array
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from clgen.expr import Int, all_of, any_of, eq, gt, le, maximum, minimum, select
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.errors import SpecError
from clgen.spec.fields import Axes, Choice, PerAxis, Ratios, Size
from clgen.spec.ops import Op, check_lengths

# The product of two such numbers, with the small factors of a position, fits in 64 bits.
MAX_EXTENT = 2**29

Coordinates = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "asymmetric",
    "align_corners",
    "align_corners_half_pixel",
]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


class ResizeNearest(Op):
    """Each element is the operand's nearest, found in exact arithmetic. See
    [Resizing](#resizing).
    """

    op: Literal["resize_nearest"] = "resize_nearest"
    axes: Axes = Field(description="The axes to resize, such as [1, 2].")
    sizes: PerAxis[Size] | None = Field(
        default=None, description="Their new extents. By default floor(extent * scale)."
    )
    scales: Ratios | None = Field(
        default=None, description="Their ratios, such as [2, 1.5]. By default size / extent."
    )
    coordinates: Annotated[Coordinates, Choice("coordinate rule")] = Field(
        default="half_pixel", description="Where an element of the result lies in the operand."
    )
    rounding: Annotated[Rounding, Choice("rounding")] = Field(
        default="round_prefer_floor", description="How that position becomes an index."
    )

    examples = (
        "--axes 1,2 --scales 2,2 --rank 4",
        "--axes 2,3 --sizes 224,224 --shape n,3,h,w --dtype uint8",
        "--axes 0,1 --sizes oh,ow --rank 3 --coordinates asymmetric --rounding floor",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sizes is None and self.scales is None:
            raise SpecError("give the new extents as 'sizes', or their ratios as 'scales'")
        check_lengths(axes=self.axes, sizes=self.sizes, scales=self.scales)
        return self

    def ratio(self, entry: int) -> Fraction | None:
        """A scale as the simple fraction that its float32 stands for: 0.6 is 3/5."""
        if self.scales is None:
            return None
        scale = array("f", [self.scales[entry]])
        near = (Fraction(scale[0]).limit_denominator(2**bits) for bits in range(150))
        return next(fraction for fraction in near if array("f", [float(fraction)]) == scale)


class _Position(NamedTuple):
    """(step * coordinate + start) / divisor"""

    step: Int
    start: Int
    divisor: Int


def lower(context: Context, op: ResizeNearest) -> list[Tensor]:
    x = context.operand
    axes = [context.axis(axis, x.rank, "axes") for axis in op.axes]
    if len(set(axes)) < len(axes):
        raise context.error(f"axes {list(op.axes)} names an axis twice")
    shape = list(x.shape)
    positions = {}
    for i, axis in enumerate(axes):
        shape[axis], up, down = _extent_and_ratio(context, op, i, axis)
        exact = _position(op.coordinates, x.shape[axis], shape[axis], up, down)
        positions[axis] = _for_floor(exact, op.rounding)

    def source(axis: int, coordinate: Int) -> Int:
        step, start, divisor = positions[axis]
        if _stays_inside(op):
            # Only an empty axis makes these negative. Saying so gives a cheaper division.
            return (maximum(step, 0) * coordinate + maximum(start, 0)) // divisor
        return minimum(maximum(step * coordinate + start, 0) // divisor, x.shape[axis] - 1)

    def index(at: Sequence[Int]) -> list[Int]:
        return [source(axis, c) if axis in positions else c for axis, c in enumerate(at)]

    return [context.view(x, shape, index)]


def _extent_and_ratio(
    context: Context, op: ResizeNearest, entry: int, axis: int
) -> tuple[Int, Int, Int]:
    """An axis's new extent, and the numerator and denominator of its scale."""
    old, ratio = context.operand.shape[axis], op.ratio(entry)
    new = context.size(op.sizes[entry], f"sizes[{entry}]") if op.sizes else None
    if ratio is not None:
        context.require(
            max(ratio.as_integer_ratio()) <= MAX_EXTENT, f"scales[{entry}] is too far from 1"
        )
        new = old * ratio.numerator // ratio.denominator if new is None else new
    assert new is not None
    subject = f"to be resized to {new}, axis {axis} ({old})"
    context.require(any_of(gt(old, 0), eq(new, 0)), f"{subject} must not be empty")
    small = all_of(le(old, MAX_EXTENT), le(new, MAX_EXTENT))
    context.require(small, f"{subject} must keep within 2^29 before and after")
    if ratio is not None:
        return new, *ratio.as_integer_ratio()
    # A size such as "2 * h" has a fixed ratio, which saves a division by a run-time value.
    if old != 0 and isinstance(times := new // old, int) and times and times * old == new:
        return new, times, 1
    return new, maximum(new, 1), old


def _position(rule: Coordinates, old: Int, new: Int, up: Int, down: Int) -> _Position:
    """Where an element of the result lies in the operand, if the scale is up / down."""
    several, gaps = gt(new, 1), maximum(new - 1, 1)
    match rule:
        case "half_pixel":
            return _Position(2 * down, down - up, 2 * up)
        case "half_pixel_symmetric":
            return _Position(2 * down, down - up + old * up - new * down, 2 * up)
        case "pytorch_half_pixel":
            return _Position(2 * down, select(several, down - up, 0), 2 * up)
        case "tf_half_pixel_for_nn":
            return _Position(2 * down, down, 2 * up)
        case "asymmetric":
            return _Position(down, 0, up)
        case "align_corners":
            return _Position(old - 1, 0, gaps)
        case "align_corners_half_pixel":
            return _Position(2 * (old - 1), select(several, old - 1, old), 2 * gaps)


def _for_floor(position: _Position, rounding: Rounding) -> _Position:
    """The position in lowest terms, moved so that rounding it down gives this rounding."""
    step, start, divisor = position
    if rounding == "ceil":
        start += divisor - 1
    elif rounding != "floor":
        start = 2 * start + divisor - int(rounding == "round_prefer_floor")
        step, divisor = 2 * step, 2 * divisor
    common = math.gcd(step, divisor) if isinstance(step, int) and isinstance(divisor, int) else 1
    return _Position(step // common, start // common, divisor // common)


def _stays_inside(op: ResizeNearest) -> bool:
    """Whether every index lies in the operand without clamping, whatever the extents."""
    if op.coordinates == "align_corners":
        return True
    if op.sizes and op.scales:
        return False
    if op.coordinates in ("asymmetric", "tf_half_pixel_for_nn"):
        return op.rounding == "floor"
    return op.coordinates != "align_corners_half_pixel" and op.rounding.startswith("round")
