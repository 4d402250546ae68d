"""Write what lists all ops: the manual's table, and the classes' names for type checkers."""

import inspect
import re
from pathlib import Path

from pydantic.fields import FieldInfo

from clgen.spec import OP_NAMES, op_class
from clgen.spec.marks import Symbolic, choices, mark

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "docs/specs.md"
STUB = ROOT / "codegen/clgen/_op_classes.pyi"
HEADING = "| op | parameters | result |\n| --- | --- | --- |\n"


def parameter(key: str, field: FieldInfo) -> str:
    text = f"`{key}`" + "†" * bool(mark(field, Symbolic))
    if not field.is_required():
        default = "false" if field.default is False else field.default
        text += " (optional)" if field.default in (None, {}) else f" (`{default}`)"
    text += f": {field.description}"
    if words := choices(field):
        text += " One of " + ", ".join(f"`{word}`" for word in words) + "."
    return text


def row(op: str) -> str:
    kind = op_class(op)
    parameters = "<br>".join(parameter(*item) for item in kind.parameters().items())
    result = inspect.cleandoc(kind.__doc__ or "").replace("\n", " ")
    return f"| `{op}` | {parameters} | {result} |\n"


def listings() -> dict[Path, str]:
    """Each file, with the text that it should have."""
    table = HEADING + "".join(map(row, OP_NAMES))
    before, after = re.split(re.escape(HEADING) + r"(?:\|.*\n)*", MANUAL.read_text("utf-8"))
    classes = map(op_class, OP_NAMES)
    imports = (f"from {c.__module__} import {c.__name__} as {c.__name__}\n" for c in classes)
    stub = "# Written by scripts/list_ops.py.\n" + "".join(imports)
    return {MANUAL: before + table + after, STUB: stub}


if __name__ == "__main__":
    for path, text in listings().items():
        path.write_text(text, "utf-8")
