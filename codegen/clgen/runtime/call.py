"""One call of a kernel, worked out from its manifest and the symbols' values. Needs no device."""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeAlias

from clgen.expr import evaluate_json
from clgen.spec.errors import SpecError

MANIFEST_FORMAT = 1

Manifest: TypeAlias = Mapping[str, Any]
Values: TypeAlias = Mapping[str, int | float]
Variant: TypeAlias = int | Literal["fallback"] | None

_C_TYPES: dict[str, Any] = {
    "int": ctypes.c_int32,
    "uint": ctypes.c_uint32,
    "long": ctypes.c_int64,
    "ulong": ctypes.c_uint64,
    "float": ctypes.c_float,
}


class Tensor(NamedTuple):
    """A view into a buffer of at least `bytes` bytes. Strides and offset count elements."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...]
    offset: int
    bytes: int


class Scratch(NamedTuple):
    name: str
    bytes: int


class Scalar(NamedTuple):
    """A kernel argument whose value is already wrapped to its OpenCL C type."""

    type: str
    value: int | float

    def packed(self) -> bytes:
        return bytes(_C_TYPES[self.type](self.value))


class Launch(NamedTuple):
    """One NDRange. An argument that is a string names a buffer."""

    kernel: str
    family: str | None
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    local_bytes: int
    args: tuple[str | Scalar, ...]


@dataclass(frozen=True)
class Call:
    """A manifest with numbers for all expressions, and without its empty launches.

    `variant` is an index into the manifest's variants, "fallback", or None if it has no variants.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]
    scratch: list[Scratch]
    variant: Variant
    launches: list[Launch]


def resolve(manifest: Manifest, values: Values | None = None, variant: Variant = None) -> Call:
    """The call for these values, by default with the first variant that holds.

    Raises SpecError if the values break a requirement, or if a forced variant does not hold.
    """
    try:
        scope = _Scope(manifest, values or {})
        variant, launches = _choose(manifest, scope, variant)
        resolved = [_launch(entry, scope) for entry in launches]
        return Call(
            inputs=[_tensor(entry, scope) for entry in manifest["inputs"]],
            outputs=[_tensor(entry, scope) for entry in manifest["outputs"]],
            scratch=[Scratch(each["name"], scope[each["bytes"]]) for each in manifest["scratch"]],
            variant=variant,
            launches=[launch for launch in resolved if all(launch.global_size)],
        )
    except KeyError as error:
        raise SpecError(f"the manifest is incomplete: {error} is missing or unknown") from error


def check_format(manifest: Manifest) -> None:
    if manifest.get("format") != MANIFEST_FORMAT:
        raise SpecError(
            f"the manifest has format {manifest.get('format')!r}, and this clgen reads format "
            f"{MANIFEST_FORMAT}; upgrade clgen or generate the kernel again"
        )


def symbol_value(manifest: Manifest, name: str, value: object) -> int | float:
    """The value as a plain number of the symbol's type."""
    if manifest.get("symbol_types", {}).get(name) == "float":
        if not isinstance(value, Real):
            raise SpecError(f"the symbol {name!r} must be a number, not {value!r}")
        return float(value)
    if not isinstance(value, Integral):
        raise SpecError(f"the symbol {name!r} must be an integer, not {value!r}")
    if not -(2**63) <= int(value) < 2**63:
        raise SpecError(f"the symbol {name!r} is {value}, which does not fit in 64 bits")
    return int(value)


class _Scope:
    """Evaluates a manifest's expressions, for values that meet its requirements."""

    def __init__(self, manifest: Manifest, values: Values) -> None:
        check_format(manifest)
        self._name = manifest["name"]
        symbols = manifest.get("symbols", [])
        if missing := [name for name in symbols if name not in values]:
            raise SpecError(f"{self._name} needs a value for {', '.join(missing)}")
        self._given = {name: symbol_value(manifest, name, values[name]) for name in symbols}
        self.values: dict[str, Any] = dict(self._given)

        # A definition that overflows may be the result of a broken requirement, whose message
        # says more. Only a requirement that itself uses the definition cannot be checked.
        overflow = None
        try:
            for definition in manifest.get("definitions", []):
                self.values[definition["name"]] = self[definition["value"]]
        except SpecError as error:
            overflow = error
        try:
            for requirement in manifest.get("requires", []):
                if not self[requirement["condition"]]:
                    raise self.refusal(requirement["message"])
        except KeyError:
            if overflow is None:
                raise
        if overflow:
            raise overflow

    def __getitem__(self, form: Any) -> int:
        try:
            return int(evaluate_json(form, self.values))
        except OverflowError:
            raise self.refusal("a size is too large for 64 bits") from None

    def refusal(self, reason: str) -> SpecError:
        given = ", ".join(f"{name}={value}" for name, value in self._given.items())
        return SpecError(f"{self._name}: {reason} (called with {given})")


def _choose(manifest: Manifest, scope: _Scope, variant: Variant) -> tuple[Variant, list[Any]]:
    if variant == "fallback":
        return variant, manifest["fallback"]["launches"]
    if "variants" not in manifest and not variant:
        return None, manifest["launches"]
    for index, entry in enumerate(manifest.get("variants", [])):
        if variant in (None, index) and scope[entry["when"]]:
            return index, entry["launches"]
    raise scope.refusal("no variant holds" if variant is None else f"variant {variant} is invalid")


def _tensor(entry: Mapping[str, Any], scope: _Scope) -> Tensor:
    if len(entry["strides"]) != len(entry["shape"]):
        raise SpecError(f"the manifest must give {entry['name']} one stride for each axis")
    return Tensor(
        name=entry["name"],
        shape=tuple(scope[extent] for extent in entry["shape"]),
        dtype=entry["dtype"],
        strides=tuple(scope[stride] for stride in entry["strides"]),
        offset=scope[entry["offset"]],
        bytes=scope[entry["bytes"]],
    )


def _launch(entry: Mapping[str, Any], scope: _Scope) -> Launch:
    local_size = entry["local_size"]
    launch = Launch(
        kernel=entry["kernel"],
        family=entry.get("family"),
        global_size=tuple(scope[size] for size in entry["global_size"]),
        local_size=None if local_size is None else tuple(scope[size] for size in local_size),
        local_bytes=scope[entry.get("local_bytes", 0)],
        args=tuple(_argument(argument, scope) for argument in entry["args"]),
    )
    sizes = [*launch.global_size, *(launch.local_size or ())]
    if all(launch.global_size) and not all(0 < size < 2**63 for size in sizes):
        raise SpecError(f"the manifest gives {launch.kernel} an impossible work size: {sizes}")
    return launch


def _argument(entry: Mapping[str, Any], scope: _Scope) -> str | Scalar:
    if "buffer" in entry:
        return str(entry["buffer"])
    form = entry["value"]
    if entry["type"] == "float":
        value = scope.values[form] if isinstance(form, str) else form
    else:
        value = scope[form]
    return Scalar(entry["type"], _C_TYPES[entry["type"]](value).value)
