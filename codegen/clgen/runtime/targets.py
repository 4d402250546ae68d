"""From `--target` and `--device` to a target profile."""

from typing import TYPE_CHECKING

from clgen.runtime.errors import NoDeviceError
from clgen.schedule import TARGETS, DeviceFacts, Target, target_for_device
from clgen.spec.errors import SpecError

if TYPE_CHECKING:
    from clgen.runtime.devices import Device


def resolve_target(name: str, device_choice: str | None = None) -> tuple[Target, str | None]:
    """The target of that name, and a notice if `auto` found no device to ask."""
    key = name.strip().lower()
    if key in TARGETS:
        return TARGETS[key], None
    if key != "auto":
        raise SpecError(f"unknown target {name!r}; the targets are auto, {', '.join(TARGETS)}")

    from clgen.runtime.devices import select_device  # A named target never loads a driver.

    try:
        return target_of(select_device(device_choice)), None
    except NoDeviceError:
        return TARGETS["generic"], "no OpenCL device was found, so the target is generic"


def target_of(device: "Device") -> Target:
    """The profile that suits a device, within its limits."""
    handle = device.handle
    facts = DeviceFacts(
        name=device.name,
        vendor=handle.vendor,
        kind=device.kind,
        max_work_group_size=min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
        local_memory=handle.local_mem_size,
        max_parameter_size=handle.max_parameter_size,
        compute_units=handle.max_compute_units,
    )
    return target_for_device(facts)
