"""Where the elements of an input or output lie in its buffer."""

from collections.abc import Sequence
from dataclasses import replace

from clgen import spec
from clgen.expr import Int, any_of, eq, ge, lt, maximum, minimum, product, symbol, total
from clgen.ir import Buffer
from clgen.ops.common.context import Context
from clgen.ops.common.overlap import no_plain_overlap, proven_overlap
from clgen.ops.common.tensor import show
from clgen.spec.limits import MAX_ELEMENTS
from clgen.spec.storages import CHANNEL_TYPES, TEXEL


def buffer_for(
    context: Context, name: str, tensor: spec.Input | spec.Output, dtype: str, shape: Sequence[Int]
) -> Buffer:
    """The buffer of a tensor, after checking the view that the spec gives it."""
    dense = Buffer.dense(name, dtype, tuple(shape))
    if tensor.image:
        return _image(context, dense, tensor)
    if tensor.strides is None and not tensor.offset:
        return dense
    if tensor.strides == "runtime":
        strides = [_view_symbol(context, f"{name}_stride{axis}") for axis in range(len(shape))]
        offset = _view_symbol(context, f"{name}_offset")
    else:
        strides, offset = list(dense.strides), context.size(tensor.offset, "offset")
        if tensor.strides is not None:
            context.expect_per_axis(tensor.strides, f"strides for shape {show(shape)}", len(shape))
            strides = [context.integer(stride) for stride in tensor.strides]
    check_reach(context, shape, strides, offset)
    if isinstance(tensor, spec.Output) and tensor.strides is not None:
        check_overlap(context, shape, strides)
    return Buffer(name, dtype, tuple(shape), tuple(strides), offset)


def _image(context: Context, dense: Buffer, tensor: spec.Input | spec.Output) -> Buffer:
    counts, shape = tuple(map(int, tensor.image or ())), dense.shape
    if tensor.strides is not None or tensor.offset:
        raise context.error("an image has no strides or offset; remove them, or use a buffer")
    if dense.dtype not in CHANNEL_TYPES:
        raise context.error(f"no image holds {dense.dtype}; use one of {', '.join(CHANNEL_TYPES)}")
    problem = f"an image's last axis is its texel, so shape {show(shape)} must end in {TEXEL}"
    context.require(eq(shape[-1], TEXEL) if shape else 0, problem)
    if sum(counts) != len(shape) - 1:
        raise context.error(
            f"image {show(counts)} must add up to {len(shape) - 1}, "
            f"the number of axes before the last in shape {show(shape)}"
        )
    return replace(dense, image=counts)


def check_reach(
    context: Context, shape: Sequence[Int], strides: Sequence[Int], offset: Int
) -> None:
    """Refuse a view that starts before its buffer, or ends past the limit."""
    empty = eq(product(shape), 0)
    axes = list(zip(shape, strides, strict=True))
    backwards = -total((extent - 1) * minimum(stride, 0) for extent, stride in axes)
    forwards = total((extent - 1) * maximum(stride, 0) for extent, stride in axes)
    view = f"shape {show(shape)} with strides {show(strides)} and offset {offset}"
    hint = f"; the offset must be at least {backwards}" if isinstance(backwards, int) else ""
    before = f"{view} must not reach before the start of the buffer{hint}"
    context.require(any_of(empty, ge(offset, backwards)), before)
    past = f"{view} must keep within the limit of 2^48 elements"
    context.require(any_of(empty, lt(offset + forwards, MAX_ELEMENTS)), past)


def check_overlap(context: Context, shape: Sequence[Int], strides: Sequence[Int]) -> None:
    """Refuse a view to write to that provably holds an element twice."""
    problem = f"shape {show(shape)} with strides {show(strides)} must not overlap itself"
    fixed = [
        (extent, stride)
        for extent, stride in zip(shape, strides, strict=True)
        if isinstance(extent, int) and isinstance(stride, int) and extent > 1
    ]
    if 0 not in shape and proven_overlap([n for n, _ in fixed], [s for _, s in fixed]):
        raise context.error(problem)
    context.require(no_plain_overlap(shape, strides), problem)


def _view_symbol(context: Context, name: str) -> Int:
    if name in context.kinds:
        raise context.error(f'"runtime" strides need the symbol {name}; rename the spec\'s own')
    context.kinds[name] = "int"
    return symbol(name, signed=True)
