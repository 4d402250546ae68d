"""What a CPU's templates need beyond the common writer: words at any address, and the cache.

Their loops keep pointers into tensors. Each comes from `pointer`, and a `place` is an element that
is reached through one, or an element of a stage.
"""

from clgen.expr import Int, Substitution, Var, stride
from clgen.ir import Buffer, Load, Select, Value, dtype_of, element, split_epilogue

from .types import splat, word_type
from .writer import Address, KernelWriter


class CpuWriter(KernelWriter):
    def pointer(self, buffer: Buffer, address: Address = 0) -> str:
        return self.buffer(buffer) if address == 0 else f"&{self.access(buffer, address)}"

    def at(self, place: str, size: int, space: str = "global") -> str:
        """The word of `size` bytes that starts at a place with any alignment, as an lvalue."""
        return f"{self.helper('ANY')}(__{space}, {word_type(size)}, {place})"

    def vector(self, value: Value, axis: Var, lanes: int) -> str:
        """A word of the values at `lanes` steps along `axis`, which share their conditions."""
        source, epilogue = split_epilogue(value)
        if isinstance(source, Select):
            first, second = (self.vector(x, axis, lanes) for x in (source.if_true, source.if_false))
            choice = f"{self.operand(source.condition, 'condition')} ? {first} : {second}"
            word = f"({self.type_of(dtype_of(source), lanes)})({choice})"
        elif isinstance(source, Load):
            word = self._gather(source, axis, lanes)
        else:
            word = self.value(source, lanes)
        return self.finish(word, epilogue.at(Substitution({axis: axis + element(lanes)})), lanes)

    def prefetch(self, place: str | Load) -> str:
        """A hint to fetch a line into the second-level cache."""
        text = place if isinstance(place, str) else self.access(place.buffer, place.address)
        return f"{self.helper('cache_ahead')}(&{text});"

    def write_line(self, place: str, word: str, streams: str) -> str:
        """Store 64 bytes, past the cache if `streams` holds, for which they must be one line."""
        return f"{self.helper('write_line')}(&{place}, {word}, {streams});"

    def write(self, to: str, source: str, size: str, space: str, streams: Int) -> str:
        """Copy `size` bytes from `space` into a tensor, past the cache if `streams` holds."""
        if streams == 0:
            return self.copy(to, source, size, space, "global")
        return f"{self.helper('stream', space)}({to}, {source}, {size}, {self.truth(streams)});"

    def copy(self, to: str, source: str, size: str, space: str, sink: str) -> str:
        return f"{self.helper('copy', space, sink)}({to}, {source}, {size});"

    def truth(self, condition: Int, subject: str = "is_large") -> str:
        if isinstance(condition, int):
            return "true" if condition else "false"
        return self.operand(condition, subject)

    def times(self, text: str, factor: Int, subject: str = "step") -> str:
        """A template's own C times an expression."""
        if factor == 1:
            return text
        return f"{text if text.isidentifier() else f'({text})'} * {self.operand(factor, subject)}"

    def plus(self, start: Int, text: str, subject: str = "offset") -> str:
        """An expression plus a template's own C."""
        return text if start == 0 else f"{self.c(start, subject)} + {text}"

    def _gather(self, load: Load, axis: Var, lanes: int) -> str:
        step, width = stride(load.address, axis), load.buffer.width
        assert isinstance(step, int)
        place = self.access(load.buffer, load.address)
        if step == 0:
            return splat(place, width, lanes)
        if step == 1:
            return self.at(place, lanes * width)
        macro = "gather" if step > 0 else "gather_reversed"
        gather = self.helper(macro, word_type(width), lanes, abs(step))
        return f"as_{word_type(lanes * width)}({gather}(&{place}))"
