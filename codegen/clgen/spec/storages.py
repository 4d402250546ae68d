"""How tensors lie in OpenCL images, and the names of the runtimes' own storages."""

from typing import NamedTuple

from clgen.spec.errors import unknown

TEXEL = 4
"""The extent of an image tensor's last axis."""


class ImageKind(NamedTuple):
    """An image's type in OpenCL C and in the host's API, and each side with the device's limit."""

    type: str
    object: str
    sides: dict[str, str]


IMAGE_KINDS = {
    1: ImageKind(
        "image1d_buffer_t",
        "CL_MEM_OBJECT_IMAGE1D_BUFFER",
        {"width": "CL_DEVICE_IMAGE_MAX_BUFFER_SIZE"},
    ),
    2: ImageKind(
        "image2d_t",
        "CL_MEM_OBJECT_IMAGE2D",
        {"width": "CL_DEVICE_IMAGE2D_MAX_WIDTH", "height": "CL_DEVICE_IMAGE2D_MAX_HEIGHT"},
    ),
    3: ImageKind(
        "image2d_array_t",
        "CL_MEM_OBJECT_IMAGE2D_ARRAY",
        {
            "width": "CL_DEVICE_IMAGE2D_MAX_WIDTH",
            "height": "CL_DEVICE_IMAGE2D_MAX_HEIGHT",
            "array size": "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE",
        },
    ),
}
"""By the number of coordinates."""

CHANNEL_TYPES = {
    "float16": "CL_HALF_FLOAT",
    "float32": "CL_FLOAT",
    **{f"int{bits}": f"CL_SIGNED_INT{bits}" for bits in (8, 16, 32)},
    **{f"uint{bits}": f"CL_UNSIGNED_INT{bits}" for bits in (8, 16, 32)},
    "bool": "CL_UNSIGNED_INT8",
    "bfloat16": "CL_UNSIGNED_INT16",
}
FLOAT_CHANNELS = {"float16", "float32"}
"""The dtypes whose NaNs and subnormals an image need not keep."""


class Storage(NamedTuple):
    """A layout, and a spec's `image` unless it lies in a buffer."""

    layout: str
    image: tuple[int, ...] | None = None


STORAGES = {
    "litert-buffer": Storage("CHWN4c"),
    "litert-image-buffer": Storage("CHWN4c", (4,)),
    "litert-texture-2d": Storage("HCWN4c", (2, 2)),
    "litert-texture-array": Storage("CHWN4c", (1, 1, 2)),
    "mnn-buffer": Storage("CNHW4c"),
    "mnn-image": Storage("NHCW4c", (2, 2)),
    "tvm-texture": Storage("NCHW4c", (2, 1, 1)),
}


def storage_name(text: str) -> str | None:
    """The storage that `text` names, in any letter case and with any separator."""
    name = "-".join(text.lower().replace("_", " ").replace("-", " ").split())
    return name if name in STORAGES else None


def parse_storage(text: str) -> str:
    if not (name := storage_name(text)):
        raise unknown("storage", text, STORAGES)
    return name


def image_of(layout: str) -> tuple[int, ...] | None:
    """The `image` that goes with a layout, if that is given as a storage."""
    return STORAGES[layout].image if layout in STORAGES else None
