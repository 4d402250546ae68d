"""The typed manifest, and its stored form, which docs/manifest.md describes."""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, TypeAlias

from pydantic import TypeAdapter, ValidationError

from clgen.spec.errors import SpecError
from clgen.spec.storages import CHANNEL_TYPES, IMAGE_KINDS

FORMAT = 1

Form: TypeAlias = Any  # an expression: a number, a name or [operator, operand, ...]

_ONLY_WITH_SYMBOLS = ("symbols", "symbol_types", "definitions", "requires", "variants")
_ONLY_IF_SET = ("alias", "in_place", "int64", "int32_when", "valid", "image", "image_size")


@dataclass(frozen=True)
class TensorForm:
    name: str
    shape: list[Form]
    dtype: str
    strides: list[Form]
    offset: Form
    bytes: Form
    image: list[int] = field(default_factory=list)  # as in a spec; empty for a buffer
    image_size: list[Form] = field(default_factory=list)  # width, and any height and array size

    def __post_init__(self) -> None:
        if len(self.strides) != len(self.shape):
            raise ValueError(f"{self.name} must have one stride for each axis")
        if len(self.image_size) != len(self.image) or len(self.image) > len(IMAGE_KINDS):
            raise ValueError(f"{self.name} must have one size for each of its image's coordinates")
        if self.image and self.dtype not in CHANNEL_TYPES:
            raise ValueError(f"no image holds {self.dtype}")


@dataclass(frozen=True)
class ScratchForm:
    name: str
    bytes: Form


@dataclass(frozen=True)
class BufferArgument:
    buffer: str


@dataclass(frozen=True)
class ScalarForm:
    type: str  # int, uint, long, ulong or float
    value: Form


@dataclass(frozen=True, kw_only=True)
class LaunchForm:
    kernel: str
    family: str = ""
    global_size: list[Form]
    local_size: list[int] | None
    local_bytes: int = 0
    args: list[BufferArgument | ScalarForm]


@dataclass(frozen=True)
class Variant:
    name: str
    when: Form
    launches: list[LaunchForm]
    valid: Form | None = None
    """Where the launches are right, if that is for more calls than `when`."""

    @property
    def serves(self) -> Form:
        return self.when if self.valid is None else self.valid

    @staticmethod
    def fixed(launches: list[LaunchForm]) -> "Variant":
        """The one variant of a kernel without symbols."""
        return Variant("fixed", 1, launches)


@dataclass(frozen=True)
class Fallback:
    build_options: str
    launches: list[LaunchForm]
    int64: bool = False
    int32_when: Form = 0  # the calls that a build with -DCLGEN_INT32 serves without 64-bit integers


@dataclass(frozen=True)
class Requirement:
    condition: Form
    message: str


@dataclass(frozen=True)
class Alias:
    output: str
    input: str
    offset: Form


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """All that a host needs to launch a kernel. One without symbols has a single variant."""

    name: str
    source: str = ""
    build_options: str
    target: str = ""
    extensions: list[str] = field(default_factory=list)
    int64: bool = False  # whether the build needs 64-bit integers
    symbols: list[str] = field(default_factory=list)
    symbol_types: dict[str, str] = field(default_factory=dict)  # int or float
    definitions: dict[str, Form] = field(default_factory=dict)
    requires: list[Requirement] = field(default_factory=list)
    inputs: list[TensorForm]
    outputs: list[TensorForm]
    scratch: list[ScratchForm] = field(default_factory=list)
    variants: list[Variant]
    fallback: Fallback
    alias: list[Alias] = field(default_factory=list)
    in_place: dict[str, str] = field(default_factory=dict)  # outputs, and the inputs they update
    meta: Any = None
    spec: dict[str, Any]

    @property
    def tensors(self) -> list[TensorForm]:
        return [*self.inputs, *self.outputs]

    @property
    def updated(self) -> dict[int, int]:
        """For each output that works in place, by its number: that of the input that it updates."""
        inputs = {tensor.name: number for number, tensor in enumerate(self.inputs)}
        named = ((number, self.in_place.get(y.name)) for number, y in enumerate(self.outputs))
        return {number: inputs[source] for number, source in named if source is not None}

    @property
    def launches(self) -> list[LaunchForm]:
        """Those of every variant, without the fallback's."""
        return [launch for variant in self.variants for launch in variant.launches]

    @property
    def general(self) -> int | None:
        """The number of the variant that only launches the fallback's functions, behind others."""
        last = self.variants[-1]
        own, portable = ([x.kernel for x in part.launches] for part in (last, self.fallback))
        is_general = len(self.variants) > 1 and last.name == "general" and own == portable
        return len(self.variants) - 1 if is_general else None

    def to_dict(self) -> dict[str, Any]:
        """The stored form. It shares nothing with this object."""
        document: dict[str, Any] = {"format": FORMAT}
        for key, value in asdict(self, dict_factory=_stored).items():
            if key == "variants" and not self.symbols:
                document["launches"] = value[0]["launches"]
            elif key == "definitions" and self.symbols:
                document[key] = [{"name": name, "value": form} for name, form in value.items()]
            elif self.symbols or key not in _ONLY_WITH_SYMBOLS:
                document[key] = value
        return document

    @staticmethod
    def from_dict(document: Any) -> "Manifest":
        """Read the stored form. Keys that this release does not know are ignored."""
        if not isinstance(document, dict):
            raise SpecError("this is not a valid manifest: the top level is not an object")
        version = document.get("format")
        if type(version) is not int or version != FORMAT:
            raise SpecError(
                f"the manifest has format {version!r}, and this clgen reads format {FORMAT}; "
                "upgrade clgen or generate the kernel again"
            )
        try:
            named = {each["name"]: each["value"] for each in document.get("definitions", [])}
            fields = {**document, "definitions": named}
            if "variants" not in document:
                fields["variants"] = [vars(Variant.fixed(fields["launches"]))]
            return _reader().validate_python(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            is_missing = first["type"] == "missing"
            cause = f"{place!r} is missing" if is_missing else f"{place}: {first['msg']}"
        except KeyError as error:
            cause = f"{error} is missing"
        except TypeError:
            cause = "definitions must be a list of names and values"
        raise SpecError(f"this is not a valid manifest: {cause}")


def _stored(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in fields if value or key not in _ONLY_IF_SET}


@cache
def _reader() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
