"""A plan as one OpenCL C file."""

import re
import textwrap
from dataclasses import dataclass

from clgen.expr import ANY_INDEX, Int, Var, lt, named
from clgen.schedule import Kernel, Plan

from .arguments import Arguments
from .environment import environment
from .writer import Helpers, KernelWriter

_LINE_LENGTH = 100
_DECLARATION = re.compile(r" *(?:const )?(?:int|long) (\w+) = .*;")


@dataclass(frozen=True)
class WrittenKernel:
    name: str
    kernel: Kernel
    arguments: Arguments
    body: str


@dataclass(frozen=True)
class Source:
    text: str
    variants: list[list[WrittenKernel]]
    portable: list[WrittenKernel]
    needs_fp64: bool


def write_source(name: str, description: list[str], plan: Plan) -> Source:
    helpers = Helpers(plan.target.is_cpu)

    def write(kernels: tuple[Kernel, ...], suffix: str) -> list[WrittenKernel]:
        steps = [f"step{k}" if len(kernels) > 1 else "" for k in range(1, len(kernels) + 1)]
        names = ["_".join(filter(None, ("clgen", name, suffix, step))) for step in steps]
        return [_write(n, kernel, plan, helpers) for n, kernel in zip(names, kernels, strict=True)]

    portable = write(plan.portable, "portable")
    is_single = len(plan.variants) == 1
    variants = [
        portable if v.kernels is plan.portable else write(v.kernels, "" if is_single else v.name)
        for v in plan.variants
    ]
    text = (
        environment()
        .get_template("kernels/source.cl.j2")
        .render(
            name=name,
            description=description,
            target=plan.target.name,
            helpers=helpers,
            fast=[kernel for kernels in variants if kernels is not portable for kernel in kernels],
            portable=portable,
        )
    )
    return Source("".join(map(_wrapped, text.splitlines())), variants, portable, helpers.needs_fp64)


def _write(name: str, kernel: Kernel, plan: Plan, helpers: Helpers) -> WrittenKernel:
    writer = KernelWriter(plan.program, kernel, helpers)
    template = environment().get_template("kernels/body.cl.j2")
    body = template.render(k=writer, kernel=kernel, **_dispatch(kernel))
    return WrittenKernel(name, kernel, writer.arguments, _without_unused(body))


def _dispatch(kernel: Kernel) -> dict[str, object]:
    """How a work-group of a kernel with several parts finds its part and its number there."""
    quotas, rounds = kernel.quotas, kernel.rounds
    launched = Var("launched", ANY_INDEX)
    ends: list[Int] = []
    for k, quota in enumerate(quotas):
        ends.append(named(f"part{k}_end", quota + (ends[-1] if ends else 0)))
    turn, slot = Var("turn", ANY_INDEX), launched if rounds == 1 else Var("slot", ANY_INDEX)
    branches = []
    for part, quota, start, end in zip(kernel.parts, quotas, [0, *ends], ends, strict=False):
        group = slot - start + (0 if rounds == 1 else turn * quota)
        exact = rounds == 1 or rounds * quota == part.groups
        in_range = 1 if exact else lt(Var("group", ANY_INDEX), part.groups)
        branches.append((part, lt(slot, end), group, in_range))
    lets = [] if rounds == 1 else [("turn", launched // ends[-1]), ("slot", launched % ends[-1])]
    return {"lets": lets, "branches": branches}


def _without_unused(body: str) -> str:
    """Drop the index declarations that nothing in their block reads."""
    lines = body.splitlines()
    words: list[set[str]] = [set(re.findall(r"\w+", line)) for line in lines]
    for at in reversed(range(len(lines))):
        if (match := _DECLARATION.fullmatch(lines[at])) and not _is_read(
            match[1], at, lines, words
        ):
            del lines[at], words[at]
    return "\n".join(lines)


def _is_read(name: str, at: int, lines: list[str], words: list[set[str]]) -> bool:
    indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
    for later in range(at + 1, len(lines)):
        if lines[later] and not lines[later].startswith((indent, "#")):
            break
        if name in words[later]:
            return True
    return False


def _wrapped(line: str) -> str:
    """Break a long statement before an operator or after a comma."""
    if len(line) <= _LINE_LENGTH or (
        line.lstrip().startswith(("#", "/*", "*", "//")) and "=" not in line
    ):
        return line + "\n"
    indent = " " * (len(line) - len(line.lstrip()) + 8)
    glued = re.sub(r"(?<=[^ ,=]) (?![-+?:] |&& |\|\| )|(?<=[=<>!]=) ", "\0", line)
    pieces = textwrap.wrap(
        glued,
        _LINE_LENGTH,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(pieces).replace("\0", " ") + "\n"
