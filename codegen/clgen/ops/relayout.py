"""Convert between named layouts, plain or blocked."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from clgen.expr import Int, ceil_div, eq, le
from clgen.ops.common.context import Context
from clgen.ops.common.factors import Grouping, regroup
from clgen.ops.common.steps import crop, pad_constant
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.errors import SpecError, unknown
from clgen.spec.layouts import Layout
from clgen.spec.ops import Op, keyword


class Relayout(Op):
    """The tensor in another [layout](#layouts)"""

    op: Literal["relayout"] = "relayout"
    source: fields.LayoutName = keyword("from", "The operand's layout or storage, such as NHWC.")
    target: fields.LayoutName = keyword("to", "The result's, such as NCHW4c or mnn-image.")
    sizes: fields.NamedSizes = Field(
        default={}, description='The true extents of blocked axes, such as {"C": 3}.'
    )

    examples = (
        "--from NHWC --to NCHW",
        "--from NCHW --to NCHW4c --shape 1,58,56,56 --dtype float16",
        "--from NC4HW4 --to NHWC --sizes C=3 --shape 1,1,224,224,4",
    )

    @field_validator("sizes")
    @classmethod
    def _in_capitals(cls, sizes: Mapping[str, int | str]) -> dict[str, int | str]:
        capitals = {letter.upper(): size for letter, size in sizes.items()}
        if len(capitals) < len(sizes):
            raise SpecError("an axis is given twice, in two letter cases; remove one")
        return capitals

    @model_validator(mode="after")
    def _check(self) -> Self:
        axes = Layout.parse(self.source).axes
        if set(axes) != set(Layout.parse(self.target).axes):
            raise SpecError(f"to: {self.target} must have the same axis letters as {self.source}")
        for letter in self.sizes:
            if letter not in set(axes):
                raise SpecError(f"sizes: {unknown('axis', letter, axes)}")
        return self

    def implied_rank(self) -> int | None:
        return Layout.parse(self.source).rank

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        shape, source = super().open_shape(rank, operand), Layout.parse(self.source)
        if source.rank == rank:
            shape[len(source.axes) :] = [size for _, size in source.blocks]
        return shape


def lower(context: Context, op: Relayout) -> list[Tensor]:
    source, target = Layout.parse(op.source), Layout.parse(op.target)
    x = _unpack(context, context.operand, source, target.axes)
    shape = list(x.shape)
    for letter, given in op.sizes.items():
        axis = target.axes.index(letter)
        size = context.size(given, f"sizes[{letter}]")
        subject = f"sizes[{letter}] ({size}) must"
        room = f"what axis {source.axes.index(letter)} holds in {source} ({shape[axis]})"
        if source.block(letter):
            context.require(le(size, shape[axis]), f"{subject} not pass {room}")
        else:
            context.require(eq(size, shape[axis]), f"{subject} equal {room}")
        shape[axis] = size
    return [_pack(context, crop(context, x, [0] * x.rank, shape), target)]


def _unpack(context: Context, x: Tensor, layout: Layout, order: str) -> Tensor:
    """The tensor with one whole axis per letter, in the given order."""
    if x.rank != layout.rank:
        raise context.error(f"from: layout {layout} needs rank {layout.rank}, not {x.rank}")
    sizes = dict(zip(layout.names, x.shape, strict=True))
    for axis, (_, block) in enumerate(layout.blocks, start=len(layout.axes)):
        problem = f"axis {axis} ({x.shape[axis]}) must equal the block in {layout} ({block})"
        context.require(eq(x.shape[axis], block), f"from: {problem}")
        sizes[layout.names[axis]] = block
    return regroup(context, x, _stored(layout), _whole(layout, order), sizes)


def _pack(context: Context, x: Tensor, layout: Layout) -> Tensor:
    blocks = zip(layout.names[len(layout.axes) :], layout.blocks, strict=True)
    sizes: dict[str, Int] = {name: size for name, (_, size) in blocks}
    paddings: list[tuple[Int, Int]] = []
    for letter, extent in zip(layout.axes, x.shape, strict=True):
        block = layout.block(letter) or 1
        sizes[letter] = ceil_div(extent, block)
        paddings.append((0, sizes[letter] * block - extent))
    x = pad_constant(context, x, paddings, x.fill)
    return regroup(context, x, _whole(layout, layout.axes), _stored(layout), sizes)


def _stored(layout: Layout) -> Grouping:
    return [[name] for name in layout.names]


def _whole(layout: Layout, order: str) -> Grouping:
    return [layout.factors(letter) for letter in order]
