"""Words for a wrong element."""

import math

import numpy as np

from clgen import reference
from clgen.manifest import Call, Values
from clgen.spec import Spec

from .compare import Mismatch
from .data import Array


def describe(mismatch: Mismatch, spec: Spec, values: Values, call: Call, poison: int) -> str:
    """Which element is wrong, what it holds, and where it should have come from."""
    output = call.outputs[mismatch.output]
    got = _value(mismatch.got)
    if set(mismatch.got.tobytes()) == {poison}:
        got += ", the poison: it was never written"
    return (
        f"{mismatch.wrong} of {math.prod(output.shape)} elements of {output.name} are wrong; "
        f"the first is {output.name}{list(mismatch.where)}\n"
        f"got:      {got}\n"
        f"expected: {_value(mismatch.expected)}, {_origin(mismatch, spec, values, call)}"
    )


def _value(element: Array) -> str:
    bits = int.from_bytes(element.tobytes(), "little")
    return f"{element[()]!s} (0x{bits:0{2 * element.itemsize}x})"


def _origin(mismatch: Mismatch, spec: Spec, values: Values, call: Call) -> str:
    indices = np.array([mismatch.where], np.int64)
    [(number, coordinates)] = reference.trace(spec, values, mismatch.output, indices)
    if number < 0:
        return "the fill value"
    return f"from {call.inputs[number].name}{[int(i) for i in coordinates]}"
