"""Split, permute and merge axes, as einops.rearrange does."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clgen.expr import Int, eq, gt, product
from clgen.ops.common.context import Context
from clgen.ops.common.factors import quotient, regroup
from clgen.ops.common.tensor import Tensor
from clgen.spec import fields
from clgen.spec.errors import SpecError, unknown
from clgen.spec.ops import Op
from clgen.spec.patterns import ELLIPSIS, Pattern


def _check_pattern(pattern: str) -> str:
    Pattern.parse(pattern)
    return pattern


class Rearrange(Op):
    """`einops.rearrange` of one tensor"""

    op: Literal["rearrange"] = "rearrange"
    pattern: Annotated[str, BeforeValidator(fields.read_text), AfterValidator(_check_pattern)] = (
        Field(description='An einops pattern, such as "b (h p) w -> b h w p".')
    )
    sizes: fields.NamedSizes = Field(
        default={}, description='The extents that the shape does not give, such as {"p": 2}.'
    )

    examples = (
        "--pattern 'b h w c -> b c (h w)'",
        "--pattern 'b (h p) w -> b h (w p)' --sizes p=16 --shape 1,224,224",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        pattern = Pattern.parse(self.pattern)
        for name in self.sizes:
            if name not in pattern.names:
                raise SpecError(f"sizes: {unknown('axis', name, pattern.names)}")
        for group in pattern.left:
            missing = [name for name in group if name not in self.sizes]
            if isinstance(group, tuple) and len(missing) > 1:
                raise SpecError(
                    f"sizes: to split ({' '.join(group)}), give all but one of {', '.join(missing)}"
                )
        return self

    def implied_rank(self) -> int | None:
        left = Pattern.parse(self.pattern).left
        return None if ELLIPSIS in left else len(left)


def lower(context: Context, op: Rearrange) -> list[Tensor]:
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
