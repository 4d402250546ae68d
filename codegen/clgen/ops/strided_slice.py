"""Take begin:end:stride on each axis, as TensorFlow does."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from clgen.expr import Int, all_of, ceil_div, ge, gt, lt, maximum, minimum, ne, select
from clgen.ops.common.context import Context
from clgen.ops.common.tensor import Tensor
from clgen.spec.errors import SpecError
from clgen.spec.fields import Mask, PerAxis, Signed
from clgen.spec.limits import MAX_ELEMENTS
from clgen.spec.ops import Op, check_lengths


class StridedSlice(Op):
    """TensorFlow's `strided_slice`. Bounds clamp as in Python, and axes past the lists are kept
    whole.
    """

    op: Literal["strided_slice"] = "strided_slice"
    begin: PerAxis[Signed] = Field(description="The first index on each axis.")
    end: PerAxis[Signed] = Field(description="The index to stop before on each axis.")
    strides: PerAxis[Signed] | None = Field(default=None, description="The steps. By default 1.")
    begin_mask: Mask = Field(default=0, description="Bit i set: ignore begin[i].")
    end_mask: Mask = Field(default=0, description="Bit i set: ignore end[i].")
    shrink_axis_mask: Mask = Field(default=0, description="Bit i set: take begin[i], drop axis i.")

    examples = (
        "--begin 0,1 --end 640,640 --strides 2,2 --shape 640,640",
        "--begin 0,0 --end 0,0 --strides 1,2 --end-mask 3",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_lengths(begin=self.begin, end=self.end, strides=self.strides)
        if self.strides and 0 in self.strides:
            raise SpecError(f"strides: a step cannot be 0, got {list(self.strides)}")
        return self

    def implied_rank(self) -> int | None:
        return len(self.begin)


def lower(context: Context, op: StridedSlice) -> list[Tensor]:
    x = context.operand
    count = len(op.begin)
    strides = [1] * count if op.strides is None else op.strides
    if count > x.rank:
        raise context.error(f"begin has {count} entries, more than the rank ({x.rank})")

    starts: list[Int] = [0] * x.rank
    steps: list[Int] = [1] * x.rank
    sizes = dict(enumerate(x.shape))
    for axis, extent in enumerate(x.shape[:count]):
        begin, end = context.integer(op.begin[axis]), context.integer(op.end[axis])
        step = context.integer(strides[axis])
        context.require(ne(step, 0), f"strides[{axis}] ({step}) must not be 0")
        if op.shrink_axis_mask >> axis & 1:
            inside = all_of(ge(begin, -extent), lt(begin, extent))
            context.require(inside, f"begin[{axis}] ({begin}) must lie in axis {axis} ({extent})")
            starts[axis] = _from_front(begin, extent)
            del sizes[axis]
        else:
            first = None if op.begin_mask >> axis & 1 else begin
            last = None if op.end_mask >> axis & 1 else end
            starts[axis], sizes[axis], steps[axis] = _range(first, last, step, extent)

    def index(coordinates: Sequence[Int]) -> list[Int]:
        kept = dict(zip(sizes, coordinates, strict=True))
        return [starts[axis] + kept.get(axis, 0) * steps[axis] for axis in range(x.rank)]

    return [context.view(x, list(sizes.values()), index)]


def _from_front(position: Int, extent: Int) -> Int:
    return select(lt(position, 0), position + extent, position)


def _range(begin: Int | None, end: Int | None, step: Int, extent: Int) -> tuple[Int, Int, Int]:
    """The start, length and step of Python's `range(extent)[begin:end:step]`."""
    forwards = gt(step, 0)
    lowest, highest = select(forwards, 0, -1), select(forwards, extent, extent - 1)

    def clamp(bound: Int | None, default: Int) -> Int:
        if bound is None:
            return default
        if isinstance(bound, int) and abs(bound) > MAX_ELEMENTS:
            return lowest if bound < 0 else highest
        # Hosts work out both branches, and the largest int64 is a common way to say "the end".
        from_the_end = maximum(minimum(bound, 0) + extent, lowest)
        return select(ge(bound, 0), minimum(bound, highest), from_the_end)

    if isinstance(step, int):
        step = max(-MAX_ELEMENTS, min(step, MAX_ELEMENTS))
    start = clamp(begin, select(forwards, lowest, highest))
    stop = clamp(end, select(forwards, highest, lowest))
    distance = maximum(select(forwards, stop - start, start - stop), 0)
    length = ceil_div(distance, maximum(step, -step, 1))
    return start, length, 1 if length in (0, 1) else step
