"""`clgen devices`."""

import json
from typing import TYPE_CHECKING, Any

import typer

from clgen.cli.options import DeviceOption, JsonOption

if TYPE_CHECKING:
    from clgen.runtime import Device


def command(device: DeviceOption = None, as_json: JsonOption = False) -> None:
    """List the OpenCL devices, and mark the one that commands would use.

    \b
    Examples:
      clgen devices
      clgen devices --device built-in --json
    """
    from clgen.runtime import list_devices, select_device
    from clgen.runtime.errors import NoDeviceError

    devices = list_devices()
    try:
        selected = select_device(device)
    except NoDeviceError:
        if not devices:
            raise
        selected = None
    rows = [_describe(each, each == selected) for each in devices]
    typer.echo(json.dumps(rows, indent=2) if as_json else "\n".join(map(_as_text, rows)))


def _describe(device: "Device", selected: bool) -> dict[str, Any]:
    from clgen.runtime.pocl import is_too_old
    from clgen.runtime.targets import target_of

    return {
        "index": device.index,
        "name": device.name,
        "platform": device.platform,
        "driver": device.driver,
        "kind": "simulator" if device.is_simulator else device.kind,
        "target": target_of(device).name,
        "memory": device.memory,
        "max_allocation": device.max_allocation,
        "too_old": is_too_old(device.handle),
        "selected": selected,
    }


def _as_text(row: dict[str, Any]) -> str:
    gibibyte = 1 << 30
    warning = ", which is too old to build kernels for this CPU" if row["too_old"] else ""
    return (
        f"{row['index']}: {row['name']}{'  (selected)' if row['selected'] else ''}\n"
        f"   {row['platform']}, driver {row['driver']}{warning}\n"
        f"   {row['kind']}, target {row['target']}, {row['memory'] / gibibyte:.1f} GiB of memory, "
        f"{row['max_allocation'] / gibibyte:.1f} GiB in one buffer"
    )
