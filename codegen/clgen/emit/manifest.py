"""The manifest: all that a host in any language needs to launch a plan's kernels."""

from dataclasses import replace

from clgen.expr import Expr, Int, Named, evaluate_json, to_json
from clgen.ir import Buffer
from clgen.manifest import (
    Alias,
    BufferArgument,
    Fallback,
    Form,
    LaunchForm,
    Manifest,
    Requirement,
    ScalarForm,
    ScratchForm,
    TensorForm,
    Variant,
)
from clgen.schedule import Plan
from clgen.spec import Spec
from clgen.spec.fields import LARGEST_SCALE, SMALLEST_SCALE
from clgen.spec.symbols import scale_symbols

from .arguments import ScalarArgument
from .source import Source, WrittenKernel

BUILD_OPTIONS = "-cl-std=CL1.2"

# A larger formula is written once, under a name.
_MAX_INLINE_SIZE = 12


def build_manifest(spec: Spec, plan: Plan, source: Source) -> Manifest:
    program = plan.program
    form = _Forms(set(program.symbols))
    requires = [Requirement(form(need.condition), need.message) for need in program.requires]
    inputs = [_tensor(buffer, form) for buffer in program.inputs]
    outputs = [_tensor(buffer, form) for buffer in program.outputs]
    scratch = [ScratchForm(buffer.name, form(buffer.bytes)) for buffer in program.scratch]
    launches = [[_launch(kernel, form) for kernel in kernels] for kernels in source.variants]
    variants = [
        Variant(v.name, form(v.when), its_launches, None if v.valid == v.when else form(v.valid))
        for v, its_launches in zip(plan.variants, launches, strict=True)
    ]
    portable = [replace(_launch(kernel, form), local_size=None) for kernel in source.portable]
    return Manifest(
        name=spec.name,
        source=f"{spec.name}.cl",
        build_options=BUILD_OPTIONS,
        target=plan.target.name,
        extensions=["cl_khr_fp64"] if source.needs_fp64 else [],
        int64=source.needs_int64,
        symbols=list(program.symbols),
        symbol_types=program.symbols,
        definitions=form.definitions,
        requires=[*requires, *map(_valid_scale, scale_symbols(spec))] if program.symbols else [],
        inputs=inputs,
        outputs=outputs,
        scratch=scratch,
        variants=variants if program.symbols else [Variant.fixed(launches[0])],
        fallback=Fallback(
            f"{BUILD_OPTIONS} -DCLGEN_PORTABLE",
            portable,
            source.portable_needs_int64,
            form(source.int32_when),
        ),
        alias=[Alias(each.output, each.input, form(each.offset)) for each in program.aliases],
        in_place=program.in_place,
        meta=spec.meta,
        spec=spec.to_dict(),
    )


class _Forms:
    """Turns expressions into their JSON form, and gathers the definitions that they share."""

    def __init__(self, symbols: set[str]) -> None:
        self.definitions: dict[str, Form] = {}
        self._taken = symbols
        self._counts: dict[str, int] = {}
        self._known: dict[Expr, Form] = {}

    def __call__(self, x: Int) -> Form:
        if not isinstance(x, Expr):
            return x
        if x not in self._known:
            form = to_json(x, self)
            if isinstance(form, list) and (isinstance(x, Named) or x.size > _MAX_INLINE_SIZE):
                name = self._fresh(x.name if isinstance(x, Named) else "term")
                self.definitions[name] = form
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


def _valid_scale(name: str) -> Requirement:
    """Conditions are on integers, and positive doubles are in the order of their bits."""
    least, most = (
        evaluate_json(["f64bits", "x"], {"x": x}) for x in (SMALLEST_SCALE, LARGEST_SCALE)
    )
    bits = ["f64bits", name]
    return Requirement(
        ["and", ["<=", least, bits], ["<=", bits, most]],
        f"the scale {name} must be above 0 and within the range of float32",
    )


def _tensor(buffer: Buffer, form: _Forms) -> TensorForm:
    return TensorForm(
        name=buffer.name,
        shape=[form(extent) for extent in buffer.shape],
        dtype=buffer.dtype,
        strides=[form(stride) for stride in buffer.strides],
        offset=form(buffer.offset),
        bytes=form(buffer.bytes),
        image=list(buffer.image or ()),
        image_size=list(map(form, buffer.image_size)),
    )


def _launch(written: WrittenKernel, form: _Forms) -> LaunchForm:
    kernel, arguments = written.kernel, written.arguments
    return LaunchForm(
        kernel=written.name,
        family=kernel.family,
        global_size=[form(kernel.groups * kernel.local_size)],
        local_size=[kernel.local_size],
        local_bytes=kernel.local_bytes,
        args=[
            *map(BufferArgument, arguments.buffers),
            *(_scalar(scalar, form) for scalar in arguments.scalars.values()),
        ],
    )


def _scalar(argument: ScalarArgument, form: _Forms) -> ScalarForm:
    value = argument.value
    return ScalarForm(argument.type, value if isinstance(value, str) else form(value))
