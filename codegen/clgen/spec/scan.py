"""A quick pass over a large file's text, so that a list past a limit is refused without parsing.

Parsing 64 MiB takes many seconds as JSON, and minutes as TOML. The patterns here build no objects.
They skip `meta`, in which any key may hold any list. Each alternative starts with a literal,
which lets `re` pass quickly over all other characters. A group that can fail halfway is not
repeated possessively, because Python before 3.11.5 then loses its place.
"""

import re
from collections import Counter

from clgen.spec.errors import SpecError
from clgen.spec.limits import MAX_NESTING, MAX_OPS, MAX_RANK, MAX_TENSORS

_QUICK_TO_PARSE = 1 << 18
_PER_TENSOR = ["inputs", "outputs", "in", "out", "sizes"]
_PER_AXIS = ["shape", "strides", "perm", "axes", "shifts", "begin", "end", "size", "multiples"]
_PER_SPATIAL_AXIS = ["block", "paddings", "crops"]
_LIMITS = {
    "ops": (MAX_OPS, f"{MAX_OPS:,} ops in a spec"),
    **dict.fromkeys(_PER_TENSOR, (MAX_TENSORS, f"{MAX_TENSORS:,} tensors in a spec")),
    **dict.fromkeys(_PER_AXIS + _PER_SPATIAL_AXIS, (MAX_RANK, f"rank {MAX_RANK}")),
}
_ENTRY_NESTING = 3  # an op, its paddings, a pair

# Strings and comments. TOML's further forms cannot occur outside a string in JSON.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TEXT = rf'''"""(?:[^"\\]++|\\.|"(?!""))*"{{3,5}}|{_STRING}|\'\'\'.*?'{{3,5}}|'[^']*+'|#[^\n]*+'''
_TABLE = r"\[[ \t]*+(?:specs?\.)*"


def check_lists(text: str, *, is_toml: bool) -> None:
    """Refuse a large file in which a list is longer than a limit allows."""
    if len(text) <= _QUICK_TO_PARSE:
        return
    tables: Counter[str] = Counter()
    for found in re.finditer(_toml_pattern() if is_toml else _json_pattern(), text, re.DOTALL):
        key = found.lastgroup
        if key == "specs":
            tables.clear()
        elif key == "table":
            tables[found[key]] += 1
            if tables[found[key]] > _LIMITS[found[key]][0]:
                raise _refusal(found, found[key])
        elif key:
            raise _refusal(found, key)


def _refusal(found: re.Match[str], key: str) -> SpecError:
    line = found.string.count("\n", 0, found.start()) + 1
    return SpecError(f"line {line}: {key}: the list is past the limit of {_LIMITS[key][1]}")


def _json_pattern() -> str:
    colon = r'"\s*+:\s*+'
    return f'"(?:meta{colon}{_bracketed(MAX_NESTING)}|{_long_lists(colon)})'


def _toml_pattern() -> str:
    equals = r"[ \t]*+=[ \t]*+"
    other_table = rf"[ \t]*+\[?{_TABLE}(?:specs\]|ops|inputs|outputs|schedule)"
    alternatives = [
        rf"""{_TABLE}(?:meta|"meta")(?:[^\n"'#]++|{_TEXT}|\n(?!{other_table}))*""",
        *(rf"{key}[^=\n]{{0,200}}+{equals}{_bracketed(MAX_NESTING)}" for key in ("meta", '"meta"')),
        rf"\[{_TABLE}(?:(?P<specs>specs)|(?P<table>ops|inputs|outputs))[ \t]*+\]\]",
        _long_lists(equals),
        _TEXT,
    ]
    return "|".join(alternatives)


def _long_lists(assignment: str) -> str:
    """A key, then a list up to its first entry past the limit. An empty group names the key."""
    entry = _contents(r"""[^\[\]{}"'#,]""", _ENTRY_NESTING)
    more = r"(?:\s|#[^\n]*+)*+[^\]]"  # TOML allows a comma after the last entry.
    return "|".join(
        rf"{key}{assignment}\[(?:{entry},){{{limit}}}{more}(?P<{key}>)"
        for key, (limit, _) in _LIMITS.items()
    )


def _bracketed(depth: int) -> str:
    """A list or an object, nested up to this depth."""
    contents = _contents(r"""[^\[\]{}"'#]""", depth - 1)
    return rf"[\[{{]{contents}[\]}}]"


def _contents(plain: str, depth: int) -> str:
    nested = f"{_bracketed(depth)}|" if depth else ""
    return rf"{plain}*+(?:(?:{nested}{_TEXT}){plain}*+)*+"
