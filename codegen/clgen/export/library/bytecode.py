"""A manifest's formulas as bytes, which `ops/formulas.j2` evaluates.

A formula is numbers of 7 bits to a byte, in prefix order. The low two bits of each say what it is.
"""

import struct
from collections.abc import Mapping

from clgen.manifest import BufferArgument, Form, LaunchForm, Manifest

from .kernels import SYMBOLS

CONSTANT, SYMBOL, DEFINITION, OPERATION = range(4)

# By their names in C. `wide` is a constant in the next 8 bytes.
OPERATORS = {
    **{"+": "add", "*": "mul", "-": "sub", "/": "div", "%": "mod", "<<": "shl"},
    **{"min": "min", "max": "max", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"},
    **{"and": "and", "or": "or", "?": "if", "log2": "log2", "wide": "wide"},
}
OPERATOR_BITS = 5
ARGUMENTS = ("buffer", "int", "uint", "long", "ulong", "float")

_SLOTS = [f"{stem}{k}" for stem, count in SYMBOLS.items() for k in range(count)]
_WIDEST = 1 << 28


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


class Bytecode:
    """Encodes formulas, and gathers the definitions that they need."""

    def __init__(self, manifest: Manifest) -> None:
        self._forms: Mapping[str, Form] = manifest.definitions
        self._tensors = [tensor.name for tensor in manifest.tensors]
        self._numbers: dict[str, int] = {}
        self._bodies: list[bytes] = []

    @property
    def count(self) -> int:
        return len(self._bodies)

    def definitions(self) -> bytes:
        """Their count, then each after its size."""
        return number(self.count) + b"".join(number(len(body)) + body for body in self._bodies)

    def launch(self, when: Form, launch: LaunchForm) -> bytes:
        """How many definitions it can refer to, its condition, its size, and its arguments."""
        values = [x.value for x in launch.args if not isinstance(x, BufferArgument)]
        self._define(["+", when, *launch.global_size, *values])
        code = number(self.count) + self._encode(when) + self._encode(launch.global_size[0])
        code += number(len(launch.args))
        for argument in launch.args:
            if isinstance(argument, BufferArgument):
                code += number(0) + number(self._tensors.index(argument.buffer))
            else:
                value = argument.value
                if argument.type == "float" and not isinstance(value, str):
                    [value] = struct.unpack("<q", struct.pack("<d", value))
                code += number(ARGUMENTS.index(argument.type)) + self._encode(value)
        return code

    def _define(self, form: Form) -> None:
        if isinstance(form, list):
            for operand in form[1:]:
                self._define(operand)
        elif form in self._forms and form not in self._numbers:
            self._define(self._forms[form])
            self._bodies.append(self._encode(self._forms[form]))
            self._numbers[form] = self.count - 1

    def _encode(self, form: Form) -> bytes:
        """A definition is named by how far back it lies, which is alike in similar kernels."""
        if isinstance(form, str):
            if form in self._numbers:
                return number(self.count - self._numbers[form] << 2 | DEFINITION)
            return number(_SLOTS.index(form) << 2 | SYMBOL)
        if not isinstance(form, list):
            if abs(form) >= _WIDEST:
                return _operation("wide", 0) + struct.pack("<q", form)
            return number((2 * form if form >= 0 else -2 * form - 1) << 2 | CONSTANT)
        operator, *operands = form
        codes = b"".join(map(self._encode, operands))
        # C holds a float symbol as the bits of a double.
        return codes if operator == "f64bits" else _operation(operator, len(operands)) + codes


def _operation(operator: str, count: int) -> bytes:
    return number((count << OPERATOR_BITS | list(OPERATORS).index(operator)) << 2 | OPERATION)
