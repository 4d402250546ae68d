"""What `clgen bench` and `clgen tune` time: a spec with values for its symbols."""

import math
from dataclasses import dataclass, field

from clgen.expr import evaluate, product
from clgen.ir import Buffer
from clgen.ops import lower
from clgen.spec import DTYPES, Spec, SpecError, bind, parse_spec, symbol_kinds

from .open_extents import open_extents

_ROW_MULTIPLE = 4


@dataclass(frozen=True)
class Workload:
    """One call of a spec's kernel."""

    spec: Spec
    values: dict[str, int | float] = field(default_factory=dict)

    @property
    def fixed(self) -> Spec:
        """The spec with numbers in place of its symbols."""
        return bind(self.spec, self.values)

    @property
    def has_images(self) -> bool:
        program = lower(self.fixed)
        return any(buffer.image for buffer in (*program.inputs, *program.outputs))

    @property
    def moved_bytes(self) -> int:
        """Bytes read plus written. No input counts for more elements than are written."""
        program = lower(self.fixed)
        sizes = {move.target.name: move.size for moves in program.passes for move in moves}
        written = {y: evaluate(sizes.get(y.name, 0), {}) for y in program.outputs}
        most = sum(written.values()) << sum(op.op == "pack_int4" for op in self.spec.ops)
        inputs = (x for x in program.inputs if x.name not in program.in_place.values())
        counts = {x: min(_elements(x), most) for x in inputs} | written
        return sum(count * DTYPES[buffer.dtype].size for buffer, count in counts.items())


def workload_of(spec: Spec, values: dict[str, int | float]) -> Workload:
    """A spec with those of `values` that it needs. Strides that come at run time are dense."""
    symbols = symbol_kinds(spec)
    if missing := [name for name in symbols if name not in values]:
        example = ",".join(f"{name}=8" for name in missing)
        raise SpecError(f"{spec.name} needs values for its symbols: add, say, --set {example}")
    own = Workload(spec, {name: values[name] for name in symbols})
    return _with_stride_values(own, padded=False)


def with_runtime_extents(workload: Workload) -> Workload:
    """The same call of a kernel that knows no extent in advance."""
    spec, extents = open_extents(workload.fixed)
    return Workload(spec, {**workload.values, **extents})


def with_runtime_strides(workload: Workload, *, padded: bool) -> Workload:
    """The same spec with all strides and offsets as launch arguments."""
    document = workload.spec.to_dict()
    if not document.get("outputs"):
        document["outputs"] = [{} for _ in lower(workload.fixed).outputs]
    for tensor in document["inputs"] + document["outputs"]:
        tensor.pop("offset", None)
        tensor["strides"] = "runtime"
    return _with_stride_values(Workload(parse_spec(document), workload.values), padded=padded)


def with_batch(workload: Workload, batch: int) -> Workload:
    """The spec with its leading axis set to `batch`, and the parameters that repeat it too."""
    document = workload.fixed.to_dict()
    old = next(iter(document["inputs"][0]["shape"]), 0)
    if old == 0:
        raise SpecError(
            f"{workload.spec.name}: --batch needs a first input with a leading axis above 0"
        )
    blocks = [math.prod(op["block"]) for op in document["ops"] if op["op"] == "batch_to_space"]
    new = batch * math.prod(blocks)

    for tensor in document["inputs"]:
        if list(tensor["shape"][:1]) == [old]:
            tensor["shape"] = [new, *tensor["shape"][1:]]
    for op in document["ops"]:
        for key in ("shape", "size", "end"):
            if (sizes := op.get(key)) and sizes[0] > 0 and sizes[0] * new % old == 0:
                op[key] = [sizes[0] * new // old, *sizes[1:]]
    return workload_of(parse_spec(document), {})


def _elements(buffer: Buffer) -> int:
    return evaluate(product(buffer.shape), {})


def _with_stride_values(workload: Workload, *, padded: bool) -> Workload:
    """Give values to the strides that come at run time; `padded` leaves a gap after each row."""
    spec = workload.spec
    if all(tensor.strides != "runtime" for tensor in (*spec.inputs, *spec.outputs)):
        return workload
    program = lower(workload.fixed)
    values = dict(workload.values)
    for buffer in (*program.inputs, *program.outputs):
        if f"{buffer.name}_offset" not in program.symbols:
            continue
        values[f"{buffer.name}_offset"] = 0
        stride = 1
        for axis, extent in reversed(list(enumerate(buffer.shape))):
            assert isinstance(extent, int)
            values[f"{buffer.name}_stride{axis}"] = stride
            stride *= max(extent, 1)
            if padded and axis == len(buffer.shape) - 1:
                stride += _ROW_MULTIPLE - stride % _ROW_MULTIPLE
    return Workload(workload.spec, values)
