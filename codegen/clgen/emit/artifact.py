"""The whole compiler: from a spec to source and manifest."""

from dataclasses import dataclass

from clgen.ir import Buffer, Program
from clgen.manifest import Manifest
from clgen.ops import lower
from clgen.schedule import Target, explain, plan
from clgen.spec import Spec

from .manifest import build_manifest
from .source import write_source

_MAX_LISTED = 4


@dataclass(frozen=True)
class Artifact:
    """A generated kernel file, its manifest, and the plan in words."""

    name: str
    source: str
    manifest: Manifest
    explanation: str


def generate(spec: Spec, target: Target) -> Artifact:
    """Compile a spec for a target. The same arguments give the same bytes anywhere."""
    program = lower(spec)
    chosen = plan(program, target, spec.schedule)
    source = write_source(spec.name, _description(spec, program), chosen)
    return Artifact(spec.name, source.text, build_manifest(spec, chosen, source), explain(chosen))


def _description(spec: Spec, program: Program) -> list[str]:
    def tensors(buffers: list[Buffer]) -> str:
        return _listed(list(map(str, buffers)))

    return [
        f"ops:     {_listed([op.op for op in spec.ops])}",
        f"reads:   {tensors(program.inputs)}",
        f"writes:  {tensors(program.outputs)}",
    ]


def _listed(items: list[str]) -> str:
    extra = len(items) - _MAX_LISTED
    return ", ".join(items[:_MAX_LISTED]) + (f" and {extra} more" if extra > 0 else "")
