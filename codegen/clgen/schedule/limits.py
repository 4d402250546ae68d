"""What a kernel needs of its index type and of the argument list."""

from collections.abc import Iterable, Sequence

from clgen.expr import (
    Expr,
    Int,
    Op,
    Sum,
    Var,
    all_of,
    collect,
    high,
    is_op,
    le,
    low,
    maximum,
    total,
    variables,
)
from clgen.ir import Apply, Conversion, Fill, Move, subvalues
from clgen.spec.dtypes import DTYPES

from .parts import Part, expressions_in

INDEX_SLACK = 1 << 22
"""How far a counter may pass its end: by a loop's last step, or in the last work-group."""
INDEX_LIMIT = (1 << 31) - INDEX_SLACK
_ARGUMENT_BYTES = 8
_READ_IMAGES, _WRITTEN_IMAGES = 128, 8


def fits_32_bits(moves: Iterable[Move], limit: int = INDEX_LIMIT) -> Int:
    """A host condition under which no index, nor any step towards one, leaves an `int`."""
    tests: list[Int] = []
    for move in moves:
        sizes: dict[Int, Int] = {}
        for x in move.expressions:
            _magnitude(x, sizes)
        spans = [buffer.span for buffer in move.buffers]
        tests += (le(size, limit) for size in (move.size, *spans, *sizes.values()))
    return all_of(*tests)


def magnitude(x: Int) -> Int:
    """A host value that `abs(x)` never exceeds."""
    return _magnitude(x, {})


def _magnitude(x: Int, sums: dict[Int, Int]) -> Int:
    """A bound of `abs(x)`. Those of the sums in it, and of its host values, are put in `sums`."""
    if not isinstance(x, Expr) or not x.variables:
        size = x if low(x) >= 0 else -x if high(x) <= 0 else maximum(x, -x)
        sums[x] = size
        return size
    if isinstance(x, Var):
        return x.extent - 1
    if isinstance(x, Sum):
        if x not in sums:
            products = []
            for atoms, coefficient in collect(x).items():
                size = _magnitude(coefficient, {})
                for atom in atoms:
                    size = size * _magnitude(atom, sums)
                products.append(size)
            sums[x] = total(products)
        return sums[x]
    operands = [_magnitude(operand, sums) for operand in x.args]
    if is_op(x, "fetch"):
        return operands[-1]
    if is_op(x, "div"):
        return operands[0] // operands[1] + (low(x) < 0)
    return operands[1] if is_op(x, "mod") else maximum(*operands)


def host_operands(expressions: Iterable[Int]) -> set[object]:
    """A key for each scalar argument that the expressions may need."""
    found: set[object] = set()
    seen: set[Int] = set()
    stack = list(expressions)
    while stack:
        x = stack.pop()
        if not isinstance(x, Expr) or x in seen:
            continue
        seen.add(x)
        if not x.variables:
            found.add(x)
        elif isinstance(x, Sum):
            for atoms, coefficient in collect(x).items():
                stack += (*atoms, coefficient)
        elif isinstance(x, Op):
            stack += x.args
            divisor = x.args[-1]
            if is_op(x, "div", "mod") and isinstance(divisor, Expr) and not variables(divisor):
                found.add((divisor, "magic and shift"))
    return found


def arguments(move: Move, expressions: Iterable[Int]) -> set[object]:
    """A key for each slot of 8 bytes that a kernel needs to run the move."""
    slots = host_operands(expressions) | {buffer.name for buffer in move.buffers}
    for value in subvalues(move.value, sides=True):
        if isinstance(value, Fill) and not isinstance(value.value, bytes):
            halves = 2 if DTYPES[value.dtype].size >= 8 else 1
            slots.update((value.value, value.dtype, half) for half in range(halves))
        elif isinstance(value, Apply) and isinstance(value.fn, Conversion):
            for quant in filter(None, (value.fn.dequantize, value.fn.quantize)):
                parameters = (quant.scale, quant.zero_point)
                slots.update((x, "quant") for x in parameters if isinstance(x, str | Expr))
            if value.fn.quantize and isinstance(scale := value.fn.quantize.scale, str):
                slots.update((scale, form) for form in ("boost", "divisor", "reciprocal"))
    return slots


def part_arguments(part: Part) -> set[object]:
    """As `arguments`, for a part that may share its launch with others."""
    slots = arguments(part.move, [*expressions_in(part.body), part.groups])
    if not part.is_portable and not isinstance(part.groups, int):
        slots.update(((id(part), "quota"), (id(part), "end"), "round", "magic and shift"))
    return slots


def fits_image_limits(moves: Sequence[Move]) -> bool:
    """Whether every device with images lets one kernel use those of the moves."""
    images = {buffer.name for move in moves for buffer in move.buffers if buffer.image}
    written = images & {move.target.name for move in moves}
    return len(written) <= _WRITTEN_IMAGES and len(images - written) <= _READ_IMAGES


def argument_bytes(slots: Iterable[object], index_bits: int = 64) -> int:
    return sum(index_bits // 8 if isinstance(slot, Expr) else _ARGUMENT_BYTES for slot in slots)
