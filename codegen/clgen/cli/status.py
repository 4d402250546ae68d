"""The exit statuses of all commands."""

from collections.abc import Iterable

WRONG_RESULT = 1
BAD_INPUT = 2
DEVICE_FAILURE = 3
INTERRUPTED = 130

_BY_GRAVITY = {
    "wrong": WRONG_RESULT,
    "internal": WRONG_RESULT,
    "driver": DEVICE_FAILURE,
    "refused": BAD_INPUT,
}


def exit_status(verdicts: Iterable[str]) -> int:
    """The exit status for the gravest of the harness's verdicts."""
    found = set(verdicts)
    return next((status for verdict, status in _BY_GRAVITY.items() if verdict in found), 0)
