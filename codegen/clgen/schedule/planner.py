"""From a program to a plan: ask the families for options, and pack their parts into launches."""

from collections.abc import Iterable, Iterator, Sequence

from clgen.expr import all_of, le
from clgen.ir import Buffer, Move, Program, Select, separate, subvalues
from clgen.spec import Schedule, SpecError

from .choice import choose_options
from .images.lanes import has_images
from .images.staging import staged
from .limits import (
    INDEX_LIMIT,
    argument_bytes,
    arguments,
    fits_32_bits,
    fits_image_limits,
    part_arguments,
)
from .parts import Part, expressions_in
from .pins import check_honoured, pinned_target
from .plans import Kernel, Plan, Variant
from .portable import portable_part
from .targets import Target

# NVIDIA's driver has had faults with global ids from here up.
_MAX_WORK_ITEMS = 1 << 31


def plan(program: Program, target: Target, schedule: Schedule | None = None) -> Plan:
    """Choose the kernels for `program`, keeping whatever `schedule` pins."""
    pins = schedule or Schedule()
    tuned = pinned_target(target, pins)
    program = staged(program, lambda move: _fits(move, target))
    passes = [
        [piece for move in moves for piece in _fitting(move, target)] for moves in program.passes
    ]
    moves = [move for moves in passes for move in moves]
    fits = fits_32_bits(moves)
    levels = {move.target: level for level, moves in enumerate(passes) for move in moves}

    def kernels(parts: Iterable[Part], bits: int) -> tuple[Kernel, ...] | None:
        return _launches(sorted(parts, key=lambda p: levels[p.move.target]), levels, bits, target)

    portable = kernels(map(portable_part, moves), 32 if fits == 1 else 64)
    assert portable is not None
    options = choose_options(moves, tuned, pins)
    check_honoured(pins, options)
    variants = []
    for option in options:
        launches = kernels(option.parts, 64 if fits == 0 else 32)
        if launches is not None:
            # The groups of several parts share one counter.
            counts = (le(k.groups, INDEX_LIMIT) for k in launches if len(k.parts) > 1)
            in_range = all_of(option.in_range, 1 if fits == 0 else all_of(fits, *counts))
            conditions = option.when, in_range, option.suits
            variants.append(Variant(option.name, launches, *conditions, option.drawback))
    if not variants or variants[-1].when != 1:
        variants.append(Variant("general", portable))
    return Plan(program, target, tuple(variants), portable)


def _slots(part: Part) -> set[object]:
    return arguments(part.move, [*expressions_in(part.body), part.groups])


def _fits(move: Move, target: Target) -> bool:
    """Whether one kernel can have the arguments that the move needs."""
    if len(move.all_loads) * 8 >= target.argument_bytes or not fits_image_limits([move]):
        return False
    needed = argument_bytes(_slots(portable_part(move)))
    return needed + (0 if move.is_fixed else 64) <= target.argument_bytes


def _fitting(move: Move, target: Target) -> Iterator[Move]:
    """The move, in pieces if it needs more arguments than a kernel can have."""
    if _fits(move, target):
        yield move
        return
    if not any(isinstance(value, Select) for value in subvalues(move.value)):
        raise SpecError(
            f"writing {move.target.name} takes more than the {target.argument_bytes} bytes of "
            f"kernel arguments that the target {target.name} allows; fix some of the symbols or "
            "strides"
        )
    for piece in separate(move):
        yield from _fitting(piece, target)


def _launches(
    parts: Sequence[Part], levels: dict[Buffer, int], bits: int, target: Target
) -> tuple[Kernel, ...] | None:
    """Pack parts into as few kernels as the limits allow; None if one part alone breaks them."""
    batches: list[list[Part]] = []
    slots: set[object] = set()
    moves: list[Move] = []
    for part in parts:
        # A GPU's driver may give every argument 8 bytes.
        if argument_bytes(_slots(part), bits if target.is_cpu else 64) > target.argument_bytes:
            return None
        own = part_arguments(part)
        last = batches[-1][-1] if batches else None
        if (
            last is None
            or last.local_size != part.local_size
            or levels[last.move.target] != levels[part.move.target]
            or argument_bytes(slots | own) > target.argument_bytes
            or (has_images(part.move) and not fits_image_limits([*moves, part.move]))
        ):
            batches.append([])
            slots, moves = set(), []
        batches[-1].append(part)
        slots |= own
        moves.append(part.move)
    for batch in batches:
        batch.sort(key=lambda part: -part.barriers)
    kernels = tuple(
        Kernel(tuple(batch), bits, _should_interleave(batch, target)) for batch in batches
    )
    sizes = (kernel.groups * kernel.local_size for kernel in kernels)
    return None if any(isinstance(n, int) and n >= _MAX_WORK_ITEMS for n in sizes) else kernels


def _should_interleave(parts: Sequence[Part], target: Target) -> bool:
    names = [buffer.name for part in parts for buffer in part.move.buffers]
    return not target.is_cpu and len(set(names)) < len(names)
