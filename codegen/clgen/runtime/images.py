"""Tensors in OpenCL images: making and checking those, and copying them from and to buffers."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from clgen.manifest import Call, Tensor
from clgen.runtime import memory
from clgen.runtime.errors import DeviceError, driver_errors
from clgen.runtime.opencl import cl
from clgen.spec import DTYPES, SpecError
from clgen.spec.storages import CHANNEL_TYPES, IMAGE_KINDS, TEXEL

Image: TypeAlias = cl.Image
Memory: TypeAlias = memory.Buffer | Image | None

_PARENT, _OFFSET = cl.mem_info.ASSOCIATED_MEMOBJECT, cl.mem_info.OFFSET


class ImageForm(NamedTuple):
    """An image's type and format by OpenCL's names, and its size as a manifest gives it."""

    kind: str
    format: str
    size: tuple[int, ...]

    @classmethod
    def of(cls, image: Any) -> "ImageForm":
        kind = "CL_MEM_OBJECT_" + _name(cl.mem_object_type, image.type)
        order = _name(cl.channel_order, image.format.channel_order)
        channel = _name(cl.channel_type, image.format.channel_data_type)
        count = next((n for n, known in IMAGE_KINDS.items() if known.object == kind), 0)
        size = image.width, image.height, image.array_size
        return cls(kind, f"CL_{order}, CL_{channel}", size[:count])

    def check(self, name: str, dtype: str, coordinates: int) -> None:
        """Refuse another type or format than a tensor needs."""
        kind, format = IMAGE_KINDS[coordinates].object, f"CL_RGBA, {CHANNEL_TYPES[dtype]}"
        if self.kind != kind:
            raise SpecError(f"{name} must be an image of the type {kind}, got {self.kind}")
        if self.format != format:
            raise SpecError(f"{name} must be an image of the format {format}, got {self.format}")


@cache
def _name(constants: Any, value: int) -> str:
    return str(constants.to_string(value, "%#x"))


def show_size(size: Sequence[int]) -> str:
    return " x ".join(map(str, size))


def check_support(device: cl.Device, name: str) -> None:
    if not device.image_support:
        raise DeviceError(f"{device.name.strip()} cannot run {name}: it has no images")


def limits(device: cl.Device, coordinates: int) -> list[int]:
    """The largest size of an image."""
    queries = IMAGE_KINDS[coordinates].sides.values()
    return [getattr(device, query.removeprefix("CL_DEVICE_").lower()) for query in queries]


def check_limits(device: cl.Device, call: Call) -> None:
    """Refuse a call whose images the device cannot have."""
    for tensor in (*call.inputs, *call.outputs):
        if size := tensor.image_size:
            sides = IMAGE_KINDS[len(size)].sides.items()
            for (side, query), needed, most in zip(
                sides, size, limits(device, len(size)), strict=True
            ):
                if needed > most:
                    raise DeviceError(
                        f"{tensor.name} is too large for {device.name.strip()}: its image's "
                        f"{side} is {needed:,}, and {query} is {most:,}"
                    )


def allocate(queue: memory.Queue, tensor: Tensor) -> Image:
    """A new image for a tensor, with undefined contents."""
    size, flags = tensor.image_size, cl.mem_flags.READ_WRITE
    nbytes = math.prod(size) * TEXEL * DTYPES[tensor.dtype].size
    channel = getattr(cl.channel_type, CHANNEL_TYPES[tensor.dtype].removeprefix("CL_"))
    format = cl.ImageFormat(cl.channel_order.RGBA, channel)
    buffer = memory.allocate(queue, nbytes) if len(size) == 1 else None
    with driver_errors(f"make an image of {show_size(size)} texels for {tensor.name}"):
        return cl.create_image(
            queue.context, flags, format, size, is_array=len(size) == 3, buffer=buffer
        )


class Staged:
    """What a call takes for tensors that lie in buffers: those, or images with their contents."""

    def __init__(
        self, queue: memory.Queue, tensors: Sequence[Tensor], buffers: Sequence[Memory]
    ) -> None:
        self._queue = queue
        pairs = list(zip(tensors, buffers, strict=True))
        self.objects = [allocate(queue, x) if x.image_size else buffer for x, buffer in pairs]
        self._copies = [
            (tensor, buffer, image)
            for (tensor, buffer), image in zip(pairs, self.objects, strict=True)
            if tensor.image_size and tensor.bytes
        ]

    def send(self) -> "Staged":
        """Enqueue copying the buffers to the images."""
        for copy in self._copies:
            self._copy(*copy, sends=True)
        return self

    def fetch(self) -> None:
        """Enqueue copying the images to the buffers."""
        for copy in self._copies:
            self._copy(*copy, sends=False)

    def _copy(self, tensor: Tensor, buffer: Any, image: Any, *, sends: bool) -> None:
        with driver_errors(f"copy {tensor.name} between a buffer and an image"):
            # PoCL crashes on a sub-buffer here.
            offset, buffer = buffer.get_info(_OFFSET), buffer.get_info(_PARENT) or buffer
            part: dict[str, Any]
            if len(tensor.image_size) == 1:  # PyOpenCL cannot copy these as images.
                image = image.get_info(_PARENT)
                part = {"src_offset" if sends else "dst_offset": offset, "byte_count": tensor.bytes}
            else:
                part = {"offset": offset, "origin": (0, 0, 0), "region": tensor.image_size}
            to, source = (image, buffer) if sends else (buffer, image)
            cl.enqueue_copy(self._queue, to, source, **part)
