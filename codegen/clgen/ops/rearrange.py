"""rearrange."""

from clgen import spec
from clgen.expr import Int, eq, gt, product
from clgen.ops.context import Context
from clgen.ops.factors import quotient, regroup
from clgen.ops.tensor import Tensor
from clgen.spec.patterns import Pattern


def rearrange(context: Context, op: spec.Rearrange) -> list[Tensor]:
    x = context.operand
    with context.checking(f"pattern {op.pattern!r}"):
        source, target = Pattern.parse(op.pattern).expand(x.rank)
    sizes: dict[str, Int] = {
        name: context.size(size, f"sizes[{name}]") for name, size in op.sizes.items()
    }
    for axis, (names, extent) in enumerate(zip(source, x.shape, strict=True)):
        given = [name for name in names if name in sizes]
        missing = [name for name in names if name not in sizes]
        known = product(sizes[name] for name in given)
        label = f"{' * '.join(given) or 1} in pattern {op.pattern!r}"
        if missing:
            context.require(gt(known, 0), f"{label} must not be 0 if it is to split axis {axis}")
            sizes[missing[0]] = quotient(context, extent, known, f"axis {axis}", label)
        else:
            problem = f"axis {axis} ({extent}) must equal {label} ({known})"
            context.require(eq(extent, known), problem)
    return [regroup(context, x, source, target, sizes)]
