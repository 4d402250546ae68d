"""The manifest: all that a host in any language needs to launch a plan's kernels."""

from typing import Any

from clgen.expr import Expr, Int, Named, evaluate_json, to_json
from clgen.ir import Buffer
from clgen.schedule import Plan
from clgen.spec import Spec
from clgen.spec.fields import LARGEST_SCALE, SMALLEST_SCALE
from clgen.spec.symbols import scale_symbols

from .arguments import DoubleBits, ScalarArgument
from .source import Source, WrittenKernel

FORMAT = 1
BUILD_OPTIONS = "-cl-std=CL1.2"

# A larger formula is written once, under a name.
_MAX_INLINE_SIZE = 12


def build_manifest(spec: Spec, plan: Plan, source: Source) -> dict[str, Any]:
    program = plan.program
    form = _Forms(set(program.symbols))
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "name": spec.name,
        "source": f"{spec.name}.cl",
        "build_options": BUILD_OPTIONS,
        "target": plan.target.name,
        "extensions": ["cl_khr_fp64"] if source.needs_fp64 else [],
    }
    if program.symbols:
        manifest["symbols"] = list(program.symbols)
        manifest["symbol_types"] = program.symbols
        manifest["definitions"] = form.definitions
        manifest["requires"] = [
            {"condition": form(need.condition), "message": need.message}
            for need in program.requires
        ]
        manifest["requires"] += map(_valid_scale, scale_symbols(spec))
    manifest["inputs"] = [_tensor(buffer, form) for buffer in program.inputs]
    manifest["outputs"] = [_tensor(buffer, form) for buffer in program.outputs]
    manifest["scratch"] = [{"name": b.name, "bytes": form(b.bytes)} for b in program.scratch]
    launches = [[_launch(kernel, form) for kernel in kernels] for kernels in source.variants]
    if program.symbols:
        manifest["variants"] = [
            {"name": variant.name, "when": form(variant.when), "launches": its_launches}
            for variant, its_launches in zip(plan.variants, launches, strict=True)
        ]
    else:
        manifest["launches"] = launches[0]
    manifest["fallback"] = {
        "build_options": f"{BUILD_OPTIONS} -DCLGEN_PORTABLE",
        "launches": [{**_launch(kernel, form), "local_size": None} for kernel in source.portable],
    }
    if program.aliases:
        manifest["alias"] = [
            {"output": alias.output, "input": alias.input, "offset": form(alias.offset)}
            for alias in program.aliases
        ]
    return {**manifest, "meta": spec.meta, "spec": spec.to_dict()}


class _Forms:
    """Turns expressions into their JSON form, and gathers the definitions that they share."""

    def __init__(self, symbols: set[str]) -> None:
        self.definitions: list[dict[str, Any]] = []
        self._taken = symbols
        self._counts: dict[str, int] = {}
        self._known: dict[Expr, Any] = {}

    def __call__(self, x: Int) -> Any:
        if not isinstance(x, Expr):
            return x
        if x not in self._known:
            form = to_json(x, self)
            if isinstance(form, list) and (isinstance(x, Named) or x.size > _MAX_INLINE_SIZE):
                name = self._fresh(x.name if isinstance(x, Named) else "term")
                self.definitions.append({"name": name, "value": form})
                form = name
            self._known[x] = form
        return self._known[x]

    def _fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


def _valid_scale(name: str) -> dict[str, Any]:
    """Conditions are on integers, and positive doubles are in the order of their bits."""
    least, most = (
        evaluate_json(["f64bits", "x"], {"x": x}) for x in (SMALLEST_SCALE, LARGEST_SCALE)
    )
    bits = ["f64bits", name]
    return {
        "condition": ["and", ["<=", least, bits], ["<=", bits, most]],
        "message": f"the scale {name} must be above 0 and within the range of float32",
    }


def _tensor(buffer: Buffer, form: _Forms) -> dict[str, Any]:
    return {
        "name": buffer.name,
        "shape": [form(extent) for extent in buffer.shape],
        "dtype": buffer.dtype,
        "strides": [form(stride) for stride in buffer.strides],
        "offset": form(buffer.offset),
        "bytes": form(buffer.bytes),
    }


def _launch(written: WrittenKernel, form: _Forms) -> dict[str, Any]:
    kernel, arguments = written.kernel, written.arguments
    return {
        "kernel": written.name,
        "family": kernel.family,
        "global_size": [form(kernel.groups * kernel.local_size)],
        "local_size": [kernel.local_size],
        "local_bytes": kernel.local_bytes,
        "args": [
            *({"buffer": name} for name in arguments.buffers),
            *(_scalar(scalar, form) for scalar in arguments.scalars.values()),
        ],
    }


def _scalar(argument: ScalarArgument, form: _Forms) -> dict[str, Any]:
    value = argument.value
    if isinstance(value, DoubleBits):
        return {"type": argument.type, "value": ["f64bits", value.symbol]}
    return {"type": argument.type, "value": value if isinstance(value, str) else form(value)}
