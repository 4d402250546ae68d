"""Turns the flags of `clgen emit OP` into a spec."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from clgen.cli.flag_storages import NO_STORAGES, StorageFlags, with_storages
from clgen.spec import Op, Spec, SpecError, op_class, parse_spec
from clgen.spec.errors import located
from clgen.spec.formulas import symbols_in
from clgen.spec.limits import MAX_RANK, check_tensor_count
from clgen.spec.text import parse_dtype, parse_open_shape

T = TypeVar("T")
Shape = list[int | str]


class InputFlags(NamedTuple):
    """What the flags say about the inputs. Each list has one entry for all, or one for each."""

    shapes: list[str]
    dtypes: list[str]
    rank: int | None
    inputs: int | None
    scales: list[str]
    zero_points: list[str]


def spec_from_flags(
    op_name: str,
    parameters: dict[str, str],
    flags: InputFlags,
    name: str | None,
    storages: StorageFlags = NO_STORAGES,
) -> Spec:
    """The spec of one op, whose parameters are still text as it was typed."""
    with located(op_name):
        op = op_class(op_name).from_dict(parameters)
    with located("--dtype"):
        dtypes = [parse_dtype(dtype) for dtype in flags.dtypes]
    count = _input_count(op, flags)
    rank = storages.rank if flags.rank is None and op.implied_rank() is None else flags.rank
    shapes = _given_shapes(op, flags, count) if flags.shapes else _runtime_shapes(op, rank, count)
    scales: list[str | None] = _one_each("--scale", flags.scales or [None], count)
    zero_points: list[str | None] = _one_each("--zero-point", flags.zero_points or [None], count)
    if len(dtypes) == 1:
        dtypes = [op.open_dtype(dtypes[0], operand) for operand in range(count)]
    if len(flags.scales) <= 1 and len(flags.zero_points) <= 1:
        # Indices and the like do not share the data's quantisation.
        is_data = [op.open_dtype("", operand) == "" for operand in range(count)]
        scales = [x if kept else None for x, kept in zip(scales, is_data, strict=True)]
        zero_points = [x if kept else None for x, kept in zip(zero_points, is_data, strict=True)]
    each = zip(shapes, _one_each("--dtype", dtypes, count), scales, zero_points, strict=True)
    inputs = [
        {"shape": shape, "dtype": dtype, "scale": scale, "zero_point": zero_point}
        for shape, dtype, scale, zero_point in each
    ]
    spec = parse_spec({"name": name, "inputs": inputs, "ops": [op]})
    return with_storages(spec, storages, is_open=not flags.shapes)


def _input_count(op: Op, flags: InputFlags) -> int:
    if op.arity is not None:
        return op.arity
    if flags.inputs is not None:
        with located("--inputs"):
            check_tensor_count(flags.inputs)
        return flags.inputs
    if counts := op.operand_counts():
        given = max(len(flags.shapes), len(flags.dtypes))
        return given if given > 1 and given in counts else counts[0]
    return len(flags.shapes) or max(len(flags.scales), len(flags.zero_points), 2)


def _one_each(flag: str, values: Sequence[T], count: int) -> list[T]:
    if len(values) not in (1, count):
        allowed = "once" if count == 1 else f"once for all inputs, or once for each of the {count}"
        raise SpecError(f"{flag} is given {len(values)} times; give it {allowed}")
    return list(values) * (count // len(values))


def _given_shapes(op: Op, flags: InputFlags, count: int) -> list[Shape]:
    with located("--shape"):
        shapes = [parse_open_shape(text) for text in flags.shapes]
    for shape in shapes:
        if flags.rank not in (None, len(shape)):
            raise SpecError(f"--rank is {flags.rank}, but --shape {shape} has rank {len(shape)}")
    taken = {name for shape in shapes for extent in shape for name in symbols_in(extent or 0)}
    each: list[Any] = _one_each("--shape", shapes, count)
    defaults = (op.open_shape(len(each[0]), operand) for operand in range(count))
    return [_with_symbols(*pair, taken) for pair in zip(each, defaults, strict=True)]


def _with_symbols(shape: list[int | str | None], defaults: Shape, taken: set[str]) -> Shape:
    """Fill a shape's open extents with the symbols that they would have without --shape."""
    filled: Shape = []
    if len(defaults) != len(shape):
        defaults = [f"e{axis}" for axis in range(len(shape))]
    for given, default in zip(shape, defaults, strict=True):
        if given is None and default in taken:
            raise SpecError(f"--shape: an open extent would be {default}, which is in use; name it")
        filled.append(default if given is None else given)
    return filled


def _runtime_shapes(op: Op, rank: int | None, count: int) -> list[Shape]:
    """Symbols d0, d1, ... for all extents that the op leaves open."""
    if rank is None:
        rank = op.implied_rank()
    if rank is None:
        raise SpecError(f"{op.op}: the flags do not tell the input's rank; add --rank or --shape")
    if rank > MAX_RANK:
        raise SpecError(f"--rank: {rank} is past the limit of {MAX_RANK}")
    return [op.open_shape(rank, operand) for operand in range(count)]
