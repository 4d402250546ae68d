"""Spots formulas for which the support header has one function, and names formulas' locals."""

from collections.abc import Mapping

from clgen.manifest import Form

_X = "x"  # stands for any formula
_POWER = ["<<", 1, ["+", ["log2", _X], 31]]
_IDIOMS: dict[str, Form] = {
    "abs": ["max", _X, ["-", 0, _X]],
    "magic": ["+", ["/", ["-", _POWER, 1], ["max", _X, 1]], 1],
}
_LONGEST_NAME = 20


def shortened(form: Form, definitions: Mapping[str, Form]) -> Form:
    """`[idiom, operand]` if the whole formula is an idiom, else the formula."""
    for name, pattern in _IDIOMS.items():
        operands: list[Form] = []
        if _matches(form, pattern, definitions, operands):
            return [name, operands[0]]
    return form


def _matches(form: Form, pattern: Form, definitions: Mapping[str, Form], found: list[Form]) -> bool:
    if pattern == _X:
        found.append(form)
        return bool(form == found[0])
    if isinstance(form, str):
        form = definitions.get(form, form)
    if not isinstance(pattern, list):
        return bool(form == pattern)
    return (
        isinstance(form, list)
        and (form[0], len(form)) == (pattern[0], len(pattern))
        and all(
            _matches(operand, wanted, definitions, found)
            for operand, wanted in zip(form[1:], pattern[1:], strict=True)
        )
    )


def telling_name(form: Form) -> str | None:
    """A name such as `h_w` or `n_less_1`, if a short one can say what the formula is."""
    match form:
        case ["abs" | "log2" | "magic" as function, str(x)]:
            name = f"{function}_{x}"
        case ["-", str(x), 1]:
            name = f"{x}_less_1"
        case ["*", *factors] if all(isinstance(factor, str) for factor in factors):
            name = "_".join(factors)
        case _:
            return None
    return name if len(name) <= _LONGEST_NAME else None
