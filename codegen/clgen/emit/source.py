"""A plan as one OpenCL C file."""

import re
import textwrap
from dataclasses import dataclass

from clgen.expr import Int
from clgen.schedule import Kernel, Plan
from clgen.schedule.images.lanes import has_images
from clgen.schedule.limits import fits_32_bits

from .arguments import Arguments
from .cpu import CpuWriter
from .dispatch import dispatch
from .environment import environment
from .helpers import Helpers
from .images import ImageWriter
from .lanes import LaneWriter
from .writer import KernelWriter

_LINE_LENGTH = 100
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_INT64 = re.compile(r"\b(?:convert_|as_)?(?:u?long|double)\d*(?:_sat)?\b|\bupsample\b")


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
    needs_int64: bool
    portable_needs_int64: bool
    int32_when: Int
    """The calls for which the portable kernels are right with `int` in place of `long`."""


def write_source(name: str, description: list[str], plan: Plan) -> Source:
    helpers = Helpers()

    def write(kernels: tuple[Kernel, ...], suffix: str) -> list[WrittenKernel]:
        steps = [f"step{k}" if len(kernels) > 1 else "" for k in range(1, len(kernels) + 1)]
        names = ["_".join(filter(None, ("clgen", name, suffix, step))) for step in steps]
        return [_write(n, kernel, plan, helpers) for n, kernel in zip(names, kernels, strict=True)]

    portable = write(plan.portable, "portable")
    shared = helpers.definitions()
    int32_when = _int32_when(plan, helpers)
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
            is_cpu=plan.target.is_cpu,
            shared=shared.values(),
            own=[text for name, text in helpers.definitions().items() if name not in shared],
            may_narrow=int32_when != 0,
            fast=[kernel for kernels in variants if kernels is not portable for kernel in kernels],
            has_general=variants[-1] is portable,
            portable=portable,
        )
    )
    return Source(
        "".join(map(_wrapped, text.splitlines())),
        variants,
        portable,
        helpers.needs_fp64,
        needs_int64=_uses_int64([text]),
        portable_needs_int64=_uses_int64([*shared.values(), *(each.body for each in portable)]),
        int32_when=int32_when,
    )


def _uses_int64(texts: list[str]) -> bool:
    return any(_INT64.search(_COMMENT.sub("", text)) for text in texts)


def _int32_when(plan: Plan, helpers: Helpers) -> Int:
    """0 unless the portable kernels need 64 bits for their indices and for nothing else."""
    if _uses_int64([function.text for function in helpers.functions.values()]):
        return 0
    wide = [kernel for kernel in plan.portable if kernel.index_bits == 64]
    return fits_32_bits(part.move for kernel in wide for part in kernel.parts) if wide else 0


def _write(name: str, kernel: Kernel, plan: Plan, helpers: Helpers) -> WrittenKernel:
    kind = CpuWriter if plan.target.is_cpu else KernelWriter
    if any(has_images(part.move) for part in kernel.parts):
        kind = ImageWriter
    writer = kind(plan.program, kernel, helpers, plan.target)
    template = environment().get_template("kernels/body.cl.j2")
    body = template.render(
        k=writer, kernel=kernel, dispatch=dispatch(kernel), registers=LaneWriter(writer)
    )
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
