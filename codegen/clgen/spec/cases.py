"""Cases: specs with known answers."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from clgen.spec.base import Model
from clgen.spec.errors import SpecError, located, show
from clgen.spec.fields import DType, Mask, PerAxis, as_list
from clgen.spec.model import Spec

Flat = Annotated[list[Any], PlainValidator(lambda values: list(as_list(values)))]


def _check_count(values: list[Any], shape: Any) -> None:
    if all(isinstance(extent, int) for extent in shape) and len(values) != math.prod(shape):
        raise SpecError(
            f"shape {list(shape)} needs a flat list of {math.prod(shape)} values, got {len(values)}"
        )


class Expected(Model):
    """The known value of one output."""

    shape: PerAxis[Mask] = Field(description="The output's extents.")
    dtype: DType = Field(description="The output's element type.")
    data: Flat = Field(description="The elements, flat and row-major.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        with located("data"):
            _check_count(self.data, self.shape)
        return self


class Case(Model):
    """A spec, and perhaps inputs for it and the outputs that they must give."""

    spec: Spec = Field(description="The spec to run.")
    data: list[Flat] | None = Field(default=None, description="One flat list for each input.")
    expect: list[Expected] | None = Field(default=None, description="One entry for each output.")
    atol: float = Field(default=0, ge=0, description="How far an element may be from its answer.")
    source: str = Field(default="", description="Where the case comes from.")

    @field_validator("spec", mode="before")
    @classmethod
    def _read_spec(cls, value: object) -> Spec:
        return Spec.from_dict(value)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.data is None:
            if self.expect is not None:
                raise SpecError("'data' is missing: 'expect' needs the inputs that give it")
            return self
        if len(self.data) != len(self.spec.inputs):
            raise SpecError(
                f"data: needs one list for each of the {len(self.spec.inputs)} inputs, "
                f"got {show(self.data)}"
            )
        for index, (values, tensor) in enumerate(zip(self.data, self.spec.inputs, strict=True)):
            with located(f"data[{index}]"):
                _check_count(values, tensor.shape)
        return self
