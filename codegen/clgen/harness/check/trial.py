"""Runs one call of a kernel on hostile memory, and checks everything that it left behind."""

import json
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from clgen import reference
from clgen.harness.check import compare
from clgen.manifest import Call, Scope, Tensor, Values, resolve
from clgen.manifest.stride_styles import Placement
from clgen.runtime import Device, Executable, memory
from clgen.runtime.images import Staged, check_limits
from clgen.spec import Input, Output, Spec, SpecError, bind, symbol_kinds
from clgen.spec.storages import FLOAT_CHANNELS

from .capacity import check_capacity
from .compare import describe
from .data import Array, Bytes, random_bytes, season, season_indices, view
from .guarded import GUARD, Guarded
from .known import Known
from .result import WrongResult
from .spread import Trial

_POISONS = (0xA5, 0x5A)
_REPEAT_BYTES = 1 << 20


@dataclass(frozen=True)
class Rig:
    """A built kernel, and what is needed to judge its calls."""

    executable: Executable
    spec: Spec
    device: Device
    rng: np.random.Generator

    def check(self, trial: Trial, known: Known | None = None) -> None:
        """Run a call on random or known data; raise WrongResult at the first fault."""
        call = resolve(self.executable.manifest, trial.values, trial.variant)
        values = {name: trial.values[name] for name in symbol_kinds(self.spec)}
        check_limits(self.device.handle, call)
        check_capacity(call, self.device, self.guard)
        _check_layouts(self.spec, values, call, self.executable.manifest.in_place)
        if known and known.answers is not None:
            compare.check_types(call.outputs, known.answers)

        scales = reference.quantising_scales(self.spec, values)
        images = [self._random_image(tensor, scales) for tensor in call.inputs]
        for number, extent in reference.index_extents(self.spec, values).items():
            tensor = call.inputs[number]
            inside = images[number][self.guard :][: tensor.bytes]
            season_indices(self.rng, inside.view(tensor.dtype), extent)
        pairs = zip(images, call.inputs, strict=True)
        inputs = [view(image[self.guard :][: tensor.bytes], tensor) for image, tensor in pairs]
        for array, data in zip(inputs, known.inputs if known else (), strict=False):
            array[...] = data.reshape(array.shape)
        _settle_nans(call, inputs)

        for poison in _poisons(call):
            results = self._run(trial, call, images, poison)
            outputs = [
                view(buffer.inside(image), tensor)
                for (buffer, image), tensor in zip(results, call.outputs, strict=True)
            ]
            _settle_nans(call, outputs)
            if known and known.answers is not None:
                mismatch = compare.against_answers(known.answers, known.atol, outputs)
            else:
                mismatch = compare.against_reference(self.spec, values, inputs, outputs)
            if mismatch:
                words = describe(mismatch, self.spec, values, call, poison)
                if known and not compare.against_reference(self.spec, values, inputs, outputs):
                    words += "\nnumpy agrees with the kernel, so check the case's expected data"
                raise WrongResult(words)
            self._check_aliases(call, trial.values, images, outputs)
            for (buffer, image), output in zip(results, outputs, strict=True):
                _wipe(output, poison)
                buffer.check_poison(image, poison)

    @property
    def guard(self) -> int:
        """A simulator checks each access against the buffer's bounds, which guards would widen."""
        return 0 if self.device.is_simulator else GUARD

    def _random_image(self, tensor: Tensor, scales: list[float]) -> Bytes:
        image = random_bytes(self.rng, tensor.bytes + 2 * self.guard)
        inside = image[self.guard :][: tensor.bytes]
        season(self.rng, inside, tensor.dtype, scales, converted=compare.converts(self.spec))
        return image

    def _check_aliases(
        self, call: Call, values: Values, images: Sequence[Bytes], outputs: Sequence[Array]
    ) -> None:
        """A host that takes an alias in place of the launch gets the same bytes."""
        manifest = self.executable.manifest
        scope = Scope(values, manifest.definitions)
        sources = {tensor.name: image for tensor, image in zip(call.inputs, images, strict=True)}
        results = {tensor.name: array for tensor, array in zip(call.outputs, outputs, strict=True)}
        for alias in manifest.alias:
            output = results[alias.output].reshape(-1).view(np.uint8)
            start = scope.value(alias.offset) * results[alias.output].itemsize
            part = sources[alias.input][self.guard + start :][: output.size]
            if not np.array_equal(part, output):
                raise WrongResult(f"the manifest's alias is wrong: {json.dumps(vars(alias))}")

    def _run(
        self, trial: Trial, call: Call, images: Sequence[Bytes], poison: int
    ) -> list[tuple[Guarded, Bytes]]:
        """Launch, check the inputs and the scratch, and fetch each output with its guards."""
        inputs, outputs, scratch = (
            [
                Guarded(self.executable.queue, tensor.name, tensor.bytes, self.guard)
                for tensor in tensors
            ]
            for tensors in (call.inputs, call.outputs, call.scratch)
        )
        for buffer, image in zip(inputs, images, strict=True):
            buffer.write(image)
        for buffer in outputs + scratch:
            if self.device.is_simulator:  # Oclgrind loses track of what a fill has initialised.
                buffer.write(np.full(buffer.total, poison, np.uint8))
            else:
                buffer.poison(poison)

        for output, source in self.executable.manifest.updated.items():
            start, tensor = np.full(outputs[output].total, poison, np.uint8), call.outputs[output]
            before, now = (view(outputs[output].inside(x), tensor) for x in (images[source], start))
            now[...] = before
            outputs[output].write(start)

        sources, targets = (
            Staged(self.executable.queue, tensors, [each.buffer for each in buffers]).send()
            for tensors, buffers in ((call.inputs, inputs), (call.outputs, outputs))
        )
        self.executable.enqueue(
            sources.objects,
            targets.objects,
            trial.values,
            variant=trial.variant,
            scratch=[buffer.buffer for buffer in scratch],
        )
        targets.fetch()
        memory.finish(self.executable.queue)

        # Each buffer is released once it is checked, to leave room for the reference.
        del sources, targets
        for buffer, image in zip(inputs, images, strict=True):
            with buffer:
                buffer.check_unchanged(image)
        for buffer in scratch:
            with buffer:
                buffer.check_guards(poison)
        results = []
        for buffer in outputs:
            with buffer:
                results.append((buffer, buffer.read()))
        return results


