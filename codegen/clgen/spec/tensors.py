"""A spec's inputs and outputs."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    GetPydanticSchema,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from clgen.spec.base import Model
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError, located, show
from clgen.spec.fields import DType, Mask, Name, PerAxis, Scale, Signed, Size, ZeroPoint
from clgen.spec.limits import check_shape
from clgen.spec.marks import Symbolic
from clgen.spec.storages import IMAGE_KINDS, STORAGES, parse_storage


def check_quantized(dtype: str, zero_point: int | str | None) -> None:
    """Refuse a dtype that cannot be quantised, or a zero point that it cannot hold."""
    if not DTYPES[dtype].is_integer:
        raise SpecError(f"scale and zero_point need an integer dtype such as uint8, not {dtype}")
    low, high = DTYPES[dtype].limits
    if isinstance(zero_point, int) and not low <= zero_point <= high:
        raise SpecError(f"zero_point: {zero_point} is outside {dtype}'s range, {low} to {high}")


def _read_strides(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, str) and "," not in value:
        if value.strip().lower() != "runtime":
            raise SpecError(f'expected a list or "runtime", got {value[:80]!r}')
        return "runtime"
    return read(value)


# Validated as a list, not as a union, so that a fault is reported once and at its index.
Strides = Annotated[
    Sequence[int | str] | Literal["runtime"],
    GetPydanticSchema(lambda _, handler: handler.generate_schema(PerAxis[Signed])),
    WrapValidator(_read_strides),
    Symbolic("int"),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "array", "items": {"type": ["integer", "string"]}},
                {"const": "runtime"},
            ]
        }
    ),
]


_IMAGES = {name: storage.image for name, storage in STORAGES.items() if storage.image}


def _read_image(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, str) and value.strip()[:1].isalpha():
        if (name := parse_storage(value)) not in _IMAGES:
            raise SpecError(f"{name} is a buffer; choose from {', '.join(_IMAGES)}")
        return _IMAGES[name]
    counts = read(value)
    if len(counts) not in IMAGE_KINDS:
        raise SpecError(f"needs one count for each of 1 to 3 coordinates, got {show(list(counts))}")
    return counts


Image = Annotated[
    Sequence[int] | str,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(PerAxis[Mask])),
    WrapValidator(_read_image),
    WithJsonSchema(
        {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"enum": list(_IMAGES)}]}
    ),
]


class Tensor(Model):
    """A tensor's name, and where it lies in its buffer or image."""

    name: Name | None = Field(default=None, description="By default x0, x1, ... or y0, y1, ...")
    strides: Strides | None = Field(
        default=None, description='In elements, or "runtime". By default dense.'
    )
    offset: Size = Field(default=0, description="Of the first element, in elements.")
    image: Image | None = Field(
        default=None,
        description="Stores it in an image: how many axes merge into each coordinate, as [2, 2].",
    )

    @model_validator(mode="after")
    def _check_offset(self) -> Self:
        if self.strides == "runtime" and self.offset != 0:
            raise SpecError('offset: with "runtime" strides it comes at run time too; remove it')
        return self


class Output(Tensor):
    """A result of the spec. Its shape and dtype follow from the ops."""


class Input(Tensor):
    """A tensor that the spec reads."""

    leading_symbols = ("shape",)

    shape: PerAxis[Size] = Field(description='The extents, such as ["n", 224, 224, 3].')
    dtype: DType = Field(description="The element type, such as float32.")
    scale: Scale | None = Field(default=None, description="Marks an integer tensor as quantised.")
    zero_point: ZeroPoint | None = Field(default=None, description="The stored value that means 0.")

    @classmethod
    def positional_fields(cls) -> list[str]:
        return ["shape", "dtype"]

    @property
    def quantization(self) -> tuple[float | str, int | str] | None:
        """The scale and zero point. If only one is given, the other is 1 or 0."""
        if self.scale is None and self.zero_point is None:
            return None
        return self.scale or 1.0, self.zero_point or 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        with located("shape"):
            check_shape(self.shape)
        if self.quantization:
            check_quantized(self.dtype, self.zero_point)
        if self.strides not in (None, "runtime") and len(self.strides) != len(self.shape):
            raise SpecError(
                f"strides: {list(self.strides)} must have one entry for each axis "
                f"of shape {list(self.shape)}"
            )
        return self

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        leading = {key: data[key] for key in ("name", "shape", "dtype") if key in data}
        return leading | data
