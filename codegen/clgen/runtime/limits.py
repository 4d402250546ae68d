"""Whether a device can run a launch. Each check gives the reason why not, or None."""

import math

import pyopencl as cl

from clgen.manifest import Launch, Scalar


def device_misfit(launch: Launch, device: cl.Device) -> str | None:
    """What rules the launch out before anything is built."""
    if launch.local_bytes > device.local_mem_size:
        return _excess(launch, launch.local_bytes, "bytes of local memory", device.local_mem_size)

    # PoCL reports this limit but does not enforce it.
    argument_bytes = _argument_bytes(launch, pointer_bytes=device.address_bits // 8)
    if argument_bytes > device.max_parameter_size:
        return _excess(launch, argument_bytes, "bytes of arguments", device.max_parameter_size)

    for size, limit in zip(launch.local_size or (), device.max_work_item_sizes, strict=False):
        if size > limit:
            return _excess(launch, size, "work-items in a group", limit)
    return _group_misfit(launch, device.max_work_group_size)


def kernel_misfit(launch: Launch, kernel: cl.Kernel, device: cl.Device) -> str | None:
    """What rules the launch out now that the compiler has said what the kernel needs."""
    info = cl.kernel_work_group_info
    local_bytes = kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device)
    if local_bytes > device.local_mem_size:
        return _excess(launch, local_bytes, "bytes of local memory", device.local_mem_size)
    if device.vendor.startswith("NVIDIA"):  # Reports 256 even for kernels that can take more.
        return None
    return _group_misfit(launch, kernel.get_work_group_info(info.WORK_GROUP_SIZE, device))


def _group_misfit(launch: Launch, limit: int) -> str | None:
    size = math.prod(launch.local_size or ())
    return _excess(launch, size, "work-items in a group", limit) if size > limit else None


def _argument_bytes(launch: Launch, pointer_bytes: int) -> int:
    total = 0
    for argument in launch.args:
        size = len(argument.packed()) if isinstance(argument, Scalar) else pointer_bytes
        total += -total % size + size  # Each argument is aligned to its size.
    return total


def _excess(launch: Launch, need: int, unit: str, limit: int) -> str:
    return f"{launch.kernel} needs {need:,} {unit}, and the limit is {limit:,}"
