"""C identifiers made from the names in a model."""

import keyword
import re
import unicodedata
from pathlib import Path

from .model import Node

_LENGTH = 32
# A symbol is none of these, no Python keyword, and not named like a tensor of an imported spec.
_RESERVED = re.compile(
    r"[xyt]\d+|out|min|max|auto|bool|case|char|const|default|do|double|enum|extern|float|goto|half"
    r"|inline|int|long|register|restrict|short|signed|sizeof|static|struct|switch|typedef|union"
    r"|unsigned|void|volatile"
)


def identifier(text: str, default: str) -> str:
    """The last letters and digits of `text`, joined by underscores and starting with a letter."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z0-9]+", plain)[-_LENGTH:]
    while len(words) > 1 and len("_".join(words)) > _LENGTH:
        del words[0]
    name = "_".join(words)[:_LENGTH]
    return name if name[:1].isalpha() else f"{default}_{name}".rstrip("_")


def symbol_name(text: str) -> str:
    name = identifier(text, "dim")
    return f"{name}_dim" if keyword.iskeyword(name) or _RESERVED.fullmatch(name) else name


def spec_name(model: Path, number: int, first: Node) -> str:
    """The number keeps a model's specs apart, whatever their nodes are called."""
    node = identifier(first.name or first.kind.lower(), first.kind.lower())
    return f"{identifier(model.stem, 'model')}_{number}_{node}"
