"""What a validation found."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "wrong", "driver", "refused", "internal"]


class WrongResult(Exception):
    """A kernel or its manifest disagrees with the spec. The message says where."""


@dataclass(frozen=True)
class Result:
    """The verdict on one kernel.

    `driver` is a failed build, a crash or a hang; `refused` is bad input; `internal` is a bug in
    clgen. `checked` counts the calls that were run and found right, and `notes` name what could
    not be checked.
    """

    status: Status
    message: str = ""
    checked: int = 0
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status == "passed"
