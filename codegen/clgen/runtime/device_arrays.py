"""Calls on pyopencl arrays and images, where they lie: with no copy and no wait.

All that follows from the arrays' shapes, strides and dtypes is worked out once, as a `DeviceCall`.
What is left for each call is kept short, since it can take longer than a small kernel does.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clgen.manifest import TensorForm
from clgen.manifest.rules import ALIGNMENT
from clgen.reference import numpy_dtype
from clgen.runtime import images, memory
from clgen.runtime.arguments import Named, check_dtype, check_no_overlap, footprint
from clgen.runtime.binding import Binder, Seen
from clgen.runtime.errors import driver_errors
from clgen.runtime.opencl import Array, cl
from clgen.runtime.placement import Placement
from clgen.spec import SpecError

_PARENT = cl.mem_info.ASSOCIATED_MEMOBJECT
_ORIGIN = cl.mem_info.OFFSET
_SIZE = cl.mem_info.SIZE
_FLAGS = cl.mem_info.FLAGS
_CONTEXT = cl.mem_info.CONTEXT
_IN_HOST_MEMORY = cl.mem_flags.USE_HOST_PTR
_READ_ONLY, _WRITE_ONLY = cl.mem_flags.READ_ONLY, cl.mem_flags.WRITE_ONLY
_HOST = -1  # the owner of every buffer in the caller's own memory
_MAX_SHARINGS = 64


class DeviceCall:
    """A call on any arrays that have the shapes, strides, offsets and dtypes of these."""

    def __init__(
        self,
        binder: Binder,
        queue: cl.CommandQueue,
        inputs: Sequence[Any],
        outputs: Sequence[Any] | None,
        keywords: Mapping[str, object],
    ) -> None:
        manifest = binder.artifact.manifest
        input_views = _views(manifest.inputs, inputs, queue)
        output_views = _views(manifest.outputs, outputs, queue) if outputs else None
        for entry, output in zip(manifest.outputs, outputs or [], strict=False):
            if not entry.image:
                check_no_overlap([], [(entry.name, _footprint(output, 0))])
        self._queue = queue
        self._bound = binder.bind(input_views, output_views, keywords)
        call = self._bound.call
        self._tensors = [*call.inputs, *call.outputs]
        self._updated = set(manifest.updated.values())
        self._needs = [
            (slot, each.name, each.bytes, _WRITE_ONLY if slot < len(inputs) else _READ_ONLY)
            for slot, each in enumerate(self._tensors)
            if (each.bytes or each.image_size) and slot not in self._updated
        ]
        self._context = queue.context
        self._safe_sharings: set[tuple[tuple[int, int], ...]] = set()
        memory.check_room(queue, [*([] if outputs else call.outputs), *call.scratch])

    def __call__(self, inputs: Sequence[Any], outputs: Sequence[Any] | None) -> Sequence[Any]:
        """Enqueue the kernel behind the arrays' events, and make it the outputs' event."""
        outputs = outputs or self._new_outputs(inputs[0])
        arrays = [*inputs, *outputs]
        buffers, is_aligned = self._buffers(arrays)
        bound = self._bound
        if not is_aligned:
            bound = bound.portable(f"a buffer's host pointer is not aligned to {ALIGNMENT} bytes")
        for scratch in self._bound.call.scratch:
            buffers.append(memory.allocate(self._queue, scratch.bytes))

        awaited: set[cl.Event] = set()
        for array in arrays:
            awaited.update(getattr(array, "events", ()))
        event = bound.enqueue(self._queue, buffers, [*awaited])
        if event is not None:
            for output in outputs:
                _supersede(getattr(output, "events", []), awaited, event)
        return outputs

    def _new_outputs(self, like: Any) -> list[Any]:
        allocator = getattr(like, "allocator", None)
        with driver_errors("allocate the results"):
            return [
                images.allocate(self._queue, each)
                if each.image_size
                else Array(self._queue, each.shape, numpy_dtype(each.dtype), allocator=allocator)
                for each in self._bound.call.outputs
            ]

    def _buffers(self, arrays: Sequence[Any]) -> tuple[list[Any], bool]:
        """The arrays' buffers, if the kernel may use them, and whether its tuned form may."""
        buffers: list[Any] = [None] * len(arrays)
        places = [(0, 0)] * len(arrays)
        owners = set()
        is_aligned = True
        for slot, name, needed, barred in self._needs:
            is_image = isinstance(arrays[slot], cl.Image)
            buffer: Any = arrays[slot] if is_image else arrays[slot].base_data
            if isinstance(buffer, cl.Image) != is_image or not hasattr(buffer, "get_info"):
                raise SpecError(f"{name} must lie in an OpenCL buffer, not in an image or SVM")
            size, flags = buffer.get_info(_SIZE), buffer.get_info(_FLAGS)
            if size < needed and not is_image:
                raise SpecError(f"{name} reaches {needed:,} bytes into a buffer of {size:,}")
            if flags & barred:
                kind = "READ_ONLY" if barred == _READ_ONLY else "WRITE_ONLY"
                raise SpecError(
                    f"{name} must not lie in a {kind} {'image' if is_image else 'buffer'}"
                )
            if buffer.get_info(_CONTEXT) != self._context:
                raise SpecError(f"{name} is in another OpenCL context than the queue that runs it")
            owner, origin = places[slot] = _place(buffer, flags)
            if origin % ALIGNMENT and not is_image:
                if origin % arrays[slot].dtype.itemsize:
                    raise SpecError(f"{name} lies in memory that is not aligned to its elements")
                is_aligned = False
            owners.add(owner)
            buffers[slot] = buffer
        if len(owners) < len(self._needs):
            self._check_sharing(arrays, places)
        return buffers, is_aligned

    def _check_sharing(self, arrays: Sequence[Any], places: Sequence[tuple[int, int]]) -> None:
        """Refuse an overlap among the arrays whose memory has one owner."""
        groups: dict[int, int] = {}
        sharing = tuple((groups.setdefault(owner, len(groups)), at) for owner, at in places)
        if sharing in self._safe_sharings:
            return

        input_count = len(self._bound.call.inputs)
        inputs: dict[int, list[Named]] = defaultdict(list)
        outputs: dict[int, list[Named]] = defaultdict(list)
        for position, (group, origin) in enumerate(sharing):
            tensor = self._tensors[position]
            if position in self._updated:
                continue
            if tensor.image_size:
                named = tensor.name, footprint((), (), origin, tensor.bytes)
            else:
                named = tensor.name, _footprint(arrays[position], origin)
            (inputs if position < input_count else outputs)[group].append(named)
        for group, members in outputs.items():
            check_no_overlap(inputs[group], members)
        if len(self._safe_sharings) < _MAX_SHARINGS:
            self._safe_sharings.add(sharing)


