"""A kernel's argument list, gathered while its body is written."""

import re
from dataclasses import dataclass

from clgen.expr import Expr, Named, Symbol
from clgen.ir import Buffer, Program
from clgen.spec.storages import IMAGE_KINDS

from .types import word_type


@dataclass(frozen=True)
class ScalarArgument:
    name: str
    type: str
    value: Expr | str


class Arguments:
    """Names in the kernel are clgen's own, so that no name from a spec can clash with C's."""

    def __init__(self, program: Program, read: list[Buffer], written: list[Buffer]) -> None:
        self.buffers: dict[str, str] = {}
        self._declarations: list[str] = []
        order = {
            b.name: k for k, b in enumerate(program.inputs + program.scratch + program.outputs)
        }
        for stem, qualifier, used in (("src", "const ", read), ("dst", "", written)):
            unique = sorted({b.name: b for b in used}.values(), key=lambda b: order[b.name])
            for number, buffer in enumerate(unique):
                name = self.buffers[buffer.name] = f"{stem}{number}" if len(unique) > 1 else stem
                kind = f"{qualifier}__global {word_type(buffer.width)} *restrict"
                if buffer.image:
                    access = "__read_only" if qualifier else "__write_only"
                    kind = f"{access} {IMAGE_KINDS[len(buffer.image)].type}"
                self._declarations.append(f"{kind} {name}")
        self.scalars: dict[tuple[object, str], ScalarArgument] = {}
        self._taken: set[str] = set()

    def scalar(self, value: Expr | str, kind: str, hint: str) -> str:
        """The name of the argument that carries a host value."""
        if (value, kind) not in self.scalars:
            own = value if isinstance(value, str) else hint
            own = value.name if isinstance(value, Symbol | Named) else own
            stem = name = "rt_" + re.sub(r"\W", "_", own, flags=re.ASCII)
            count = 1
            while name in self._taken:
                count += 1
                name = f"{stem}{count}"
            self._taken.add(name)
            self.scalars[value, kind] = ScalarArgument(name, kind, value)
        return self.scalars[value, kind].name

    @property
    def declarations(self) -> list[str]:
        return self._declarations + [f"const {s.type} {s.name}" for s in self.scalars.values()]
