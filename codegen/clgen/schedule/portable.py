"""The kernel of last resort: single elements, any work-group size, no local memory."""

from dataclasses import dataclass

from clgen.expr import Int, Var, ceil_div, minimum, product, substitute
from clgen.ir import Move, Value

from .images.lanes import LANE, by_texel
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
    lane: Var | None
    """What the value runs along within a store, which in an image is a texel."""


def portable_part(move: Move) -> Part:
    move, lane = (by_texel(move), LANE) if move.target.image else (move, None)
    axes = [axis for axis in reversed(move.axes) if axis != lane]
    count = product(axis.extent for axis in axes)
    digits, address = Digits.of(Var("item", count), axes), substitute(move.address, {LANE: 0})
    body = Portable(count, digits, move.guard, address, move.value, lane)
    groups = minimum(ceil_div(count, _GROUP_SIZE), _MAX_GROUPS)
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