def _place(buffer: Any, flags: int) -> tuple[int, int]:
    """The owner of a buffer's memory, and where in that the buffer starts."""
    origin = 0
    while parent := buffer.get_info(_PARENT):  # An image may lie in a sub-buffer.
        buffer, origin, flags = parent, origin + buffer.get_info(_ORIGIN), parent.get_info(_FLAGS)
    if flags & _IN_HOST_MEMORY:
        return _HOST, buffer.get_host_array(1, np.uint8).ctypes.data + origin
    return buffer.int_ptr, origin


def _views(
    entries: Sequence[TensorForm], arrays: Sequence[Any], queue: cl.CommandQueue
) -> list[Seen]:
    views: list[Seen] = []
    for entry, array in zip(entries, arrays, strict=True):
        name = entry.name
        if entry.image:
            views.append(_image_form(entry, array, queue))
            continue
        if isinstance(array, cl.Image):
            raise SpecError(f'{name} is an image, but the spec gives it no "image"')
        if not isinstance(array, Array):
            raise SpecError(
                f"{name} is of type {type(array).__module__}.{type(array).__name__}; "
                "pass pyopencl arrays throughout, or numpy arrays throughout"
            )
        if array.context != queue.context:
            raise SpecError(f"{name} is in another OpenCL context than the queue that runs it")
        check_dtype(name, array.dtype, entry.dtype)
        if not array.dtype.isnative:
            raise SpecError(
                f"{name} is a device array with swapped bytes; upload it in native order"
            )
        views.append(_view(name, array))
    return views


def _image_form(entry: TensorForm, image: Any, queue: cl.CommandQueue) -> images.ImageForm:
    if not isinstance(image, cl.Image):
        raise SpecError(
            f"{entry.name} lies in an image, but is of type {type(image).__module__}."
            f"{type(image).__name__}; pass a pyopencl.Image, or numpy arrays throughout"
        )
    if image.context != queue.context:
        raise SpecError(
            f"{entry.name} is in another OpenCL context than the queue that runs it; "
            "give clgen.compile a queue of the image's context"
        )
    form = images.ImageForm.of(image)
    form.check(entry.name, entry.dtype, len(entry.image))
    return form


def _view(name: str, array: Array) -> Placement:
    size = array.dtype.itemsize
    shape = [int(extent) for extent in array.shape]
    steps = [stride for extent, stride in zip(shape, array.strides, strict=True) if extent > 1]
    if array.size and any(distance % size for distance in [array.offset, *steps]):
        raise SpecError(
            f"{name} has strides {array.strides} and offset {array.offset} in bytes, "
            f"which must be multiples of its element size, {size}"
        )
    strides = [int(stride) // size for stride in array.strides]
    return Placement.of(shape, strides, int(array.offset) // size)


def _footprint(array: Array, origin: int) -> NDArray[Any]:
    return footprint(array.shape, array.strides, origin + array.offset, array.dtype.itemsize)


def _supersede(events: list[cl.Event], awaited: set[cl.Event], event: cl.Event) -> None:
    """Put an event in place of those that it waits for.

    `Array.add_event` would block once the list is long. Views of one array share this list, and
    other threads may be adding to it.
    """
    if event not in events:
        events.append(event)
    for earlier in awaited.intersection(events):
        try:  # noqa: SIM105 (`suppress` is slower)
            events.remove(earlier)
        except ValueError:
            pass
