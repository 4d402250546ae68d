"""Calls on numpy arrays, which travel to the device and back as dense tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clgen.reference import numpy_dtype
from clgen.runtime import memory
from clgen.runtime.arguments import Named, check_dtype, check_no_overlap
from clgen.runtime.binding import Binder
from clgen.runtime.call import Tensor
from clgen.runtime.placement import Placement
from clgen.spec import SpecError


def call_on_host(
    binder: Binder,
    queue: memory.Queue,
    arguments: Sequence[Any],
    outputs: Sequence[Any] | None,
    keywords: Mapping[str, object],
) -> Sequence[NDArray[Any]]:
    """Run the kernel and wait for its results."""
    manifest = binder.artifact.manifest
    inputs = [np.asarray(each) if isinstance(each, np.generic) else each for each in arguments]
    named_inputs = _checked(manifest["inputs"], inputs)
    named_outputs = _checked(manifest["outputs"], outputs) if outputs else []
    for name, output in named_outputs:
        if not output.flags.writeable:
            raise SpecError(f"the output {name} is read-only")
    check_no_overlap(named_inputs, named_outputs)

    bound = binder.bind(_views(inputs), _views(outputs) if outputs else None, keywords)
    call = bound.call
    memory.check_room(queue, [*call.inputs, *call.outputs, *call.scratch])
    sources = [
        memory.upload(queue, np.asarray(array, numpy_dtype(tensor.dtype)))
        for array, tensor in zip(inputs, call.inputs, strict=True)
    ]
    targets = [memory.allocate(queue, tensor.bytes) for tensor in call.outputs]
    scratch = [memory.allocate(queue, buffer.bytes) for buffer in call.scratch]
    if event := bound.enqueue(queue, [*sources, *targets, *scratch], None):
        memory.wait(event)

    results = (_fetch(queue, *pair) for pair in zip(targets, call.outputs, strict=True))
    if outputs is None:
        return list(results)
    for output, result in zip(outputs, results, strict=True):
        output[...] = result
    return outputs


def _checked(entries: Sequence[Any], arrays: Sequence[Any]) -> list[Named]:
    named = []
    for entry, array in zip(entries, arrays, strict=True):
        if not isinstance(array, np.ndarray):
            raise SpecError(
                f"{entry['name']} is of type {type(array).__module__}.{type(array).__name__}; "
                "pass numpy arrays throughout, or pyopencl arrays throughout"
            )
        check_dtype(entry["name"], array.dtype, entry["dtype"])
        named.append((entry["name"], array))
    return named


def _views(arrays: Sequence[NDArray[Any]]) -> list[Placement]:
    return [Placement.dense(array.shape) for array in arrays]


def _fetch(queue: memory.Queue, buffer: memory.Buffer | None, tensor: Tensor) -> NDArray[Any]:
    data = memory.download(queue, buffer, tensor.bytes)
    return data.view(numpy_dtype(tensor.dtype)).reshape(tensor.shape)
