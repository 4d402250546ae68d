"""Parsers for values as people type them: "0, 3, 1, 2", "1x3x224x224", "nhwc", "fp16"."""

import re

from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, show, unknown
from clgen.spec.formulas import substitute
from clgen.spec.layouts import Layout

_MAX_TEXT = 100_000
_DTYPE_ALIASES = {
    **{name: name for name in DTYPES},
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    **{f"{short}{bits}": f"int{bits}" for short in "is" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"{name}_t": name for name, info in DTYPES.items() if info.is_integer},
    "half": "float16",
    "float": "float32",
    "single": "float32",
    "double": "float64",
    "bf16": "bfloat16",
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "boolean": "bool",
    "c64": "complex64",
    "c128": "complex128",
}
_SPACED_VALUES = re.compile(r"-?\w+(\s+-?\w+)+")
_TIMES = re.compile(r"[xX\u00d7]")


def _clean(text: str) -> str:
    if len(text) > _MAX_TEXT:
        raise SpecError(f"{show(text)} is past the limit of {_MAX_TEXT:,} characters")
    return text.strip().replace("\u2212", "-")


def _unwrap(text: str) -> str:
    """Drop one pair of brackets, if it encloses everything."""
    if text[:1] + text[-1:] not in ("[]", "()", "{}"):
        return text
    depth = 0
    for character in text[:-1]:
        depth += (character in "[({") - (character in "])}")
        if depth == 0:
            return text
    return text[1:-1].strip()


def _split(text: str) -> list[str]:
    """Split at the commas that are outside all brackets."""
    parts, start, depth = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "[(") - (character in "])")
        if character == "," and depth == 0:
            parts.append(text[start:position])
            start = position + 1
    return [*parts, text[start:]]


def parse_list(text: str) -> list[str]:
    """Split a list at its commas, or at its spaces if it has nothing but plain values."""
    inner = _unwrap(_clean(text))
    if not inner:
        return []
    if _SPACED_VALUES.fullmatch(inner):
        return inner.split()
    items = [item.strip().strip("'\"") for item in _split(inner.removesuffix(","))]
    if "" in items:
        raise SpecError(f"{show(text)} has an empty entry; write a list such as 0,3,1,2")
    return items


def parse_sizes(text: str) -> list[int | str]:
    """A list of whole numbers, symbols or formulas: "n, 2, h*w"."""
    return [substitute(item, {}) for item in parse_list(text)]


def parse_ints(text: str) -> list[int]:
    """A list of whole numbers: "0,3,1,2", "0 3 1 2" or "[0, 3, 1, 2]"."""
    numbers = []
    for item in parse_list(text):
        if not re.fullmatch(r"[-+]?[0-9]{1,19}", item):
            raise SpecError(f"{show(item)} is not a whole number; write a list such as 0,3,1,2")
        numbers.append(int(item))
    return numbers


def parse_shape(text: str) -> list[int | str]:
    """A list of sizes, which may also be written as "1x3x224x224" or "Nx3xHxW"."""
    inner = _unwrap(_clean(text))
    parts = [part.strip() for part in _TIMES.split(inner)]
    are_plain = len(parts) > 1 and all(re.fullmatch(r"-?\w+", part) for part in parts)
    # "extent" is a symbol; "batchx3" and "NxCxHxW" are shapes.
    are_extents = any(part.isdigit() for part in parts) or all(len(part) == 1 for part in parts)
    if are_plain and are_extents:
        return [substitute(part, {}) for part in parts]
    return parse_sizes(text)


def parse_pairs(text: str) -> list[tuple[int | str, int | str]]:
    """Pairs of [before, after]: "[[0,1],[2,3]]", "(0,1),(2,3)", "0,1;2,3", "0:1,2:3", "0,1,2,3"."""
    inner = _unwrap(_clean(text))
    if ";" in inner:
        groups = inner.removesuffix(";").split(";")
    elif ":" in inner:
        groups = [item.replace(":", ",") for item in parse_list(inner)]
    else:
        groups = parse_list(text)
        if all(len(_split(_unwrap(group))) == 1 for group in groups):
            groups = [",".join(groups[start : start + 2]) for start in range(0, len(groups), 2)]
    pairs = [parse_sizes(group) for group in groups]
    if any(len(pair) != 2 for pair in pairs):
        raise SpecError(
            f"{show(text)} is not a list of [before, after] pairs; write [[0,1],[2,3]] or 0,1,2,3"
        )
    return [(before, after) for before, after in pairs]


def parse_named_sizes(text: str) -> dict[str, int | str]:
    """Sizes by name: "C=3", "h=2,w=2" or '{"C": 3}'."""
    sizes: dict[str, int | str] = {}
    for item in parse_list(text):
        name, *value = (part.strip(" '\"") for part in re.split("[=:]", item))
        if len(value) != 1 or not name:
            raise SpecError(f"{show(item)} is not of the form name=size, as in C=3")
        if name in sizes:
            raise SpecError(f"{show(name)} is given twice")
        sizes[name] = substitute(value[0], {})
    return sizes


def parse_dtype(text: str) -> str:
    """The standard name of an element type. C's names mean what they do in OpenCL C."""
    name = re.sub(r"^(np|numpy|torch|tf)\.", "", text.strip().lower())
    if name not in _DTYPE_ALIASES:
        raise unknown("dtype", text, DTYPES)
    return _DTYPE_ALIASES[name]


def parse_layout(text: str) -> str:
    """The standard spelling of a layout: "nhwc" is NHWC, and "NC4HW4" is NCHW4c."""
    return str(Layout.parse(text))
