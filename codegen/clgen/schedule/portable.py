"""The kernel of last resort: single elements, any work-group size, no local memory."""

from dataclasses import dataclass

from clgen.expr import Int, Var, ceil_div, minimum
from clgen.ir import Move, Value

from .limits import INDEX_SLACK
from .parts import Digits, Part

_GROUP_SIZE = 64
# The counter steps by the size of the launch, which a host may round up.
_MAX_GROUPS = INDEX_SLACK // 2 // _GROUP_SIZE


@dataclass(frozen=True)
class Portable:
    count: Int
    digits: Digits
    guard: Int
    address: Int
    value: Value


def portable_part(move: Move) -> Part:
    digits = Digits.of(Var("item", move.size), move.axes[::-1])
    body = Portable(move.size, digits, move.guard, move.address, move.value)
    groups = minimum(ceil_div(move.size, _GROUP_SIZE), _MAX_GROUPS)
    reason = "it assumes nothing about the call or the device"
    return Part(
        "direct",
        "portable",
        move,
        body,
        groups,
        _GROUP_SIZE,
        "single elements",
        reason=reason,
        is_portable=True,
    )
