"""The definition of space_to_batch."""

from collections.abc import Sequence
from random import Random

import einops

from clgen.reference.arrays import Array, bits
from clgen.reference.axes import quotient, require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, cut, image
from clgen.reference.ops.pad import padded
from clgen.reference.points import Points, digits
from clgen.reference.tensors import BoundOp, Shape, TensorType
from clgen.spec.layouts import channels_first


class SpaceToBatch(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        result = list(shape)
        for axis, block, before, after in batch_blocks(self.op, len(shape)):
            result[0] *= block
            result[axis] = quotient(before + shape[axis] + after, block, "block")
        return result

    def result(self, x: Array) -> Array:
        paddings = [(0, 0)] * x.ndim
        for axis, _, before, after in batch_blocks(self.op, x.ndim):
            paddings[axis] = before, after
        space, batch, blocks = batch_patterns(self.op, x.ndim)
        return einops.rearrange(
            padded(x, paddings, bits(self.fill), "constant"), f"{space} -> {batch}", **blocks
        )

    def origin(self, at: Points, shape: Shape) -> Points:
        *within, at[0] = digits(at[0], [*self.op.block, shape[0]])
        for (axis, block, before, _), offset in zip(
            batch_blocks(self.op, len(shape)), within, strict=True
        ):
            at[axis] = at[axis] * block + offset - before
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not 3 <= x.rank <= 5:
            return None
        layout, _, spatial = image(rng, x)
        blocks = [rng.randint(1, 4) for _ in spatial]
        paddings = [
            cut(rng, -extent % block + rng.randint(0, 1) * block, 2)
            for extent, block in zip(spatial, blocks, strict=True)
        ]
        return {"block": blocks, "paddings": paddings, "layout": layout}


def batch_blocks(op: BoundOp, rank: int) -> list[tuple[int, int, int, int]]:
    """Each spatial axis of space_to_batch or batch_to_space: (axis, block, before, after)."""
    first = 2 if channels_first(op.layout) else 1
    require(first + len(op.block) <= rank, "block: more entries than spatial axes")
    margins = (op.paddings if op.op == "space_to_batch" else op.crops) or [(0, 0)] * len(op.block)
    return [(first + i, op.block[i], before, after) for i, (before, after) in enumerate(margins)]


def batch_patterns(op: BoundOp, rank: int) -> tuple[str, str, dict[str, int]]:
    """The einops sides with the blocks in space and in the batch, and the block sizes."""
    blocks = {f"b{axis}": block for axis, block, _, _ in batch_blocks(op, rank)}
    space = [f"(a{i} b{i})" if f"b{i}" in blocks else f"a{i}" for i in range(rank)]
    batch = [f"({' '.join(blocks)} a0)", *(f"a{i}" for i in range(1, rank))]
    return " ".join(space), " ".join(batch), blocks
