"""What a kernel template calls to put expressions, loads and stores into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from clgen.expr import ANY_INDEX, Expr, Int, Substitution, Var, ne, stride
from clgen.expr.text import OR, PRIMARY
from clgen.ir import (
    Apply,
    Buffer,
    Conversion,
    Epilogue,
    Fill,
    Function,
    Load,
    Program,
    Quant,
    Select,
    Value,
    dtype_of,
    element,
    rewrite,
    split_epilogue,
)
from clgen.schedule import Kernel
from clgen.schedule.parts import Digits
from clgen.schedule.vectors import is_multiple
from clgen.spec.dtypes import DTYPES

from .arguments import Arguments, DoubleBits
from .conversions import ValueFunction, value_functions
from .index import IndexPrinter
from .types import BUILT_IN_BYTES, literal, number_type, unsigned_type, vector, word_type


@dataclass
class Helpers:
    """The functions that a source file's kernels call."""

    is_cpu: bool
    macros: dict[str, tuple[str, tuple[object, ...]]] = field(default_factory=dict)
    conversions: dict[str, ValueFunction] = field(default_factory=dict)
    needs_fp64: bool = False


class KernelWriter:
    """Templates know this as `k`."""

    word = staticmethod(word_type)
    built_in_bytes = BUILT_IN_BYTES

    def __init__(self, program: Program, kernel: Kernel, helpers: Helpers) -> None:
        moves = [part.move for part in kernel.parts]
        read = [load.buffer for move in moves for load in move.all_loads]
        self.arguments = Arguments(program, read, [move.target for move in moves])
        self._helpers = helpers
        self._print = IndexPrinter(self.arguments, kernel.index_bits, self._index_helper)
        self.index = self._print.type

    def c(self, x: Int, subject: str = "index") -> str:
        """An index expression; `subject` names it if the host has to work it out."""
        self._print.subject = subject
        return self._print(x)

    def operand(self, x: Int, subject: str = "index") -> str:
        """As `c`, but safe beside any operator."""
        self._print.subject = subject
        return self._print(x, PRIMARY)

    def let(self, name: str, value: Int) -> str:
        text = self.c(value, name)
        if text.startswith("(") and _closes_at_end(text):
            text = text[1:-1]
        elif text.startswith("(int)(") and _closes_at_end(text[5:]):
            text = text[6:-1]
        return f"const {self.index} {name} = {text};"

    def digits(self, digits: Digits, rest: str = "rest") -> Iterator[str]:
        """Statements that declare the axes of `digits`."""
        *inner, outermost = digits.axes or (None,)
        if outermost is None:
            return
        source = digits.source
        for count, axis in enumerate(inner):
            self._print.name_hint(axis.extent, f"{axis.name}_extent")
            yield self.let(axis.name, source % axis.extent)
            if count == len(inner) - 1:
                source = source // axis.extent
            else:
                statement = self.let(rest, source // axis.extent).removeprefix("const ")
                yield statement.removeprefix(f"{self.index} ") if count else statement
                source = Var(rest, ANY_INDEX)
        yield self.let(outermost.name, source)

    def type_of(self, dtype: str, lanes: int = 1) -> str:
        return word_type(DTYPES[dtype].size * lanes)

    def buffer(self, buffer: Buffer) -> str:
        return self.arguments.buffers[buffer.name]

    def access(self, buffer: Buffer, address: Int, lanes: int = 1, qualifier: str = "") -> str:
        """`lanes` elements at an address that is a multiple of `lanes`, as an lvalue."""
        name, index = self.buffer(buffer), self.c(address, "offset")
        if lanes == 1:
            return f"{name}[{index}]"
        return f"*({qualifier}__global {word_type(lanes * buffer.width)} *)&{name}[{index}]"

    def value(self, value: Value, lanes: int = 1) -> str:
        """A word of `lanes` elements whose loads are aligned and share their conditions."""
        match value:
            case Load(buffer, address):
                return self.access(buffer, address, lanes, "const ")
            case Apply():
                source, epilogue = split_epilogue(value)
                return self.finish(self.value(source, lanes), epilogue, lanes)
            case Select(condition, if_true, if_false):
                self._print.subject = "condition"
                test, first = self._print(condition, OR), self.value(if_true, lanes)
                first = f"({first})" if isinstance(if_true, Select) else first
                return f"{test} ? {first} : {self.value(if_false, lanes)}"
        return self.fill(value, lanes)

    def finish(self, word: str, epilogue: Epilogue, lanes: int = 1) -> str:
        """What the epilogue makes of a word of `lanes` elements."""
        for step in epilogue.steps:
            word = self.apply(step.fn, [word, *(self._side(x, lanes) for x in step.sides)], lanes)
        return word

    def apply(self, fn: Function, words: Sequence[str], lanes: int = 1) -> str:
        functions = value_functions(fn, lanes, self._helpers.is_cpu)
        self._helpers.conversions |= {function.name: function for function in functions}
        parameters = []
        if isinstance(fn, Conversion):
            self._helpers.needs_fp64 |= "float64" in (fn.source_dtype, fn.dtype)
            sides = ((fn.dequantize, fn.source_dtype), (fn.quantize, fn.dtype))
            parameters = [self._quant(quant, dtype) for quant, dtype in sides if quant]
        return f"{functions[-1].name}({', '.join([*words, *parameters])})"

    def _side(self, value: Value, lanes: int) -> str:
        """A side operand at each element of a word."""
        lane, size = element(lanes), DTYPES[dtype_of(value)].size
        if not isinstance(lane, Var):
            return self.value(value)
        each = [rewrite(value, Substitution({lane: k})) for k in range(lanes)]
        if len(set(each)) == 1:
            return self._splat(self.value(each[0]), size, lanes)
        is_run = isinstance(value, Load) and stride(value.address, lane) == 1
        if is_run and isinstance(each[0], Load) and is_multiple(each[0].address, lanes) == 1:
            return self.value(each[0], lanes)
        return self.pack([self.value(one) for one in each], size)

    def fill(self, fill: Fill, lanes: int = 1) -> str:
        kind, size = DTYPES[fill.dtype]
        if isinstance(fill.value, bytes):
            return literal(fill.value, size * lanes)
        one = self._runtime_fill(fill.value, fill.dtype)
        if kind == "complex":
            one = f"({word_type(size)})({one}, ({word_type(size // 2)})0)"
        return self._splat(one, size, lanes)

    def pack(self, words: Sequence[str], size: int) -> str:
        """One word made of several of `size` bytes."""
        if len(words) == 1:
            return words[0]
        whole = word_type(size * len(words))
        if size >= 4:
            return f"({whole})({', '.join(words)})"
        return f"as_{whole}(({vector(word_type(size), len(words))})({', '.join(words)}))"

    def pack_array(self, array: str, count: int, size: int) -> str:
        """One word made of a private array of `count` words of `size` bytes."""
        if count == 1 or size > 4 or size * count > BUILT_IN_BYTES:
            return self.pack([f"{array}[{k}]" for k in range(count)], size)
        if size == 4:
            return f"vload{count}(0, {array})"
        if size * count <= 4:
            return f"as_{word_type(size * count)}(vload{count}(0, {array}))"
        return f"{self.helper('pack', word_type(size), count)}({array})"

    def helper(self, macro: str, *parameters: object) -> str:
        """The name of the function that `macro` in `helpers.cl.j2` writes for the parameters."""
        name = "_".join([macro, *map(str, parameters)])
        self._helpers.macros[name] = macro, parameters
        return name

    def _index_helper(self, macro: str) -> str:
        return self.helper(macro) if macro == "divide" else self.helper(macro, self.index)

    def _splat(self, word: str, size: int, lanes: int) -> str:
        if lanes == 1 or size > 4:
            return self.pack([word] * lanes, size)
        return f"as_{word_type(size * lanes)}(({vector(unsigned_type(size), lanes)})({word}))"

    def _runtime_fill(self, value: Expr | str, dtype: str) -> str:
        """The fill, or for a complex type its real part, as a word."""
        if isinstance(value, str):
            if dtype in ("float64", "complex128"):
                return f"as_uint2({self.arguments.scalar(DoubleBits(value), 'ulong', value)})"
            word = f"as_uint({self.arguments.scalar(value, 'float', 'fill')})"
            narrow = DTYPES[dtype].size < 4
            return self.apply(Conversion("float32", dtype), [word]) if narrow else word
        stored = ne(value, 0) if dtype == "bool" else value
        size = DTYPES[dtype].size
        if isinstance(stored, int):
            return literal(bytes([stored]), size)
        if size == 8:
            return f"as_uint2({self.arguments.scalar(stored, 'long', 'fill')})"
        return f"({word_type(size)}){self.arguments.scalar(stored, 'uint', 'fill')}"

    def _quant(self, quant: Quant, dtype: str) -> str:
        scale, zero_point = quant.scale, quant.zero_point
        factor = (
            self.arguments.scalar(scale, "float", "scale")
            if isinstance(scale, str)
            else _float(scale)
        )
        if isinstance(zero_point, Expr):
            kind = number_type(dtype) if DTYPES[dtype].size >= 4 else "int"
            return f"{factor}, {self.arguments.scalar(zero_point, kind, 'zero_point')}"
        if abs(zero_point) < 1 << 31:
            return f"{factor}, {zero_point}"
        return f"{factor}, ({number_type(dtype)}){zero_point % (1 << 64):#x}UL"


def _float(value: float) -> str:
    return f"{np.float32(value)!s}f"


def _closes_at_end(text: str) -> bool:
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return at == len(text) - 1
    return False
