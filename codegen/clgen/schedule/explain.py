"""A plan in words."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from clgen.expr import Int, conjuncts, evaluate

from .plans import Kernel, Plan, Variant

_MAX_LISTED = 8


def explain(plan: Plan) -> str:
    program = plan.program
    lines = [f"target: {plan.target.name}"]
    for role, buffers in (
        ("input", program.inputs),
        ("output", program.outputs),
        ("scratch", program.scratch),
    ):
        lines += _some([f"{role} {buffer.name}: {buffer}" for buffer in buffers], "")
    lines += _some(program.notes, "")
    lines += (
        f"{alias.output} moves nothing: a host may use {alias.input}'s buffer from element "
        f"{alias.offset} instead of launching"
        for alias in program.aliases[:_MAX_LISTED]
    )
    if not program.passes:
        lines.append("the result is empty, so there is no launch")
    for variant in plan.variants:
        if program.symbols:
            lines.append(f"variant {variant.name}: {_conditions(variant)}")
        lines += ("  " * bool(program.symbols) + line for line in _launches(plan, variant, None))
    return "\n".join(lines)


def explain_call(plan: Plan, values: Mapping[str, float]) -> str:
    """Which variant a valid call takes, and why it takes no earlier one."""
    value = partial(evaluate, values=values)
    passed = []
    for variant in plan.variants:
        if value(variant.when):
            break
        if missed := [test for test in conjuncts(variant.needs) if not value(test)]:
            why = f"it needs {missed[0]}"
        else:
            why = variant.drawback if value(variant.in_range) else "its indices have only 32 bits"
        passed.append(f"not {variant.name}: {why}")
    return "\n".join(
        [
            f"target: {plan.target.name}",
            f"this call takes the variant {variant.name}",
            *(f"  {line}" for line in _launches(plan, variant, value)),
            *_some(passed, ""),
        ]
    )


def _conditions(variant: Variant) -> str:
    tests = [str(test) for test in conjuncts(variant.needs)]
    tests += ["32-bit indices suffice"] * (variant.in_range != 1)
    tests += ["no later variant is faster"] * (variant.suits != 1)
    return f"when {' and '.join(tests)}" if tests else "any call"


def _launches(plan: Plan, variant: Variant, value: Callable[[Int], int] | None) -> Iterator[str]:
    for number, kernel in enumerate(variant.kernels, 1):
        yield from _kernel(number, kernel, value(kernel.groups) if value else kernel.groups)
    if len(variant.kernels) > len(plan.program.passes):
        limit = plan.target.argument_bytes
        yield f"more launches than passes: one kernel takes {limit} bytes of arguments"


def _kernel(number: int, kernel: Kernel, groups: Int) -> Iterator[str]:
    count = f"{groups} " if isinstance(groups, int) else ""
    memory = f", {kernel.local_bytes} bytes of local memory" if kernel.local_bytes else ""
    size = f"{count}work-groups of {kernel.local_size}"
    yield f"launch {number}: {size}, {kernel.index_bits}-bit indices{memory}"
    described = []
    for part in kernel.parts:
        move = part.move
        sources = list(dict.fromkeys(load.buffer.name for load in move.loads))
        origin = ", ".join(sources) if 0 < len(sources) <= _MAX_LISTED else f"{len(sources)} inputs"
        why = f"\n      why: {part.reason}" if part.reason else ""
        route = f"{origin if sources else 'fill'} -> {move.target.name}"
        described.append(f"  {route}: {part.family}; {part.summary}{why}")
    yield from _some(described, "  ")


def _some(lines: list[str], indent: str) -> list[str]:
    extra = len(lines) - _MAX_LISTED
    return lines[:_MAX_LISTED] + ([f"{indent}... and {extra} more"] if extra > 0 else [])
