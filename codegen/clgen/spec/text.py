"""Parsers for values as people type them: "0, 3, 1, 2", "1x3x224x224", "nhwc", "fp16"."""

import re
from itertools import pairwise

from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, show, unknown
from clgen.spec.formulas import substitute
from clgen.spec.layouts import Layout
from clgen.spec.storages import storage_name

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
# How frameworks print a list: torch.Size([1, 3]), shape=(1, 3), array([1, 3], dtype=int32).
_PRINTED = re.compile(
    r"shape ?[=:] ?(?=[\[(])(.*)"
    r"|(?:\w+\.)?(?:Size|TensorShape|array|tensor)\(([\[(].*[\])])(?:, dtype=[\w.]+)?\)"
)
_SPACED_VALUES = re.compile(r"(-?\w+|\?)(\s+(-?\w+|\?))+")
# A sign of multiplication between two values. In "2 * x + 1", x is a symbol.
_TIMES = re.compile(r"\u00d7|(?<=[\w)?]) (?:[xX]|by) (?=[\w(?]|-\w)")
_VAGUE_NAMES = ("dynamic", "dyn", "any", "unknown", "unk", "variable", "var", "_")
_OPEN_EXTENTS = ("?", "none", "null", "-1")


def _clean(text: str) -> str:
    if len(text) > _MAX_TEXT:
        raise SpecError(f"{show(text)} is past the limit of {_MAX_TEXT:,} characters")
    typed = " ".join(text.split()).replace("\u2212", "-").replace("\uff0c", ",")
    printed = _PRINTED.fullmatch(typed)
    return printed[1] or printed[2] if printed else typed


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
    """Split a list at its commas, else at each " x ", else at the spaces between plain values."""
    inner = _unwrap(_clean(text))
    if not inner:
        return []
    items = _split(inner)
    if len(items) > 1:
        items = _split(inner.removesuffix(","))
    elif _TIMES.search(inner):
        items = _TIMES.split(inner)
    elif _SPACED_VALUES.fullmatch(inner):
        items = inner.split()
    items = [item.strip().strip("'\"") for item in items]
    if "" in items:
        raise SpecError(f"{show(text)} has an empty entry; write a list such as 0,3,1,2")
    return items


def _sizes(items: list[str]) -> list[int | str]:
    if "?" in items or sum(item.lower() in ("none", "null") for item in items) > 1:
        raise SpecError(
            f"{show(', '.join(items))} leaves values open without naming them; "
            "give each a symbol of its own, as in n,h,w,3"
        )
    return [substitute(item, {}) for item in items]


def parse_sizes(text: str) -> list[int | str]:
    """A list of whole numbers, symbols or formulas: "n, 2, h*w"."""
    return _sizes(parse_list(text))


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
    return _sizes(_extents(text))


def parse_open_shape(text: str) -> list[int | str | None]:
    """A shape from the command line, with None for an extent written as ?, None or -1."""
    inner = _unwrap(_clean(text))
    if re.fullmatch(r"\w+( ?\* ?\w+)+", inner) and len(re.findall(r"\b[0-9]+\b", inner)) > 1:
        raise SpecError(
            f"{show(text)} may be several axes or one; put commas between axes, or one at the end"
        )
    if re.search(r"[0-9],0[0-9]{2}\b", inner):
        raise SpecError(f"{show(text)} seems to group thousands; write 1024, not 1,024")
    items = _extents(text)
    names = re.findall(r"[^\W\d]\w*", " ".join(items))
    for item in items:
        if re.fullmatch(r"[^\W\d]\w+(-[^\W\d]\w+)+", item) and all(
            names.count(name) == 1 for name in item.split("-")
        ):
            raise SpecError(
                f"{show(item)} may be one name or a difference; write {item.replace('-', '_')}, "
                "or put spaces around the minus sign"
            )
    if repeated := [name for name in _VAGUE_NAMES if [x.lower() for x in items].count(name) > 1]:
        raise SpecError(
            f"{show(repeated[0])} would make those axes equal; write ? for each extent that is "
            "open, or name them, as in n,h,w,3"
        )
    return [None if item.lower() in _OPEN_EXTENTS else substitute(item, {}) for item in items]


def _extents(text: str) -> list[str]:
    inner = _unwrap(_clean(text))
    if re.fullmatch(r"[0-9]+( ?[xX] ?[0-9]+)+", inner):
        return re.findall("[0-9]+", inner)
    parts = re.split("[xX]", inner)
    if len(parts) == 1 or not all(re.fullmatch(r"-?\w+|\?", part) for part in parts):
        return parse_list(text)
    is_name = [part.isidentifier() and part.lower() not in _OPEN_EXTENTS for part in parts]
    if all(is_name) and any(len(part) > 1 for part in parts):
        return [inner]  # "extent" is a symbol; "batchx3" and "NxCxHxW" are shapes.
    for (left, right), are_names in zip(pairwise(parts), pairwise(is_name), strict=True):
        if all(are_names) and len(left + right) > 2:
            raise SpecError(
                f"{show(text)} may hold the symbol {show(left + 'x' + right)} or two symbols; "
                "put commas between the axes"
            )
    return parts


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
    if name in ("int4", "uint4"):
        raise SpecError(
            f"{name} lies in tensors of bytes; use int8 or uint8, with unpack_int4 or pack_int4"
        )
    if name not in _DTYPE_ALIASES:
        raise unknown("dtype", text, DTYPES)
    return _DTYPE_ALIASES[name]


def parse_layout(text: str) -> str:
    """The standard spelling of a layout: "nhwc" is NHWC, and "NC4HW4" is NCHW4c."""
    return storage_name(text) or str(Layout.parse(text))
