"""Reshape a move's box so that its addresses become as linear as they can."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from clgen.expr import (
    Expr,
    Int,
    Named,
    Op,
    Sum,
    Var,
    all_of,
    collect,
    conjuncts,
    exact_div,
    high,
    is_below,
    is_op,
    low,
    negate,
    product,
    stride,
    variable,
    variables,
    walk,
)

from .epilogue import split_epilogue
from .moves import Move
from .reindex import unflatten
from .values import Select, Value


def simplify(move: Move) -> Move:
    """Merge axes that act as one, split those that a division cuts evenly, and number them."""
    steps = [stride(move.address, axis) for axis in move.axes]
    if all(isinstance(step, int) for step in steps):
        size = {a: abs(s) for a, s in zip(move.axes, steps, strict=True) if isinstance(s, int)}
        move = replace(move, axes=tuple(sorted(move.axes, key=lambda axis: -size[axis])))
    move = _merge(move)
    while cut := next(_even_splits(move), None):
        move = move.split(*cut)
    move = _merge_under_conditions(_merge(move))
    renamed = {axis: Var(f"i{k}", axis.extent) for k, axis in enumerate(move.axes)}
    return move.substitute(renamed, list(renamed.values()))


def linear_forms(expressions: list[Int]) -> list[dict[tuple[Expr, ...], Int]]:
    """Every sum of coordinates that occurs in the expressions, as coefficients by coordinate."""
    operands = [arg for node in walk(expressions) if isinstance(node, Op) for arg in node.args]
    sums = dict.fromkeys(x for x in [*expressions, *operands] if isinstance(x, Sum | Var))
    return [collect(x) for x in sums if x.variables]


def _merge(move: Move) -> Move:
    forms = linear_forms(move.expressions)
    runs: list[list[Var]] = []
    for axis in move.axes:
        if runs and all(_continues(form, runs[-1][-1], axis) for form in forms):
            runs[-1].append(axis)
        else:
            runs.append([axis])
    if len(runs) == len(move.axes):
        return move
    replacements: dict[Var, Int] = {}
    for *outer, inner in runs:
        extent = inner.extent
        for axis in outer:
            replacements[axis], extent = 0, extent * axis.extent
        replacements[inner] = variable(inner.name, extent)
    return move.substitute(replacements, [replacements[run[-1]] for run in runs])


def _merge_under_conditions(move: Move) -> Move:
    """Merge neighbours that only a condition tells apart: `row < 5` becomes `flat < 5 * width`."""
    if not move.conditions:
        return move
    forms = linear_forms([move.address, *(load.address for load in move.loads)])
    for outer, inner in pairwise(move.axes):
        if all(_continues(form, outer, inner) for form in forms):
            merged = flatten(move, [outer, inner])
            if len(set(_divisions(merged))) <= len(set(_divisions(move))):
                return _merge_under_conditions(merged)
    return move


def flatten(move: Move, axes: Sequence[Var]) -> Move:
    """Replace `axes`, slowest first, by one axis that has the name and place of the last."""
    flat = variable(axes[-1].name, product(axis.extent for axis in axes))
    point = unflatten(flat, [axis.extent for axis in axes])
    kept = [flat if axis == axes[-1] else axis for axis in move.axes if axis not in axes[:-1]]
    return move.substitute(dict(zip(axes, point, strict=True)), kept)


def _continues(form: dict[tuple[Expr, ...], Int], outer: Var, inner: Var) -> bool:
    if any(len(atoms) > 1 and (outer in atoms or inner in atoms) for atoms in form):
        return False
    return form.get((outer,), 0) == form.get((inner,), 0) * inner.extent


def _divisions(move: Move) -> Iterator[tuple[Int, Int]]:
    for node in walk(move.expressions):
        if is_op(node, "div", "mod") and node.variables and not variables(node.args[1]):
            yield node.args[0], node.args[1]


def _period(step: Int | None, divisor: Int) -> Int | None:
    """After how many steps a numerator has grown by a multiple of `divisor`."""
    if step is None or step == 0:
        return None
    if isinstance(step, int) and isinstance(divisor, int):
        return divisor // math.gcd(step, divisor)
    period = exact_div(divisor, -step if high(step) <= 0 else step)
    return period if period is not None and low(period) >= 0 else None


def _even_splits(move: Move) -> Iterator[tuple[Var, Int]]:
    for numerator, divisor in _divisions(move):
        for axis in move.axes:
            period = _period(stride(numerator, axis), divisor)
            if (
                period is not None
                and period != 1
                and exact_div(axis.extent, period) not in (None, 1)
            ):
                yield axis, period


def bisect(move: Move) -> list[Move] | None:
    """Cut the box in two where a condition changes along one axis; None if none does."""
    for condition in move.conditions:
        for test in conjuncts(condition):
            if isinstance(test, Op) and test.kind == "nonnegative":
                halves = _cut_at_zero(move, test.args[0])
                if halves:
                    return halves
    return None


def straighten(move: Move) -> list[Move] | None:
    """Cut the box in two so that a division, wrap or reflection along one axis gets simpler."""
    for node in walk(load.address for load in move.loads):
        if is_op(node, "min", "max") and (
            halves := _cut_at_zero(move, node.args[0] - node.args[1])
        ):
            return halves
    for numerator, divisor in _divisions(move):
        form = collect(numerator)
        start = form.pop((), 0)
        axis = next((a for a in move.axes if form in ({(a,): 1}, {(a,): -1})), None)
        if axis is None or not isinstance(divisor, int) or not isinstance(start, int):
            continue
        head = (-start if form[(axis,)] == 1 else start + 1) % divisor
        at = head or axis.extent // divisor * divisor
        if isinstance(axis.extent, int) and (halves := _cut(move, axis, at)):
            return halves
    return None


def separate(move: Move) -> list[Move]:
    """Two moves that each read fewer sources, by a cut where possible and by guards otherwise."""
    choice, epilogue = split_epilogue(move.value)
    assert isinstance(choice, Select)
    test = choice.condition
    if isinstance(test, Op) and test.kind == "nonnegative":
        halves = _cut_at_zero(move, test.args[0])
        if halves and all(half.value != move.value for half in halves):
            return halves

    def branch(value: Value, condition: Int) -> Move:
        return replace(move, value=epilogue.around(value), guard=all_of(move.guard, condition))

    return [branch(choice.if_true, test), branch(choice.if_false, negate(test))]


def _cut_at_zero(move: Move, x: Int) -> list[Move] | None:
    """Cut where `x >= 0` changes, if `x` follows one axis alone."""
    form = collect(x)
    start = form.pop((), 0)
    for axis in move.axes:
        step = form.get((axis,))
        if len(form) == 1 and isinstance(step, int):
            return _cut(move, axis, -(start // step) if step > 0 else start // -step + 1)
    return None


def _cut(move: Move, axis: Var, at: Int) -> list[Move] | None:
    extent = axis.extent.args[0] if isinstance(axis.extent, Named) else axis.extent
    if at in (0, extent, axis.extent) or not is_below(at, extent + 1):
        return None
    halves = (move.restrict(axis, 0, at), move.restrict(axis, at, extent - at))
    return [simplify(half) for half in halves]
