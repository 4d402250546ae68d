"""A plan in words."""

from collections.abc import Iterator

from clgen.expr import conjuncts

from .plans import Kernel, Plan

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
        indent = "  " if program.symbols else ""
        if program.symbols:
            tests = [str(test) for test in conjuncts(variant.when)]
            lines.append(
                f"variant {variant.name}: {'when ' + ' and '.join(tests) if tests else 'any call'}"
            )
        for number, kernel in enumerate(variant.kernels, 1):
            lines += (indent + line for line in _kernel(number, kernel))
        if len(variant.kernels) > len(program.passes):
            limit = plan.target.argument_bytes
            lines.append(
                f"{indent}more launches than passes: one kernel takes {limit} bytes of arguments"
            )
    return "\n".join(lines)


def _kernel(number: int, kernel: Kernel) -> Iterator[str]:
    count = f"{kernel.groups} " if isinstance(kernel.groups, int) else ""
    memory = f", {kernel.local_bytes} bytes of local memory" if kernel.local_bytes else ""
    groups = f"{count}work-groups of {kernel.local_size}"
    yield f"launch {number}: {groups}, {kernel.index_bits}-bit indices{memory}"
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
