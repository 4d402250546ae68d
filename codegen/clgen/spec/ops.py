"""The typed form of each op, with the checks that need no shapes."""

from collections.abc import Mapping, Sized
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from clgen.spec import fields
from clgen.spec.base import Model
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, located, show, unknown
from clgen.spec.fields import Axes, DType, Factor, Integer, Mask, Pairs, PerAxis, Signed, Size
from clgen.spec.layouts import CHANNELS_FIRST, CHANNELS_LAST, Layout
from clgen.spec.patterns import Pattern
from clgen.spec.tensors import check_quantized


def _keyword(key: str, description: str, **default: Any) -> Any:
    """A field whose key in files is not its name, since Python reserves the word."""
    return Field(validation_alias=key, serialization_alias=key, description=description, **default)


def _check_lengths(**lists: Sized | None) -> None:
    """Refuse lists that should run in step and do not."""
    (first, count), *others = ((key, len(x)) for key, x in lists.items() if x is not None)
    for key, length in others:
        if length != count:
            raise SpecError(f"{key}: needs one entry for each of {first}'s {count}, got {length}")


def _check_pattern(pattern: str) -> str:
    Pattern.parse(pattern)
    return pattern


def _check_real(dtype: str) -> str:
    if DTYPES[dtype].kind == "complex":
        raise SpecError(f"nothing can be cast to {dtype}; complex types can only be moved")
    return dtype


ImageLayout = Annotated[
    Literal["NHWC", "NCHW", "NWC", "NCW", "NDHWC", "NCDHW"],
    fields.one_of("layout", CHANNELS_LAST + CHANNELS_FIRST),
    Field(description="Says whether the channel axis is last or follows the batch."),
]
DepthMode = Annotated[Literal["DCR", "CRD"], fields.one_of("mode", ["DCR", "CRD"])]
PadMode = Annotated[
    Literal["constant", "reflect", "symmetric", "edge", "wrap"],
    fields.one_of("mode", ["constant", "reflect", "symmetric", "edge", "wrap"]),
]
Axis = Annotated[Integer, Field(description="The axis; a negative one counts from the end.")]
RealDType = Annotated[DType, AfterValidator(_check_real)]


class Op(Model):
    """One step of a spec."""

    takes_many: ClassVar[bool] = False

    op: str
    operands: fields.Names | None = _keyword(
        "in", "The tensors to read. By default, the results of the op before.", default=None
    )
    results: fields.Names | None = _keyword("out", "Names for the results.", default=None)

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        wiring = {key: data.pop(key) for key in ("in", "out") if key in data}
        return data | wiring


