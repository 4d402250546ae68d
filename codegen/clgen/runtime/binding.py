"""From the views of a call's arguments to the launches that serve them.

A spec fixes where its tensors lie, but an array brings its own strides and offset. Where they
differ, the call runs a twin: the same spec with the array's view, compiled on first use.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Literal, TypeAlias

from clgen.manifest import Manifest, TensorForm, Values
from clgen.manifest.call import symbol_value
from clgen.manifest.solver import Equation, Solver
from clgen.runtime.artifacts import artifact_for
from clgen.runtime.devices import device_of
from clgen.runtime.executable import BoundCall, Executable
from clgen.runtime.images import ImageForm, show_size
from clgen.runtime.limits import Fallbacks
from clgen.runtime.opencl import cl
from clgen.runtime.placement import Placement
from clgen.runtime.targets import target_of
from clgen.spec import Output, Spec, SpecError, symbol_kinds
from clgen.spec.errors import unknown
from clgen.spec.formulas import symbols_in

# What a twin does with one tensor: keeps the spec's view, or takes another.
Change: TypeAlias = Literal["keep", "dense", "runtime"] | Placement
# What an argument shows of its tensor.
Seen: TypeAlias = Placement | ImageForm

# A view that is compiled in is the fastest, but a loop over slices must not compile for each one.
MAX_FIXED_TWINS = 4
MAX_TWINS = 16


class Binder:
    """A spec and its twins, built for one device."""

    def __init__(
        self, spec: Spec, queue: cl.CommandQueue, fallbacks: Fallbacks, records: Path
    ) -> None:
        self._spec = spec
        self._executable_of = partial(Executable, queue=queue, fallbacks=fallbacks)
        self._target = target_of(device_of(queue))
        self._records = records
        self.artifact = artifact_for(spec, self._target, records)
        self._manifest = self.artifact.manifest
        self._executable = self._executable_of(self.artifact.source, self._manifest)
        self._twin = lru_cache(MAX_TWINS)(self._build_twin)
        self._fixed_twins: set[tuple[Change, ...]] = set()
        self._lock = threading.Lock()

        # All other symbols only say where a tensor lies, which its array knows best.
        without_views = self._twin_spec(["dense"] * len(self._manifest.tensors))
        self._needed = list(symbol_kinds(without_views))

    def bind(
        self,
        inputs: Sequence[Seen],
        outputs: Sequence[Seen] | None,
        keywords: Mapping[str, object],
    ) -> BoundCall:
        """The call on tensors with these views. Without `outputs`, the results are dense."""
        solver = self._solve_shapes([*inputs, *(outputs or [])], keywords)
        seen = zip_longest(self._manifest.tensors, [*inputs, *(outputs or [])])
        views = [
            x if isinstance(x, Placement) else Placement.dense(solver.evaluate(entry.shape) or ())
            for entry, x in seen
        ]

        executable = self._executable
        values = _with_view_symbols(self._manifest, solver.values, views)
        changes = self._changes(Solver(values, self._manifest.definitions), views)
        if any(change != "keep" for change in changes):
            with self._lock:
                executable = self._twin(self._limited(changes))
            values = _with_view_symbols(executable.manifest, solver.values, views)
        return executable.bind(values)

    def _solve_shapes(self, views: Sequence[Seen], keywords: Mapping[str, object]) -> Solver:
        """The symbols' values, given the views of the inputs and perhaps of the outputs."""
        solver = Solver(self._keyword_values(keywords), self._manifest.definitions)
        given = list(zip(self._manifest.tensors, views, strict=False))
        for entry, view in given:
            if isinstance(view, Placement) and len(view.shape) != len(entry.shape):
                rank = len(entry.shape)
                raise SpecError(f"{entry.name} must have rank {rank}, got shape {view.shape}")

        input_count = len(self._spec.inputs)
        for group in (given[:input_count], given):
            solver.solve(chain(*(_equations(entry, view) for entry, view in group)))
        if missing := [name for name in self._needed if name not in solver.values]:
            raise self._unsolved(missing, views)
        for entry, view in given:
            if isinstance(view, ImageForm):
                size = tuple(max(side, 1) for side in solver.evaluate(entry.image_size) or ())
                if view.size != size:
                    raise SpecError(
                        f"{entry.name} must be an image of {show_size(size)} texels"
                        f"{self._given(solver.values)}, got {show_size(view.size)}"
                    )
            elif view.shape != (expected := solver.evaluate(entry.shape)):
                raise SpecError(
                    f"{entry.name} must have shape {expected}{self._given(solver.values)}, "
                    f"got {view.shape}"
                )
        return solver

    def _keyword_values(self, keywords: Mapping[str, object]) -> Values:
        symbols = self._manifest.symbols
        for name in keywords:
            if name not in symbols:
                raise unknown("keyword", name, [*self._needed, "out"])
        return {
            name: symbol_value(self._manifest, name, value)
            for name, value in keywords.items()
            if name in self._needed
        }

    def _unsolved(self, missing: list[str], views: Sequence[Seen]) -> SpecError:
        shapes = [
            f"{view.shape if isinstance(view, Placement) else 'an image'} "
            f"for [{', '.join(map(str, tensor.shape))}]"
            for tensor, view in zip(self._spec.inputs[:4], views, strict=False)
        ]
        advice = f"pass {missing[0]}=... as a keyword"
        extents = [extent for tensor in self._spec.inputs for extent in tensor.shape]
        if not any(missing[0] in symbols_in(x) for x in extents if isinstance(x, str)):
            return SpecError(f"{self._spec.name} needs a value for {', '.join(missing)}; {advice}")
        return SpecError(
            f"no single value of {', '.join(missing)} follows from the arguments' shapes "
            f"({', '.join(shapes)}); if they are right, {advice}"
        )

    def _given(self, values: Values) -> str:
        pairs = [f"{name}={values[name]}" for name in self._needed]
        return f" for {', '.join(pairs)}" if pairs else ""

    def _changes(self, solver: Solver, views: Sequence[Placement]) -> tuple[Change, ...]:
        changes: list[Change] = []
        for entry, view in zip(self._manifest.tensors, views, strict=True):
            declared = solver.evaluate([entry.offset, *entry.strides])
            if declared and Placement.of(view.shape, declared[1:], declared[0]) == view:
                changes.append("keep")
            elif view.is_dense:
                changes.append("dense")
            else:
                is_fixed = all(isinstance(extent, int) for extent in entry.shape)
                changes.append(view if is_fixed else "runtime")
        return tuple(changes)

    def _limited(self, changes: tuple[Change, ...]) -> tuple[Change, ...]:
        """The changes, with run-time strides once enough twins have views compiled in."""
        general = tuple(
            "runtime" if isinstance(change, Placement) else change for change in changes
        )
        if changes != general and len(self._fixed_twins) < MAX_FIXED_TWINS:
            self._fixed_twins.add(changes)
        return changes if changes in self._fixed_twins else general

    def _build_twin(self, changes: tuple[Change, ...]) -> Executable:
        artifact = artifact_for(self._twin_spec(changes), self._target, self._records)
        return self._executable_of(artifact.source, artifact.manifest)

    def _twin_spec(self, changes: Sequence[Change]) -> Spec:
        spec = self._spec
        unlisted = len(self._manifest.outputs) - len(spec.outputs)
        originals = [*spec.inputs, *spec.outputs, *[Output()] * unlisted]
        tensors = [
            tensor if change == "keep" else tensor.replace(**_view_fields(change))
            for tensor, change in zip(originals, changes, strict=True)
        ]
        count = len(spec.inputs)
        # A pinned schedule was chosen for the spec's own views, and may not work with others.
        return spec.replace(inputs=tensors[:count], outputs=tensors[count:], schedule=None)


def _equations(entry: TensorForm, view: Seen) -> Iterator[Equation]:
    if isinstance(view, ImageForm):
        return map(Equation, entry.image_size, view.size)
    return map(Equation, entry.shape, view.shape)


def _view_fields(change: Change) -> dict[str, Any]:
    if isinstance(change, Placement):
        return {"strides": change.strides, "offset": change.offset}
    return {"strides": "runtime" if change == "runtime" else None, "offset": 0}


def _with_view_symbols(manifest: Manifest, values: Values, views: Sequence[Placement]) -> Values:
    """`values`, and those of the symbols in strides and offsets."""
    solver = Solver(values, manifest.definitions)
    solver.solve(
        Equation(form, value)
        for entry, view in zip(manifest.tensors, views, strict=True)
        for form, value in zip(
            [entry.offset, *entry.strides], [view.offset, *view.strides], strict=True
        )
    )
    return solver.values
