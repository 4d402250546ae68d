"""The ways to run a program's moves, in the order in which the host tries them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from clgen.expr import all_of, any_of, named, negate
from clgen.ir import Move, simplify
from clgen.spec import Schedule

from .cpu import choice as cpu
from .gpu import choice as gpu
from .gpu import registers
from .gpu.direct import one_per_item
from .gpu.replay.option import replay_option
from .gpu.tile.reasons import PINNED
from .images import choice as images
from .images.lanes import has_images
from .parts import Option, Role, combine, reachable
from .pins import NAIVE, may_replay, uses_registers
from .strides import stride_guesses
from .targets import Target


def choose_options(moves: Sequence[Move], target: Target, pins: Schedule) -> list[Option]:
    """Special kernels for the calls that they suit, the replayed tile, then single elements."""
    if pins == NAIVE:
        return [Option("naive", 1, tuple(one_per_item(move, target) for move in moves))]
    options = list(_special(moves, target, pins))
    if target.is_cpu:
        # A GPU's kernel that runs here has no replayed tile to give way to.
        return reachable([o if _is_replayed(o) else replace(o, suits=1) for o in options])
    special = [o for o in options if o.role not in (Role.STOPGAP, Role.SINGLE_ELEMENTS)]
    is_settled = not pins.family and any(option.taken == 1 for option in special)
    general = None
    # A replayed tile has barriers of its own, and so shares a launch with no other part.
    is_alone = len(moves) == 1 and not has_images(moves[0])
    # Its stages would leave a mobile core room for one work-group.
    has_room = bool(pins.family) or not target.is_mobile
    if is_alone and has_room and may_replay(target, pins) and not is_settled:
        general = replay_option(moves[0], target)
    if general and pins.family:
        parts = tuple(replace(part, reason=PINNED) for part in general.parts)
        return reachable([replace(general, parts=parts, suits=1)])
    if general is None or general.taken == 0:
        return reachable([replace(option, suits=1) for option in options])
    is_left = negate(named("replays", general.taken))
    special = [replace(option, suits=any_of(option.suits, is_left)) for option in special]
    last = [replace(option, suits=1) for option in options if option.role is Role.SINGLE_ELEMENTS]
    return reachable([*special, general, *last])


def _special(moves: Sequence[Move], target: Target, pins: Schedule) -> Iterator[Option]:
    if len(moves) > 1:
        target = replace(target, large_work_group=0)
    choose = gpu.options
    if uses_registers(target, pins):
        loops = target.is_cpu and pins.work_group_size in (None, 1)
        loops = loops and not any(map(has_images, moves))
        choose = partial(cpu.options, is_alone=len(moves) == 1) if loops else registers.options
    for guess in stride_guesses(moves):
        assumed = [simplify(move.assume(guess.facts)) if guess.facts else move for move in moves]
        options = combine(
            [(images.options if has_images(x) else choose)(x, target, pins) for x in assumed]
        )
        if guess.permutes:
            options = [o for o in options if o.role is Role.ANY_TRANSPOSE] or options[:1]
        elif guess.facts and len(options) > 1 and options[-1].role is Role.SINGLE_ELEMENTS:
            options.pop()
        elif not guess.facts and any(map(_has_free_strides, moves)):
            options = options[-1:]
        for option in options:
            name = "_".join(filter(None, (guess.name, option.name)))
            yield replace(option, name=name, when=all_of(guess.when, option.when))


def _is_replayed(option: Option) -> bool:
    return any(part.family == "replay" for part in option.parts)


def _has_free_strides(move: Move) -> bool:
    return bool(next(stride_guesses([move])).facts)
