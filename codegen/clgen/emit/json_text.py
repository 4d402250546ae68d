"""JSON laid out for people to read and to diff."""

import json
from collections.abc import Sequence
from typing import Any

_WIDTH = 100


def readable_json(data: Any, indent: str = "", key: str = "") -> str:
    """JSON in which short values, expressions, definitions and arguments stay on one line."""
    flat = json.dumps(data)
    inner = indent + "  "
    if len(inner + flat) <= _WIDTH:
        return flat
    if isinstance(data, dict) and "value" not in data:
        items = [f"{json.dumps(str(k))}: {readable_json(x, inner, k)}" for k, x in data.items()]
    elif isinstance(data, list) and data and isinstance(data[0], dict):
        items = [readable_json(x, inner) for x in data]
    else:
        return flat
    rows = _filled(items) if key in ("args", "symbol_types") else items
    return f"{flat[0]}\n" + ",\n".join(inner + row for row in rows) + f"\n{indent}{flat[-1]}"


def _filled(items: Sequence[str]) -> list[str]:
    """The items, as many to a line as fit."""
    rows: list[str] = []
    for item in items:
        if rows and len(rows[-1] + item) <= _WIDTH:
            rows[-1] += f", {item}"
        else:
            rows.append(item)
    return rows
