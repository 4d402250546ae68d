"""A case file's numbers as arrays, and the symbol values that they imply."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clgen.manifest import Manifest, Values
from clgen.reference import numpy_dtype
from clgen.spec import DTYPES, Case, Spec, SpecError, bind, symbol_kinds

from .data import Array


class Known(NamedTuple):
    """Flat inputs, and the answers if the case has them."""

    inputs: Sequence[Array]
    answers: Sequence[Array] | None
    atol: float


def known_data(case: Case) -> Known | None:
    """The case's data, or None if it is only a spec."""
    if case.data is None:
        return None
    inputs = [
        _array(numbers, tensor.dtype, f"data[{index}]")
        for index, (numbers, tensor) in enumerate(zip(case.data, case.spec.inputs, strict=True))
    ]
    if case.expect is None:
        return Known(inputs, None, case.atol)
    answers = [
        _array(answer.data, answer.dtype, f"expect[{index}]: data").reshape(answer.shape)
        for index, answer in enumerate(case.expect)
    ]
    return Known(inputs, answers, case.atol)


def implied_values(known: Known, manifest: Manifest, spec: Spec, pinned: Values) -> Values:
    """Symbol values from the answers' shapes, and from inputs with one unknown extent."""
    kinds = symbol_kinds(spec)
    values = dict(pinned)
    for output, answer in zip(manifest.outputs, known.answers or (), strict=False):
        for extent, size in zip(output.shape, answer.shape, strict=False):
            if isinstance(extent, str) and extent in kinds:
                values.setdefault(extent, size)
    for index, data in enumerate(known.inputs):
        shape = bind(spec, values).inputs[index].shape
        unknown = [extent for extent in shape if isinstance(extent, str)]
        rest = math.prod(extent for extent in shape if isinstance(extent, int))
        if len(unknown) == 1 and unknown[0] in kinds and rest:
            values[unknown[0]] = data.size // rest

    if missing := [name for name in kinds if name not in values]:
        raise SpecError(
            f"the case's data does not tell the value of {', '.join(missing)}; "
            f"write numbers in the spec, or pass --set {missing[0]}=VALUE"
        )
    for index, tensor in enumerate(bind(spec, values).inputs):
        count = known.inputs[index].size
        if count != math.prod(map(int, tensor.shape)):
            raise SpecError(f"data[{index}]: {count} values do not fill shape {list(tensor.shape)}")
    return values


def _array(numbers: Sequence[Any], dtype: str, where: str) -> Array:
    try:
        with np.errstate(over="ignore"):
            return np.array([_element(number, dtype) for number in numbers], numpy_dtype(dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise SpecError(f"{where}: expected a flat list of {dtype} values: {error}") from error


def _element(number: Any, dtype: str) -> int | float | complex:
    """A value from JSON, where "nan" and "inf" may be strings and a complex number a pair."""
    info = DTYPES[dtype]
    if info.kind == "complex":
        return complex(*number) if isinstance(number, list) else complex(number)
    if info.kind == "float":
        return float(number)
    low, high = (0, 1) if info.kind == "bool" else info.limits
    if int(number) != number or not low <= number <= high:
        raise ValueError(f"{number!r} is not one")
    return int(number)
