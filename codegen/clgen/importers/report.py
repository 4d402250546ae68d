"""The summary of an import, as text."""

from typing import Any

_WIDTH = 100
_MAX_ROWS = 10
_MAX_VIEWS = 6


def format_summary(summary: dict[str, Any]) -> str:
    """The specs that save most, the totals, and every movement node that was not taken."""
    lines = _table(summary) if summary["specs"] else ["No data movement to take."]
    for is_dense, kind in ((True, "dense"), (False, "strided")):
        labels = [_label(view) for view in summary["views"] if view["dense"] == is_dense]
        if labels:
            more = (
                [f"and {len(labels) - _MAX_VIEWS} more (see --json)"]
                if len(labels) > _MAX_VIEWS
                else []
            )
            lines += ["", f"Could be zero-copy views with {kind} parts ({len(labels)}):"]
            lines += _wrap(labels[:_MAX_VIEWS] + more)
    if folded := summary["folded"]:
        lines += ["", f"Movement nodes on constants or shapes, which need no kernel: {len(folded)}"]
    reasons: dict[str, list[str]] = {}
    for node in summary["not_taken"]:
        reasons.setdefault(node["reason"], []).append(_label(node))
    for reason, labels in reasons.items():
        lines += ["", f"Not taken, because {reason}:", *_wrap(labels)]
    return "\n".join(lines)


def _table(summary: dict[str, Any]) -> list[str]:
    specs = sorted(summary["specs"], key=lambda s: s["bytes_after"] - s["bytes_before"])
    rows = [["spec", "uses", "nodes replaced", "launches", "bytes moved"]]
    rows += [_row(spec["name"], spec) for spec in specs[:_MAX_ROWS]]
    if rest := specs[_MAX_ROWS:]:
        rows.append(_row(f"({len(rest)} more)", add_up(rest)))
    rows.append(_row("total", summary["total"]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    lines.append("Before -> after, for a runtime that aliases reshapes and moves quantised data.")
    if aliases := sum(not spec["launches_after"] for spec in specs):
        lines.append(f"Specs that only reshape, and count as aliases on both sides: {aliases}")
    if summary["dynamic"]:
        lines.append("Bytes are for dynamic dimensions of 1. Fix them with --dim or --input-shape.")
    return lines


def add_up(specs: list[dict[str, Any]]) -> dict[str, int]:
    keys = ("uses", "nodes", "launches_before", "launches_after", "bytes_before", "bytes_after")
    return {key: sum(spec[key] for spec in specs) for key in keys}


def _row(name: str, figures: dict[str, int]) -> list[str]:
    launches = f"{figures['launches_before']} -> {figures['launches_after']}"
    traffic = f"{_size(figures['bytes_before'])} -> {_size(figures['bytes_after'])}"
    return [name, str(figures["uses"]), str(figures["nodes"]), launches, traffic]


def _size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"


def _label(node: dict[str, Any]) -> str:
    """Names are quoted, which also keeps their control characters from the terminal."""
    return f"{node['op']} {node['name']!r}" if "name" in node else f"{node['op']} #{node['index']}"


def _wrap(labels: list[str]) -> list[str]:
    """Indented lines that break only between labels."""
    lines = [f"  {labels[0]}"]
    for label in labels[1:]:
        if len(lines[-1]) + len(label) + 2 < _WIDTH:
            lines[-1] += f", {label}"
        else:
            lines[-1] += ","
            lines.append(f"  {label}")
    return lines
