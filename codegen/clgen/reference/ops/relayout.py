"""The definition of relayout."""

from collections.abc import Sequence
from random import Random

import einops
import numpy as np

from clgen.reference.arrays import Array, bits
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, shuffled
from clgen.reference.ops.pad import padded
from clgen.reference.points import Points, digits, number
from clgen.reference.tensors import BoundOp, Shape, TensorType
from clgen.spec import Layout

LETTERS = "NCHWDEFG"


class Relayout(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        extents, target = true_extents(self.op, shape), Layout.parse(self.op.target)
        outer = [-(-extents[letter] // (target.block(letter) or 1)) for letter in target.axes]
        return outer + [size for _, size in target.blocks]

    def result(self, x: Array) -> Array:
        source, target = Layout.parse(self.op.source), Layout.parse(self.op.target)
        extents = true_extents(self.op, x.shape)

        def whole(layout: Layout) -> str:
            return " ".join(f"({' '.join(layout.factors(letter))})" for letter in target.axes)

        x = einops.rearrange(x, f"{' '.join(source.names)} -> {whole(source)}")
        x = x[tuple(slice(extents[letter]) for letter in target.axes)]
        paddings = [(0, -extents[letter] % (target.block(letter) or 1)) for letter in target.axes]
        x = padded(x, paddings, bits(self.fill), "constant")
        return einops.rearrange(
            x, f"{whole(target)} -> {' '.join(target.names)}", **_blocks(target)
        )

    def origin(self, at: Points, shape: Shape) -> Points:
        source, target = Layout.parse(self.op.source), Layout.parse(self.op.target)
        given = dict(zip(target.names, at, strict=True))
        found: dict[str, Array] = {}
        read, written = dict(zip(source.names, shape, strict=True)), _blocks(target)
        for letter, extent in true_extents(self.op, shape).items():
            names, (outer, *inner) = target.factors(letter), source.factors(letter)
            index = number([given[name] for name in names], [written.get(n, 0) for n in names])
            index = np.where(index < extent, index, -1)
            found[outer], rest = divmod(index, source.block(letter) or 1)
            found.update(zip(inner, digits(rest, [read[name] for name in inner]), strict=True))
        return [found[name] for name in source.names]

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not 0 < x.rank <= len(LETTERS):
            return None
        block_count = 0 if 0 in x.shape else rng.randint(0, x.rank // 2)
        letters = "".join(shuffled(rng, LETTERS[: x.rank - block_count]))
        blocks = zip(rng.choices(letters, k=block_count), x.shape[len(letters) :], strict=True)
        source = Layout(letters, tuple(blocks))
        new_blocks = rng.choices(letters, k=rng.choice([0, 0, 1, 1, 2, 2, 3]))
        sizes = {
            letter: x.shape[letters.index(letter)] * block - rng.randrange(block)
            for letter in letters
            if (block := source.block(letter)) and rng.random() < 0.7
        }
        return {
            "from": str(source),
            "to": "".join(shuffled(rng, letters))
            + "".join(f"{rng.choice([2, 3, 4, 4, 8])}{letter.lower()}" for letter in new_blocks),
            "sizes": sizes,
        }


def _blocks(layout: Layout) -> dict[str, int]:
    names = layout.names[len(layout.axes) :]
    return {name: size for name, (_, size) in zip(names, layout.blocks, strict=True)}


def true_extents(op: BoundOp, shape: Shape) -> dict[str, int]:
    """The extent of each letter of a relayout, without blocks and their padding."""
    source = Layout.parse(op.source)
    blocks = tuple(size for _, size in source.blocks)
    fits = len(shape) == source.rank and shape[len(source.axes) :] == blocks
    require(fits, f"from: the shape is not one of layout {source}")
    extents = {}
    for letter, outer in zip(source.axes, shape, strict=False):
        room = outer * (source.block(letter) or 1)
        extents[letter] = op.sizes.get(letter, room)
        fits = extents[letter] <= room if source.block(letter) else extents[letter] == room
        require(fits, f"sizes: axis {letter} holds {room}, not {extents[letter]}")
    return extents
