"""Which ops there are: one for each module in `ops/`. Listing them imports none of them."""

import functools
from importlib import import_module
from pathlib import Path
from types import ModuleType

_FOLDER = Path(__file__).with_name("ops")
OP_NAMES = tuple(sorted(path.stem for path in _FOLDER.glob("[a-z]*.py")))


def class_name(op: str) -> str:
    """space_to_batch is SpaceToBatch."""
    return op.title().replace("_", "")


def summary(op: str) -> str:
    """The docstring of an op's module, which is its first line."""
    return (_FOLDER / f"{op}.py").read_text("utf-8").partition("\n")[0].strip('"')


@functools.cache
def op_module(op: str) -> ModuleType:
    return import_module(f"clgen.ops.{op}")
