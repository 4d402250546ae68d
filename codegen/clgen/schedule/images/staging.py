"""Results that take several launches, which could not share the texels of an image."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from clgen.expr import dot
from clgen.ir import Buffer, Move, Node, Program, dense_strides, simplify
from clgen.ir.passes import move_into
from clgen.spec.storages import TEXEL


def staged(program: Program, fits: Callable[[Move], bool]) -> Program:
    """The program, in which each move into an image that no kernel `fits` goes through scratch."""
    taken = {buffer.name for buffer in program.inputs + program.outputs + program.scratch}
    names = (name for k in count() if (name := f"t{k}") not in taken)
    scratch, notes, copies = list(program.scratch), list(program.notes), []

    def fitted(move: Move) -> Move:
        image = move.target
        if not image.image or fits(move):
            return move
        stage = Buffer.dense(next(names), image.dtype, (*image.shape[:-1], TEXEL))
        scratch.append(stage)
        notes.append(f"{stage.name} takes a pass of its own: {image.name} has too many sources")
        sides = [*image.image_size[::-1], TEXEL]
        copies.append(move_into(Node.whole(stage, stage.shape, stage.dtype), image))
        address = dot(image.texel(move.address), dense_strides(sides)[::-1])
        return simplify(replace(move, target=stage, address=address))

    passes = [list(map(fitted, moves)) for moves in program.passes]
    return replace(program, scratch=scratch, notes=notes, passes=passes + [copies] * bool(copies))
