"""The definition of depth_to_space."""

from collections.abc import Sequence
from random import Random

from clgen.reference.arrays import Array
from clgen.reference.axes import quotient
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, image
from clgen.reference.ops.space_to_depth import between_space_and_depth, depth_axes
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class DepthToSpace(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        result = list(shape)
        channel, spatial = depth_axes(self.op, len(shape))
        for axis in spatial:
            result[axis] *= self.op.block_size
            result[channel] = quotient(result[channel], self.op.block_size, "block_size")
        return result

    def result(self, x: Array) -> Array:
        return between_space_and_depth(self.op, x)

    def origin(self, at: Points, shape: Shape) -> Points:
        channel, spatial = depth_axes(self.op, len(shape))
        cell = 0
        for axis in spatial:
            at[axis], offset = divmod(at[axis], self.op.block_size)
            cell = cell * self.op.block_size + offset
        cells = self.op.block_size ** len(spatial)
        if self.op.mode == "DCR":
            at[channel] = cell * (shape[channel] // cells) + at[channel]
        else:
            at[channel] = at[channel] * cells + cell
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not 3 <= x.rank <= 5:
            return None
        layout, channels, spatial = image(rng, x)
        block = rng.choice([b for b in (2, 3, 4) if channels % b ** len(spatial) == 0] or [1])
        return {"block_size": block, "layout": layout, "mode": rng.choice(["DCR", "CRD"])}
