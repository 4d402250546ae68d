"""Dynamic dimensions: their symbols, and the values that the user fixes."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from clgen.expr import Int, Substitution, low, symbol, symbols_of
from clgen.spec.errors import SpecError

from .model import PartialShape, Shape, Tensor
from .names import symbol_name

BATCH = "batch"


class Origin(NamedTuple):
    """Where a symbol's value is: the extent of an axis, or the element at a flat index.

    `name` is the model's name for that axis, if it has one.
    """

    tensor: Tensor
    kind: Literal["axis", "element"]
    position: int
    name: str | None = None


class Dimensions:
    """Gives every extent that is not derived a symbol of its own.

    The names in a file say nothing about equality: no runtime holds a model to them.
    """

    def __init__(self) -> None:
        self.origins: dict[str, Origin] = {}
        self._symbols: dict[Origin, Int] = {}
        self._uses: dict[str, int] = {}
        # The tensors whose own symbols are taken to be at least 1.
        self.filled: set[Tensor] = set()

    def symbol_at(self, origin: Origin, hint: str = "dim", signed: bool = False) -> Int:
        if origin not in self._symbols:
            name = stem = symbol_name(origin.name or hint)
            while name in self.origins:
                self._uses[stem] = self._uses.get(stem, 1) + 1
                name = f"{stem}_{self._uses[stem]}"
            self.origins[name], self._symbols[origin] = origin, symbol(name, signed)
        return self._symbols[origin]

    def complete(self, tensor: Tensor, shape: PartialShape, hint: str = "dim") -> Shape:
        """`shape` with new symbols for its names and gaps. `hint` names the first axis."""
        return tuple(
            self.symbol_at(Origin(tensor, "axis", axis, extent), "dim" if axis else hint)
            if extent is None or isinstance(extent, str)
            else extent
            for axis, extent in enumerate(shape)
        )

    def may_be_zero(self, extent: Int) -> bool:
        origins = {name: self.origins[name] for name in symbols_of(extent)}
        filled = [
            name for name, x in origins.items() if x.kind == "axis" and x.tensor in self.filled
        ]
        return low(Substitution({symbol(name): symbol(name) + 1 for name in filled})(extent)) < 1

    def set_inputs(
        self, inputs: list[Tensor], dims: Mapping[str, int], shapes: Mapping[str, Sequence[int]]
    ) -> None:
        """Give the model's inputs their shapes. The key "" of `shapes` means the only input."""
        named = {name: _find_axes(inputs, name) for name in dims}
        for name, shape in shapes.items():
            self._fix_shape(_find_input(inputs, name), shape)
        for name, extent in dims.items():
            for tensor, axis in named[name]:
                self._fix(tensor, axis, extent, f"--dim {name}={extent}")
        self.filled.update(inputs)
        for tensor in inputs:
            if tensor.declared is not None:
                tensor.shape = self.complete(tensor, tensor.declared, BATCH)

    def _fix_shape(self, tensor: Tensor, shape: Sequence[int]) -> None:
        if tensor.declared is None:
            tensor.declared = [None] * len(shape)
        if len(shape) != len(tensor.declared):
            raise SpecError(f"--input-shape has {len(shape)} extents, but {_describe(tensor)}")
        for axis, extent in enumerate(shape):
            self._fix(tensor, axis, extent, "--input-shape")

    def _fix(self, tensor: Tensor, axis: int, extent: int, flag: str) -> None:
        declared = list(tensor.declared or ())
        current = declared[axis]
        if not isinstance(current, int):
            current = declared[axis] = extent
            tensor.declared = declared
        if current != extent:
            raise SpecError(
                f"{flag}: axis {axis} cannot be {extent}, as it is already fixed at {current}; "
                + _describe(tensor)
            )


def _describe(tensor: Tensor) -> str:
    if tensor.declared is None:
        return f"input {tensor.name!r} has no declared shape"
    extents = ", ".join("?" if extent is None else str(extent) for extent in tensor.declared)
    return f"input {tensor.name!r} has shape [{extents}]"


def _find_input(inputs: list[Tensor], name: str) -> Tensor:
    found = [tensor for tensor in inputs if name in ("", tensor.name)]
    if len(found) != 1:
        problem = f"no single input is called {name!r}" if name else "write NAME=SHAPE"
        names = ", ".join(repr(tensor.name) for tensor in inputs)
        raise SpecError(f"--input-shape: {problem}. The model's inputs are: {names}")
    return found[0]


def _find_axes(inputs: list[Tensor], name: str) -> list[tuple[Tensor, int]]:
    """The axes that the model calls `name`. Failing that, "batch" is each input's first axis."""
    axes = [(t, axis, extent) for t in inputs for axis, extent in enumerate(t.declared or ())]
    found = [(tensor, axis) for tensor, axis, extent in axes if extent == name]
    if not found and name == BATCH:
        first = [(tensor, extent) for tensor, axis, extent in axes if axis == 0]
        dynamic = [(tensor, 0) for tensor, extent in first if not isinstance(extent, int)]
        found = dynamic or [(tensor, 0) for tensor, _ in first[:1]]
    if not found:
        raise SpecError(
            f"--dim: no input has a dynamic dimension called {name!r}; "
            + "; ".join(map(_describe, inputs))
        )
    return found
