"""An early look at a large file, so that one far past a limit is refused without parsing it all."""

import tomllib

from pydantic_core import from_json

from clgen.spec.errors import SpecError
from clgen.spec.limits import MAX_OPS, MAX_RANK, MAX_TENSORS

_PREVIEW_LENGTH = 1 << 19
_LONGEST = {
    "ops": (MAX_OPS, f"{MAX_OPS:,} ops in a spec"),
    **dict.fromkeys(
        ["inputs", "outputs", "in", "out", "sizes"],
        (MAX_TENSORS, f"{MAX_TENSORS:,} tensors in a spec"),
    ),
    **dict.fromkeys(["shape", "strides", "perm"], (MAX_RANK, f"rank {MAX_RANK}")),
}
_NOT_SPEC = ("meta", "data", "expect")


def check_start(text: str, *, is_toml: bool) -> None:
    """Refuse a large file if a list near its start is already too long."""
    if len(text) <= _PREVIEW_LENGTH:
        return
    start = text[:_PREVIEW_LENGTH]
    try:
        if is_toml:
            document = tomllib.loads(start.rpartition("\n")[0])
        else:
            document = from_json(start, allow_partial=True)
    except ValueError:
        return  # The cut is in an awkward place, or the full parse will report the fault.
    _check_lists("specs", document)


def _check_lists(key: str, data: object) -> None:
    if isinstance(data, dict):
        for name, value in data.items():
            if name not in _NOT_SPEC:
                _check_lists(name, value)
    elif isinstance(data, list):
        if key in _LONGEST and len(data) > _LONGEST[key][0]:
            raise SpecError(f"{key}: the list is past the limit of {_LONGEST[key][1]}")
        for item in data:
            _check_lists(key, item)
