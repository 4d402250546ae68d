"""The definition of space_to_depth."""

import math
from collections.abc import Sequence
from random import Random

import einops

from clgen.reference.arrays import Array
from clgen.reference.axes import quotient, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, divisor, image
from clgen.reference.points import Points, digits
from clgen.reference.tensors import BoundOp, Shape, TensorType
from clgen.spec.layouts import channels_first


class SpaceToDepth(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        result = list(shape)
        channel, spatial = depth_axes(self.op, len(shape))
        for axis in spatial:
            result[axis] = quotient(shape[axis], self.op.block_size, "block_size")
            result[channel] *= self.op.block_size
        return result

    def result(self, x: Array) -> Array:
        return between_space_and_depth(self.op, x)

    def origin(self, at: Points, shape: Shape) -> Points:
        channel, spatial = depth_axes(self.op, len(shape))
        cell = [self.op.block_size] * len(spatial)
        if self.op.mode == "DCR":
            *within, at[channel] = digits(at[channel], [*cell, shape[channel]])
        else:
            at[channel], *within = digits(at[channel], [shape[channel], *cell])
        for axis, offset in zip(spatial, within, strict=True):
            at[axis] = at[axis] * self.op.block_size + offset
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not 3 <= x.rank <= 5:
            return None
        layout, _, spatial = image(rng, x)
        block = divisor(rng, math.gcd(*spatial), most=4)
        return {"block_size": block, "layout": layout, "mode": rng.choice(["DCR", "CRD"])}


def depth_axes(op: BoundOp, rank: int) -> tuple[int, range]:
    """The channel axis and the spatial axes of space_to_depth or depth_to_space."""
    require(rank >= 3, "layout: needs a batch, a channel and a spatial axis")
    return (1, range(2, rank)) if channels_first(op.layout) else (rank - 1, range(1, rank - 1))


def between_space_and_depth(op: BoundOp, x: Array) -> Array:
    channel, spatial = depth_axes(op, x.ndim)
    blocks = {f"b{axis}": op.block_size for axis in spatial}
    cell = " ".join(blocks)
    deep_channel = f"({cell} a{channel})" if op.mode == "DCR" else f"(a{channel} {cell})"
    space = " ".join(f"(a{i} b{i})" if i in spatial else f"a{i}" for i in range(x.ndim))
    depth = " ".join(deep_channel if i == channel else f"a{i}" for i in range(x.ndim))
    pattern = f"{space} -> {depth}" if op.op == "space_to_depth" else f"{depth} -> {space}"
    return einops.rearrange(x, pattern, **blocks)
