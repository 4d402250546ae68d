"""Vectors that a register tile takes apart and puts together, in words."""

from collections.abc import Sequence

from clgen.ir import Fill
from clgen.schedule.gpu.register_vectors import Pick, Vector, Write

from .types import pack, vector, word_type
from .writer import KernelWriter


class LaneWriter:
    """Templates know this as `registers`. The vectors that were read are `row0`, `row1` and so on.

    Compilers take the address of `vload` and `vstore` to be aligned only to its type, and may split
    the access. So a plain access serves wherever the whole vector is aligned.
    """

    def __init__(self, writer: KernelWriter) -> None:
        self._k = writer

    def load(self, number: int, read: Vector) -> str:
        buffer, lanes = read.buffer, read.lanes
        if read.alignment == lanes:
            text, kind = self._k.load(buffer, read.address, lanes), word_type(lanes * buffer.width)
        else:
            count, kind, pointer = self._pieces(read, "const ")
            text = f"vload{count}(0, {pointer})"
        wanted = vector(word_type(buffer.width), lanes) if buffer.width <= 4 else kind
        return f"const {wanted} row{number} = {_as(wanted, kind, text)};"

    def store(self, write: Write, reads: Sequence[Vector]) -> str:
        to, source = write.vector, reads[0].buffer.width
        word = pack([self._element(each, reads) for each in write.elements], source)
        if to.alignment == to.lanes:
            return self._k.store(to.buffer, to.address, word, to.lanes, write.epilogue)
        count, kind, pointer = self._pieces(to, "")
        word = self._k.finish(word, write.epilogue, to.lanes)
        word = _as(kind, word_type(to.lanes * to.buffer.width), word)
        return f"vstore{count}({word}, 0, {pointer});"

    def _pieces(self, whole: Vector, qualifier: str) -> tuple[int, str, str]:
        """The vector as aligned words: their number, the type of all, and the first's address."""
        size = min(whole.alignment * whole.buffer.width, 4)
        count, piece = whole.lanes * whole.buffer.width // size, word_type(size)
        cast = "" if size == whole.buffer.width else f"({qualifier}__global {piece} *)"
        return count, vector(piece, count), f"{cast}&{self._k.access(whole.buffer, whole.address)}"

    def _element(self, element: Pick | Fill, reads: Sequence[Vector]) -> str:
        if isinstance(element, Fill):
            return self._k.fill(element)
        read, name = reads[element.read], f"row{element.read}"
        if read.lanes == 1:
            return name
        if read.buffer.width > 4:
            return f"{name}.{'hi' if element.lane else 'lo'}"
        return f"{name}.s{element.lane:x}"


def _as(wanted: str, kind: str, text: str) -> str:
    """The same bits in another type, without a cast that the next would undo."""
    if wanted == kind:
        return text
    opening = f"as_{kind}("
    return (
        text[len(opening) : -1]
        if text.startswith(f"{opening}({wanted})")
        else f"as_{wanted}({text})"
    )