def _poisons(call: Call) -> Sequence[int]:
    """One byte in 256 equals the poison by chance, so small byte tensors get a second one."""
    sizes = [t.bytes for t in call.outputs if reference.numpy_dtype(t.dtype).itemsize == 1]
    largest = max(tensor.bytes for tensor in (*call.inputs, *call.outputs))
    return _POISONS if any(sizes) and largest <= _REPEAT_BYTES else _POISONS[:1]


def _settle_nans(call: Call, arrays: Sequence[Array]) -> None:
    """An image of floats may turn one NaN into another, so all become the same."""
    floats = {t.dtype for t in (*call.inputs, *call.outputs) if t.image_size} & FLOAT_CHANNELS
    for array in arrays:
        if array.dtype.name in floats:
            array[np.isnan(array)] = np.nan


def _wipe(array: Array, byte: int) -> None:
    bits = np.dtype(f"V{array.itemsize}" if array.itemsize > 8 else f"u{array.itemsize}")
    array.view(bits)[...] = np.full(array.itemsize, byte, np.uint8).view(bits)[0]


def _check_layouts(spec: Spec, values: Values, call: Call, updated: Container[str]) -> None:
    """The manifest describes the tensors that the spec asks for."""
    try:
        bound = bind(spec, values)
        shapes = reference.output_shapes(spec, values)
    except SpecError as error:
        raise WrongResult(f"the manifest admits a call that the spec does not: {error}") from error
    expected = [list(shape) for shape in [*(tensor.shape for tensor in bound.inputs), *shapes]]
    got = [list(tensor.shape) for tensor in (*call.inputs, *call.outputs)]
    if got != expected:
        raise WrongResult(f"the manifest gives the shapes {got}; the spec gives {expected}")

    for wanted, tensor in zip(spec.inputs, call.inputs, strict=True):
        if tensor.dtype != wanted.dtype:
            raise WrongResult(
                f"the manifest makes {tensor.name} {tensor.dtype}, not {wanted.dtype}"
            )

    pairs: list[tuple[Input | Output, Tensor]] = [*zip(bound.inputs, call.inputs, strict=True)]
    pairs += (x for x in zip(bound.outputs, call.outputs, strict=False) if x[1].name not in updated)
    for asked, tensor in pairs:
        if asked.strides == "runtime" or 0 in tensor.shape:
            continue
        strides = asked.strides or Placement("dense", 0).place(tensor.shape)[0]
        axes = zip(tensor.shape, tensor.strides, strides, strict=True)
        if tensor.offset != asked.offset or any(n > 1 and a != b for n, a, b in axes):
            raise WrongResult(
                f"the manifest gives {tensor.name} strides {list(tensor.strides)} and offset "
                f"{tensor.offset}; the spec gives {list(strides)} and {asked.offset}"
            )
