"""A kernel's candidate schedules, among which the self-test chooses on a device."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from clgen.emit import Artifact
from clgen.manifest import Values

from .header import kernel_header, render

_LINE = 72


class Candidates(NamedTuple):
    spec: dict[str, Any] | None = None
    """As a tuning record holds it."""
    kernels: Sequence[Artifact] = ()
    """The default schedule's first."""
    timed: Values | None = None
    """The call to time, if the user has chosen it."""


def candidates_part(kernel: Artifact, candidates: Candidates) -> str:
    """What follows the answers in a kernel's part of the self-test."""
    spec = json.dumps(candidates.spec)
    headers = (
        kernel_header(each.manifest, each.source).replace('#include "clgen-support.h"\n', "", 1)
        for each in candidates.kernels
        if each.name != kernel.name
    )
    return render(
        "candidates.inc",
        name=kernel.name,
        target=kernel.manifest.target,
        headers=headers,
        spec=[spec[at : at + _LINE] for at in range(0, len(spec), _LINE)],
        rivals=[(json.dumps(x.manifest.spec.get("schedule")), x.name) for x in candidates.kernels],
    )
