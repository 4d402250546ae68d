"""slice, strided_slice, split and unstack."""

from collections.abc import Sequence

from clgen import spec
from clgen.expr import (
    Int,
    all_of,
    ceil_div,
    eq,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    named,
    ne,
    select,
    total,
)
from clgen.ops.context import Context
from clgen.ops.tensor import Tensor
from clgen.spec.limits import MAX_ELEMENTS, check_tensor_count

# Naming a running sum of run-time sizes now and then keeps planning linear in a split's parts.
PARTS_PER_NAMED_START = 32


def crop(context: Context, x: Tensor, begins: Sequence[Int], shape: Sequence[Int]) -> Tensor:
    """The box of `x` that has this shape and starts at `begins`."""
    return x.moved(context.graph.slice(x.node, begins, shape))


def slice_(context: Context, op: spec.Slice) -> list[Tensor]:
    x = context.operand
    context.expect_per_axis(op.begin, "begin", x.rank)
    begins = context.sizes(op.begin, "begin")
    shape: list[Int] = []
    for axis, (extent, begin, given) in enumerate(zip(x.shape, begins, op.size, strict=True)):
        if given == -1:
            size, end, name = extent - begin, begin, f"begin[{axis}]"
        else:
            size = context.size(given, f"size[{axis}]")
            end, name = begin + size, f"begin[{axis}] + size[{axis}]"
        context.require(le(end, extent), f"{name} ({end}) must not pass axis {axis} ({extent})")
        shape.append(size)
    return [crop(context, x, begins, shape)]


def strided_slice(context: Context, op: spec.StridedSlice) -> list[Tensor]:
    x = context.operand
    count = len(op.begin)
    strides = [1] * count if op.strides is None else op.strides
    if count > x.rank:
        raise context.error(f"begin has {count} entries, more than the rank ({x.rank})")

    starts: list[Int] = [0] * x.rank
    steps: list[Int] = [1] * x.rank
    sizes = dict(enumerate(x.shape))
    for axis, extent in enumerate(x.shape[:count]):
        begin, end = context.integer(op.begin[axis]), context.integer(op.end[axis])
        step = context.integer(strides[axis])
        context.require(ne(step, 0), f"strides[{axis}] ({step}) must not be 0")
        if op.shrink_axis_mask >> axis & 1:
            inside = all_of(ge(begin, -extent), lt(begin, extent))
            context.require(inside, f"begin[{axis}] ({begin}) must lie in axis {axis} ({extent})")
            starts[axis] = _from_front(begin, extent)
            del sizes[axis]
        else:
            first = None if op.begin_mask >> axis & 1 else begin
            last = None if op.end_mask >> axis & 1 else end
            starts[axis], sizes[axis], steps[axis] = _range(first, last, step, extent)

    def index(coordinates: Sequence[Int]) -> list[Int]:
        kept = dict(zip(sizes, coordinates, strict=True))
        return [starts[axis] + kept.get(axis, 0) * steps[axis] for axis in range(x.rank)]

    return [context.view(x, list(sizes.values()), index)]


def split(context: Context, op: spec.Split) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    sizes = context.sizes(op.sizes, "sizes")
    problem = f"the sum of sizes ({total(sizes)}) must equal axis {axis} ({x.shape[axis]})"
    context.require(eq(total(sizes), x.shape[axis]), problem)
    begins: list[Int] = [0] * x.rank
    parts = []
    for i, size in enumerate(sizes):
        if i % PARTS_PER_NAMED_START == 0:
            begins[axis] = named(f"start{i}", begins[axis])
        parts.append(crop(context, x, tuple(begins), (*x.shape[:axis], size, *x.shape[axis + 1 :])))
        begins[axis] += size
    return parts


def unstack(context: Context, op: spec.Unstack) -> list[Tensor]:
    x = context.operand
    axis = context.axis(op.axis, x.rank)
    count = x.shape[axis]
    if not isinstance(count, int):
        if op.results is None:
            raise context.error(
                f"axis {axis} ({count}) sets the number of results, so it cannot come at run time;"
                ' fix that extent, or name the results with "out"'
            )
        problem = f'axis {axis} ({count}) must equal the number of names in "out"'
        context.require(eq(count, len(op.results)), problem)
        count = len(op.results)
    with context.checking(f"axis {axis}"):
        check_tensor_count(count)

    def part(position: int) -> Tensor:
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return context.view(x, shape, lambda at: [*at[:axis], position, *at[axis:]])

    return [part(position) for position in range(count)]


def _from_front(position: Int, extent: Int) -> Int:
    return select(lt(position, 0), position + extent, position)


def _range(begin: Int | None, end: Int | None, step: Int, extent: Int) -> tuple[Int, Int, Int]:
    """The start, length and step of Python's `range(extent)[begin:end:step]`."""
    forwards = gt(step, 0)
    lowest, highest = select(forwards, 0, -1), select(forwards, extent, extent - 1)

    def clamp(bound: Int | None, default: Int) -> Int:
        if bound is None:
            return default
        if isinstance(bound, int) and abs(bound) > MAX_ELEMENTS:
            return lowest if bound < 0 else highest
        # Hosts work out both branches, and the largest int64 is a common way to say "the end".
        from_the_end = maximum(minimum(bound, 0) + extent, lowest)
        return select(ge(bound, 0), minimum(bound, highest), from_the_end)

    if isinstance(step, int):
        step = max(-MAX_ELEMENTS, min(step, MAX_ELEMENTS))
    start = clamp(begin, select(forwards, lowest, highest))
    stop = clamp(end, select(forwards, highest, lowest))
    distance = maximum(select(forwards, stop - start, start - stop), 0)
    length = ceil_div(distance, maximum(step, -step, 1))
    return start, length, 1 if length in (0, 1) else step
