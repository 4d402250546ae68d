"""One call of a kernel, worked out from its manifest and the symbols' values. Needs no device."""

import ctypes
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeAlias

from clgen.spec.errors import SpecError

from .model import BufferArgument, LaunchForm, Manifest, ScalarForm, TensorForm
from .scope import Scope

# A variant by its index, or the portable form.
Choice: TypeAlias = int | Literal["fallback"]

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
    image_size: tuple[int, ...] = ()
    """If it lies in an image: the width, and any height and array size. Each is at least 1."""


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
    family: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    local_bytes: int
    args: tuple[str | Scalar, ...]


@dataclass(frozen=True)
class Call:
    """A manifest with numbers for all expressions, and without its empty launches."""

    inputs: list[Tensor]
    outputs: list[Tensor]
    scratch: list[Scratch]
    variant: Choice
    launches: list[Launch]

    @property
    def has_images(self) -> bool:
        return any(tensor.image_size for tensor in (*self.inputs, *self.outputs))


def resolve(
    manifest: Manifest, values: Mapping[str, object] | None = None, variant: Choice | None = None
) -> Call:
    """The call for these values, by default with the first variant that holds.

    Raises SpecError if the values break a requirement, or if a forced variant does not hold.
    """
    values = values or {}
    if missing := [name for name in manifest.symbols if name not in values]:
        raise SpecError(f"{manifest.name} needs a value for {', '.join(missing)}")
    given = {name: symbol_value(manifest, name, values[name]) for name in manifest.symbols}
    try:
        return _call(manifest, Scope(given, manifest.definitions), variant)
    except KeyError as error:
        raise SpecError(f"the manifest is incomplete: {error} is missing or unknown") from error
    except OverflowError:
        reason = "a size is too large for 64 bits"
    except _Refusal as refusal:
        reason = str(refusal)
    listed = ", ".join(f"{name}={value}" for name, value in given.items())
    raise SpecError(f"{manifest.name}: {reason} (called with {listed})")


def symbol_value(manifest: Manifest, name: str, value: object) -> int | float:
    """The value as a plain number of the symbol's type."""
    if manifest.symbol_types.get(name) == "float":
        if not isinstance(value, Real):
            raise SpecError(f"the symbol {name!r} must be a number, not {value!r}")
        return float(value)
    if not isinstance(value, Integral):
        raise SpecError(f"the symbol {name!r} must be an integer, not {value!r}")
    if not -(2**63) <= int(value) < 2**63:
        raise SpecError(f"the symbol {name!r} is {value}, which does not fit in 64 bits")
    return int(value)


class _Refusal(Exception):
    """Why the values make no valid call."""


def _call(manifest: Manifest, scope: Scope, variant: Choice | None) -> Call:
    # A definition that overflows may come of a broken requirement, whose message says more.
    with suppress(OverflowError):
        _define(scope)
    for requirement in manifest.requires:
        if not scope.value(requirement.condition):
            raise _Refusal(requirement.message)
    _define(scope)

    variant, launches = _choose(manifest, scope, variant)
    resolved = [_launch(entry, scope) for entry in launches]
    return Call(
        inputs=[_tensor(entry, scope) for entry in manifest.inputs],
        outputs=[_tensor(entry, scope) for entry in manifest.outputs],
        scratch=[Scratch(each.name, scope.value(each.bytes)) for each in manifest.scratch],
        variant=variant,
        launches=[launch for launch in resolved if all(launch.global_size)],
    )


def _define(scope: Scope) -> None:
    for name, form in scope.definitions.items():
        if name not in scope:
            scope[name] = scope.value(form)


def _choose(
    manifest: Manifest, scope: Scope, variant: Choice | None
) -> tuple[Choice, list[LaunchForm]]:
    if variant == "fallback":
        return variant, manifest.fallback.launches
    for index, entry in enumerate(manifest.variants):
        condition = entry.when if variant is None else entry.serves
        if variant in (None, index) and scope.value(condition):
            return index, entry.launches
    raise _Refusal("no variant holds" if variant is None else f"variant {variant} is invalid")


def _tensor(entry: TensorForm, scope: Scope) -> Tensor:
    return Tensor(
        name=entry.name,
        shape=tuple(map(scope.value, entry.shape)),
        dtype=entry.dtype,
        strides=tuple(map(scope.value, entry.strides)),
        offset=scope.value(entry.offset),
        bytes=scope.value(entry.bytes),
        image_size=tuple(max(scope.value(side), 1) for side in entry.image_size),
    )


def _launch(entry: LaunchForm, scope: Scope) -> Launch:
    launch = Launch(
        kernel=entry.kernel,
        family=entry.family,
        global_size=tuple(map(scope.value, entry.global_size)),
        local_size=None if entry.local_size is None else tuple(entry.local_size),
        local_bytes=entry.local_bytes,
        args=tuple(_argument(argument, scope) for argument in entry.args),
    )
    sizes = [*launch.global_size, *(launch.local_size or ())]
    if all(launch.global_size) and not all(0 < size < 2**63 for size in sizes):
        raise SpecError(f"the manifest gives {launch.kernel} an impossible work size: {sizes}")
    return launch


def _argument(entry: BufferArgument | ScalarForm, scope: Scope) -> str | Scalar:
    if isinstance(entry, BufferArgument):
        return entry.buffer
    if entry.type == "float":
        value = scope[entry.value] if isinstance(entry.value, str) else entry.value
    else:
        value = scope.value(entry.value)
    return Scalar(entry.type, _C_TYPES[entry.type](value).value)
