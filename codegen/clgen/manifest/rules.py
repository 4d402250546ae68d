"""When a host must use the fallback. This is the one statement of those rules.

Python applies them here. The C header's checks are printed from these tables, and so are the
tables in docs/manifest.md.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from .model import BufferArgument, LaunchForm, Manifest, ScalarForm

# The driver's answer to a query such as "CL_DEVICE_VENDOR", or None if it has none.
Ask: TypeAlias = Callable[[str], Any]


class Limit(NamedTuple):
    """`need` must not exceed `most`. Each is a field of `Needs` or an OpenCL query."""

    need: str
    most: str
    unit: str
    except_vendor: str = ""


LIMITS = (
    Limit("local_size", "CL_DEVICE_MAX_WORK_GROUP_SIZE", "work-items in a group"),
    Limit("local_size", "CL_DEVICE_MAX_WORK_ITEM_SIZES", "work-items in a group"),
    Limit("local_bytes", "CL_DEVICE_LOCAL_MEM_SIZE", "bytes of local memory"),
    Limit("argument_bytes", "CL_DEVICE_MAX_PARAMETER_SIZE", "bytes of arguments"),
    Limit("CL_KERNEL_LOCAL_MEM_SIZE", "CL_DEVICE_LOCAL_MEM_SIZE", "bytes of local memory"),
    # NVIDIA reports 256 for every function, and runs larger groups.
    Limit("local_size", "CL_KERNEL_WORK_GROUP_SIZE", "work-items in a group", "NVIDIA"),
)

# Only in this profile are 64-bit integers an extension.
INT64_PROFILE, INT64_EXTENSION = "EMBEDDED_PROFILE", "cles_khr_int64"

# Without them, a fallback that has `int32_when` is built with this, and takes `long` as `int`.
INT32_OPTION = "-DCLGEN_INT32"
TOO_LARGE_FOR_INT32 = f"a call this large needs {INT64_EXTENSION}, which the device lacks"

# A host that leaves the `general` variant's calls to the fallback builds the others with this.
TUNED_OPTION = "-DCLGEN_TUNED"
NOT_TUNED = "no tuned variant serves a call of these sizes"

# The errors with which a driver turns down a launch that its reported limits admit.
REFUSALS = ("CL_INVALID_WORK_GROUP_SIZE", "CL_INVALID_WORK_ITEM_SIZE", "CL_OUT_OF_RESOURCES")

# Tuned functions assume that a buffer starts at a multiple of this; the fallback, of an element.
ALIGNMENT = 16


class Needs(NamedTuple):
    """The most that any launch asks of one `__kernel` function."""

    local_size: int
    local_bytes: int
    argument_bytes: int


class Build(NamedTuple):
    """The source with one set of options: tuned, or the fallback."""

    options: str
    extensions: Sequence[str]
    int64: bool
    functions: dict[str, Needs]

    def misfit(self, function: str, ask: Ask) -> str | None:
        """Why the device cannot run a function. A query without an answer rules nothing out."""
        missing = [x for x in self.extensions if x not in ask("CL_DEVICE_EXTENSIONS").split()]
        if self.int64 and lacks_int64(ask):
            missing.append(INT64_EXTENSION)
        if missing:
            return f"{function} needs {missing[0]}, which the device lacks"

        needs = self.functions[function]._asdict()
        for limit in LIMITS:
            if limit.except_vendor and ask("CL_DEVICE_VENDOR").startswith(limit.except_vendor):
                continue
            need = needs[limit.need] if limit.need in needs else ask(limit.need)
            most = ask(limit.most)
            if None not in (need, most) and need > most:
                return f"{function} needs {need} {limit.unit}, and {limit.most} is {most}"
        return None


def lacks_int64(ask: Ask) -> bool:
    is_optional = ask("CL_DEVICE_PROFILE") == INT64_PROFILE
    return is_optional and INT64_EXTENSION not in ask("CL_DEVICE_EXTENSIONS").split()


def builds_of(manifest: Manifest) -> tuple[Build, Build, Build]:
    """The tuned build, the fallback, and the fallback for a device that lacks 64-bit integers."""
    tuned, fallback = (
        Build(part.build_options, manifest.extensions, part.int64, _functions(part.launches))
        for part in (manifest, manifest.fallback)
    )
    if manifest.general is not None:
        own = {name: x for name, x in tuned.functions.items() if name not in fallback.functions}
        tuned = tuned._replace(options=f"{tuned.options} {TUNED_OPTION}", functions=own)
    narrow = fallback._replace(options=f"{fallback.options} {INT32_OPTION}", int64=False)
    return tuned, fallback, narrow if manifest.fallback.int32_when else fallback


def narrowed(manifest: Manifest) -> Manifest:
    """The manifest as a device that lacks 64-bit integers takes its fallback's arguments."""
    if not manifest.fallback.int32_when:
        return manifest
    launches = [replace(x, args=list(map(_as_int, x.args))) for x in manifest.fallback.launches]
    return replace(manifest, fallback=replace(manifest.fallback, launches=launches))


def _as_int(argument: BufferArgument | ScalarForm) -> BufferArgument | ScalarForm:
    if isinstance(argument, ScalarForm) and argument.type == "long":
        return ScalarForm("int", argument.value)
    return argument


def _functions(launches: Sequence[LaunchForm]) -> dict[str, Needs]:
    functions: dict[str, Needs] = {}
    for launch in launches:
        group = math.prod(launch.local_size or [0])
        needs = Needs(group, launch.local_bytes, _argument_bytes(launch))
        functions[launch.kernel] = Needs(*map(max, needs, functions.get(launch.kernel, needs)))
    return functions


def _argument_bytes(launch: LaunchForm) -> int:
    total = 0
    for argument in launch.args:
        size = 4 if isinstance(argument, ScalarForm) and "long" not in argument.type else 8
        total += -total % size + size  # Each argument is aligned to its size.
    return total