class Transpose(Op):
    """Permute the axes, as numpy.transpose does."""

    op: Literal["transpose"] = "transpose"
    perm: Axes | None = Field(
        default=None, description="For each result axis, its operand axis. By default reversed."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        perm = list(self.perm or ())
        rank = len(perm)
        if sorted(axis + rank if axis < 0 else axis for axis in perm) != list(range(rank)):
            raise SpecError(
                f"perm: {perm} is not a permutation; list each axis from 0 to {rank - 1} once"
            )
        return self


class Relayout(Op):
    """Convert between named layouts, plain or blocked."""

    op: Literal["relayout"] = "relayout"
    source: fields.LayoutName = _keyword("from", "The operand's layout, such as NHWC.")
    target: fields.LayoutName = _keyword("to", "The result's layout, such as NCHW4c.")
    sizes: fields.NamedSizes = Field(
        default={}, description='The true extents of blocked axes, such as {"C": 3}.'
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


class Rearrange(Op):
    """Split, permute and merge axes, as einops.rearrange does."""

    op: Literal["rearrange"] = "rearrange"
    pattern: Annotated[str, BeforeValidator(fields.read_text), AfterValidator(_check_pattern)] = (
        Field(description='An einops pattern, such as "b (h p) w -> b h w p".')
    )
    sizes: fields.NamedSizes = Field(
        default={}, description='The extents that the shape does not give, such as {"p": 2}.'
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        pattern = Pattern.parse(self.pattern)
        for name in self.sizes:
            if name not in pattern.names:
                raise SpecError(f"sizes: {unknown('axis', name, pattern.names)}")
        for group in pattern.left:
            missing = [name for name in group if name not in self.sizes]
            if isinstance(group, tuple) and len(missing) > 1:
                raise SpecError(
                    f"sizes: to split ({' '.join(group)}), give all but one of {', '.join(missing)}"
                )
        return self


class Reshape(Op):
    """Give the same elements another shape, as numpy.reshape does."""

    op: Literal["reshape"] = "reshape"
    shape: PerAxis[fields.SizeOrRest] = Field(description="The new extents; one may be -1.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shape.count(-1) > 1:
            raise SpecError(f"shape: only one extent may be -1, got {list(self.shape)}")
        return self


class SpaceToBatch(Op):
    """Pad the spatial axes with fill, and move positions within a block into the batch."""

    op: Literal["space_to_batch"] = "space_to_batch"
    block: PerAxis[Factor] = Field(description="One block size per spatial axis, such as [2, 2].")
    paddings: Pairs | None = Field(default=None, description="[before, after] per spatial axis.")
    layout: ImageLayout = "NHWC"

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_lengths(block=self.block, paddings=self.paddings)
        return self


class BatchToSpace(Op):
    """Move blocks from the batch back into the spatial axes, and crop."""

    op: Literal["batch_to_space"] = "batch_to_space"
    block: PerAxis[Factor] = Field(description="One block size per spatial axis, such as [2, 2].")
    crops: Pairs | None = Field(default=None, description="[before, after] per spatial axis.")
    layout: ImageLayout = "NHWC"

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_lengths(block=self.block, crops=self.crops)
        return self


class _DepthOp(Op):
    block_size: Factor = Field(description="The block's extent on every spatial axis.")
    layout: ImageLayout = "NHWC"
    mode: DepthMode = Field(default="DCR", description="DCR as in TensorFlow, CRD as in PyTorch.")


class SpaceToDepth(_DepthOp):
    """Move positions within a block into the channels."""

    op: Literal["space_to_depth"] = "space_to_depth"


class DepthToSpace(_DepthOp):
    """Move channels out into blocks of the spatial axes."""

    op: Literal["depth_to_space"] = "depth_to_space"


class _Join(Op):
    takes_many: ClassVar[bool] = True

    axis: Axis
    scale: fields.Scale | None = Field(
        default=None, description="The result's scale. By default the first operand's."
    )
    zero_point: fields.ZeroPoint | None = Field(
        default=None, description="The result's zero point. By default the first operand's."
    )


class Concat(_Join):
    """Join the operands along an axis that they have."""

    op: Literal["concat"] = "concat"


class Stack(_Join):
    """Join the operands along a new axis."""

    op: Literal["stack"] = "stack"


class Split(Op):
    """Cut an axis into parts."""

    op: Literal["split"] = "split"
    axis: Axis
    sizes: fields.PerResult[Size] = Field(description="The extent of each part, such as [2, 3].")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.sizes:
            raise SpecError("sizes: give at least one size")
        return self


class Unstack(Op):
    """Give one result for each index of an axis."""

    op: Literal["unstack"] = "unstack"
    axis: Axis


class Pad(Op):
    """Extend each axis, as numpy.pad does."""

    op: Literal["pad"] = "pad"
    paddings: Pairs = Field(description="[before, after] for each axis.")
    mode: PadMode = Field(default="constant", description="Where the new elements come from.")
    value: fields.Value | None = Field(
        default=None, description="The stored value of new elements. By default the fill."
    )


class Slice(Op):
    """Take a box."""

    op: Literal["slice"] = "slice"
    begin: PerAxis[Signed] = Field(description="The first index on each axis.")
    size: PerAxis[fields.SizeOrRest] = Field(description="The extents; -1 runs to the end.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_lengths(begin=self.begin, size=self.size)
        return self


class StridedSlice(Op):
    """Take begin:end:stride on each axis, as TensorFlow's strided_slice does."""

    op: Literal["strided_slice"] = "strided_slice"
    begin: PerAxis[Signed] = Field(description="The first index on each axis.")
    end: PerAxis[Signed] = Field(description="The index to stop before on each axis.")
    strides: PerAxis[Signed] | None = Field(default=None, description="The steps. By default 1.")
    begin_mask: Mask = Field(default=0, description="Bit i set: ignore begin[i].")
    end_mask: Mask = Field(default=0, description="Bit i set: ignore end[i].")
    shrink_axis_mask: Mask = Field(default=0, description="Bit i set: take begin[i], drop axis i.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_lengths(begin=self.begin, end=self.end, strides=self.strides)
        if self.strides and 0 in self.strides:
            raise SpecError(f"strides: a step cannot be 0, got {list(self.strides)}")
        return self


class Tile(Op):
    """Repeat the whole tensor along each axis, as numpy.tile does."""

    op: Literal["tile"] = "tile"
    multiples: PerAxis[Size] = Field(description="The number of copies on each axis.")


class Broadcast(Op):
    """Stretch axes of extent 1 and add leading ones, as numpy.broadcast_to does."""

    op: Literal["broadcast"] = "broadcast"
    shape: PerAxis[Size] = Field(description="The result's extents.")


class Reverse(Op):
    """Reverse axes, as numpy.flip does."""

    op: Literal["reverse"] = "reverse"
    axes: Axes = Field(description="The axes to reverse, such as [1].")


class Roll(Op):
    """Rotate axes, as numpy.roll does."""

    op: Literal["roll"] = "roll"
    shifts: fields.Shifts = Field(description="How far the elements move on each axis.")
    axes: Axes = Field(description="The axes to rotate, such as [1, 2].")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_lengths(axes=self.axes, shifts=self.shifts)
        return self


class ChannelShuffle(Op):
    """Split an axis into (groups, rest), swap the two, and merge them."""

    op: Literal["channel_shuffle"] = "channel_shuffle"
    groups: Factor = Field(description="The number of groups, which divides the axis.")
    axis: Axis


class Cast(Op):
    """Convert to another element type."""

    op: Literal["cast"] = "cast"
    dtype: RealDType = Field(description="The result's element type, such as float16.")


class Quantize(Op):
    """Compute saturate(rint(x / scale) + zero_point) in float32."""

    op: Literal["quantize"] = "quantize"
    dtype: DType = Field(description="The result's integer type, such as uint8.")
    scale: fields.Scale = Field(description="The size of one step.")
    zero_point: fields.ZeroPoint = Field(default=0, description="The stored value that means 0.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_quantized(self.dtype, self.zero_point)
        return self


class Dequantize(Op):
    """Compute (x - zero_point) * scale in float32, then cast."""

    op: Literal["dequantize"] = "dequantize"
    dtype: RealDType = Field(default="float32", description="The result's element type.")


OPS: dict[str, type[Op]] = {
    op_type.model_fields["op"].default: op_type
    for op_type in (
        *(Transpose, Relayout, Rearrange, Reshape),
        *(SpaceToBatch, BatchToSpace, SpaceToDepth, DepthToSpace),
        *(Concat, Stack, Split, Unstack),
        *(Pad, Slice, StridedSlice, Tile, Broadcast, Reverse, Roll, ChannelShuffle),
        *(Cast, Quantize, Dequantize),
    )
}


def op_label(index: int, name: str) -> str:
    """How messages point at an op: "ops[2] (concat)"."""
    return f"ops[{index}] ({name})"


def parse_op(index: int, data: object) -> Op:
    """The typed form of the op at position `index`."""
    if isinstance(data, Op) and data.op in OPS and isinstance(data, OPS[data.op]):
        return data
    with located(f"ops[{index}]"):
        if not isinstance(data, Mapping) or "op" not in data:
            raise SpecError(f'expected an object such as {{"op": "transpose"}}, got {show(data)}')
        name = data["op"]
        if not isinstance(name, str) or name not in OPS:
            raise unknown("op", name, OPS)
    with located(op_label(index, name)):
        return OPS[name].from_dict(data)
