"""Calls on host arrays, as dense tensors. A CPU works on them in place; other devices copy."""

from collections.abc import Mapping, Sequence
from itertools import compress, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clgen.manifest import Tensor, TensorForm
from clgen.reference import numpy_dtype
from clgen.runtime import memory
from clgen.runtime.arguments import Named, check_dtype, check_no_overlap
from clgen.runtime.binding import Binder
from clgen.runtime.dlpack import as_host_array
from clgen.runtime.images import Staged
from clgen.runtime.placement import Placement
from clgen.spec import SpecError

# A CPU writes a large result fastest if it starts with a cache line.
_WORTH_ALIGNING = 1 << 20
_LINE_BYTES = 64
# Stands for an input that is updated in place, which a kernel reaches through its output.
_NOTHING = np.empty(0, np.uint8)


def call_on_host(
    binder: Binder,
    queue: memory.Queue,
    arguments: Sequence[Any],
    outputs: Sequence[Any] | None,
    keywords: Mapping[str, object],
) -> Sequence[NDArray[Any]]:
    """Run the kernel and wait for its results."""
    manifest = binder.artifact.manifest
    named_inputs = _checked(manifest.inputs, arguments)
    named_outputs = _checked(manifest.outputs, outputs) if outputs else []
    inputs, given = ([array for _, array in named] for named in (named_inputs, named_outputs))
    for name, output in named_outputs:
        if not output.flags.writeable:
            raise SpecError(f"the output {name} is read-only")
    updated = manifest.updated
    is_read = [number not in updated.values() for number in range(len(inputs))]
    check_no_overlap(list(compress(named_inputs, is_read)), named_outputs)

    bound = binder.bind(_views(inputs), _views(given) or None, keywords)
    call = bound.call
    memory.check_room(queue, [*call.inputs, *call.outputs, *call.scratch])
    pairs = zip(inputs, call.inputs, strict=True)
    native = [np.asarray(array, numpy_dtype(tensor.dtype)) for array, tensor in pairs]
    sources = memory.input_buffers(
        queue, [x if y else _NOTHING for x, y in zip(native, is_read, strict=True)]
    )
    results = [_result(*pair) for pair in zip_longest(given, call.outputs)]
    for number, source in updated.items():
        results[number] = np.asarray(native[source], order="C")
    targets = [memory.buffer_for(queue, y, filled=n in updated) for n, y in enumerate(results)]
    scratch = [memory.allocate(queue, buffer.bytes) for buffer in call.scratch]
    tensors = [
        x if y else x._replace(image_size=()) for x, y in zip(call.inputs, is_read, strict=True)
    ]
    read, written = Staged(queue, tensors, sources).send(), Staged(queue, call.outputs, targets)
    if updated:
        written.send()
    bound.enqueue(queue, [*read.objects, *written.objects, *scratch], None)
    written.fetch()
    memory.finish(queue)

    for target, result in zip(targets, results, strict=True):
        memory.read(queue, target, result)
    if outputs is None:
        return results
    for output, result in zip(given, results, strict=True):
        if output is not result:
            output[...] = result
    return outputs


def _checked(entries: Sequence[TensorForm], arrays: Sequence[Any]) -> list[Named]:
    named = []
    for entry, argument in zip(entries, arrays, strict=True):
        array = as_host_array(entry.name, argument)
        if not isinstance(array, np.ndarray):
            raise SpecError(
                f"{entry.name} is of type {type(array).__module__}.{type(array).__name__}; "
                "pass numpy arrays or DLPack tensors throughout, or pyopencl arrays throughout"
            )
        check_dtype(entry.name, array.dtype, entry.dtype)
        named.append((entry.name, array))
    return named


def _views(arrays: Sequence[NDArray[Any]]) -> list[Placement]:
    return [Placement.dense(array.shape) for array in arrays]


def _result(output: NDArray[Any] | None, tensor: Tensor) -> NDArray[Any]:
    """Where a result arrives: in the caller's own array, if its bytes are in the right order."""
    dtype = numpy_dtype(tensor.dtype)
    is_plain = type(output) is np.ndarray and output.flags.c_contiguous and output.dtype == dtype
    if output is not None and is_plain:
        return output
    if tensor.bytes < _WORTH_ALIGNING:
        return np.empty(tensor.shape, dtype)
    room = np.empty(tensor.bytes + _LINE_BYTES, np.uint8)
    return np.ndarray(tensor.shape, dtype, room, -room.ctypes.data % _LINE_BYTES)
