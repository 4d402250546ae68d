"""Turns the flags of `clgen emit OP` into a spec."""

from typing import Any, NamedTuple, TypeVar

from clgen.spec import OPS, Layout, Op, Spec, SpecError, parse_spec
from clgen.spec.errors import located
from clgen.spec.limits import MAX_RANK, check_tensor_count
from clgen.spec.patterns import ELLIPSIS, Pattern
from clgen.spec.text import parse_dtype, parse_shape

T = TypeVar("T")
Shape = list[int | str]

# The parameters that have one entry for each axis of the input.
_PER_AXIS = {
    "transpose": "perm",
    "pad": "paddings",
    "slice": "begin",
    "strided_slice": "begin",
    "tile": "multiples",
}


class InputFlags(NamedTuple):
    """What the flags say about the inputs. Each list has one entry for all, or one for each."""

    shapes: list[str]
    dtype: str
    rank: int | None
    inputs: int | None
    scales: list[str]
    zero_points: list[str]


def spec_from_flags(
    op_name: str, parameters: dict[str, str], flags: InputFlags, name: str | None
) -> Spec:
    """The spec of one op, whose parameters are still text as it was typed."""
    with located(op_name):
        op = OPS[op_name].from_dict(parameters)
    with located("--dtype"):
        dtype = parse_dtype(flags.dtype)
    count = _input_count(op, flags)
    shapes = _given_shapes(flags, count) if flags.shapes else _runtime_shapes(op, flags.rank, count)
    scales = _one_each("--scale", flags.scales or [None], count)
    zero_points = _one_each("--zero-point", flags.zero_points or [None], count)
    inputs = [
        {"shape": shape, "dtype": dtype, "scale": scale, "zero_point": zero_point}
        for shape, scale, zero_point in zip(shapes, scales, zero_points, strict=True)
    ]
    return parse_spec({"name": name, "inputs": inputs, "ops": [op]})


def _input_count(op: Op, flags: InputFlags) -> int:
    if not op.takes_many:
        return 1
    if flags.inputs is not None:
        with located("--inputs"):
            check_tensor_count(flags.inputs)
        return flags.inputs
    return len(flags.shapes) or max(len(flags.scales), len(flags.zero_points), 2)


def _one_each(flag: str, values: list[T] | list[None], count: int) -> list[T] | list[None]:
    if len(values) not in (1, count):
        allowed = "once" if count == 1 else f"once for all inputs, or once for each of the {count}"
        raise SpecError(f"{flag} is given {len(values)} times; give it {allowed}")
    return values * (count // len(values))


def _given_shapes(flags: InputFlags, count: int) -> list[Any]:
    with located("--shape"):
        shapes = [parse_shape(text) for text in flags.shapes]
    for shape in shapes:
        if flags.rank not in (None, len(shape)):
            raise SpecError(f"--rank is {flags.rank}, but --shape {shape} has rank {len(shape)}")
    return _one_each("--shape", shapes, count)


def _runtime_shapes(op: Any, rank: int | None, count: int) -> list[Shape]:
    """Symbols d0, d1, ... for all extents that the op leaves open."""
    if rank is None:
        rank = _implied_rank(op)
    if rank is None:
        raise SpecError(f"{op.op}: the flags do not tell the input's rank; add --rank or --shape")
    if rank > MAX_RANK:
        raise SpecError(f"--rank: {rank} is past the limit of {MAX_RANK}")
    shapes: list[Shape] = [[f"d{axis}" for axis in range(rank)] for _ in range(count)]
    if op.op == "concat" and -rank <= op.axis < rank:
        for number, shape in enumerate(shapes):
            shape[op.axis] = f"{shape[op.axis]}_{number}"
    if op.op == "relayout" and (source := Layout.parse(op.source)).rank == rank:
        shapes[0][len(source.axes) :] = [size for _, size in source.blocks]
    return shapes


def _implied_rank(op: Any) -> int | None:
    if op.op in _PER_AXIS:
        entries = getattr(op, _PER_AXIS[op.op])
        return None if entries is None else len(entries)
    if op.op in ("space_to_batch", "batch_to_space"):
        return len(op.block) + 2
    if op.op in ("space_to_depth", "depth_to_space"):
        return len(op.layout)
    if op.op == "relayout":
        return Layout.parse(op.source).rank
    if op.op == "rearrange" and ELLIPSIS not in (left := Pattern.parse(op.pattern).left):
        return len(left)
    return None
