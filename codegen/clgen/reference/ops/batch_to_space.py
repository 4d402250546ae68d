"""The definition of batch_to_space."""

import math
from collections.abc import Sequence
from random import Random

import einops

from clgen.reference.arrays import Array
from clgen.reference.axes import quotient, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, divisor, image, margin
from clgen.reference.ops.space_to_batch import batch_blocks, batch_patterns
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class BatchToSpace(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        result = list(shape)
        for axis, block, before, after in batch_blocks(self.op, len(shape)):
            result[0] = quotient(result[0], block, "block")
            result[axis] = shape[axis] * block - before - after
            require(result[axis] >= 0, f"crops: more than axis {axis} holds")
        return result

    def result(self, x: Array) -> Array:
        space, batch, blocks = batch_patterns(self.op, x.ndim)
        x = einops.rearrange(x, f"{batch} -> {space}", **blocks)
        box = [slice(None)] * x.ndim
        for axis, _, before, after in batch_blocks(self.op, x.ndim):
            box[axis] = slice(before, x.shape[axis] - after)
        return x[tuple(box)]

    def origin(self, at: Points, shape: Shape) -> Points:
        images, cell = shape[0], 0
        for axis, block, before, _ in batch_blocks(self.op, len(shape)):
            at[axis], offset = divmod(at[axis] + before, block)
            cell = cell * block + offset
            images //= block
        at[0] = cell * images + at[0]
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not 3 <= x.rank <= 5:
            return None
        layout, _, spatial = image(rng, x)
        blocks: list[int] = []
        for _ in spatial:
            blocks.append(divisor(rng, x.shape[0] // math.prod(blocks), most=4))
        rng.shuffle(blocks)
        extents = [extent * block for extent, block in zip(spatial, blocks, strict=True)]
        crops = [[margin(rng, extent), margin(rng, extent)] for extent in extents]
        return {"block": blocks, "crops": crops, "layout": layout}
