"""A plan as one OpenCL C file."""

import re
import textwrap
from dataclasses import dataclass

from clgen.schedule import Kernel, Plan

from .arguments import Arguments
from .dispatch import dispatch
from .environment import environment
from .helpers import Helpers
from .writer import KernelWriter

_LINE_LENGTH = 100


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
    body = template.render(k=writer, kernel=kernel, dispatch=dispatch(kernel))
    return WrittenKernel(name, kernel, writer.arguments, body.rstrip())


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
