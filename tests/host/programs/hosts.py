"""Makes calls under the preloaded fake OpenCL, from Python's runtime and as the manual says.

Arguments: the manual's page, a folder of kernels, and a JSON list of [environment, kernel, calls].
The output of each call ends in "end", as in driver.c.
"""

import ctypes
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pyopencl as cl

from clgen.manifest import Manifest, Scalar, Scope, resolve
from clgen.runtime import DeviceError, Executable
from clgen.runtime.limits import Fallbacks

PAGE = Path(sys.argv[1]).read_text().split("## The fallback")[1].split("\n## ")[0]
LIMITS = re.findall(r"^\| `(\w+)` \| `(\w+)` \| (?:`(\w+)` )?\|$", PAGE, re.MULTILINE)
PROFILE, INT64 = re.search(r"PROFILE` is `(\w+)` and the device lacks `(\w+)`", PAGE).groups()
REFUSALS = re.findall(r"`CL_(\w+)`", re.search(r"Kernel` gives(.*?)\.", PAGE, re.DOTALL)[1])
INT32 = re.search(r"append `(\S+)` to its options", PAGE)[1]

say = ctypes.CDLL(None).puts  # in order with what the driver prints
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
device = queue.device
buffer = cl.Buffer(context, 0, 1 << 50)


def runtime(source, manifest):
    fallbacks = Fallbacks()
    executable = Executable(source, manifest, queue, cache=False, fallbacks=fallbacks)

    def call(values):
        executable.enqueue([buffer] * len(manifest.inputs), [buffer], values)
        if fallbacks.latest:
            say(f"reason {fallbacks.latest}".encode())

    return call


def page(source, manifest):
    """Takes its rules from the page. It borrows only the evaluation of expressions."""
    programs, refused, fits = {}, set(), 1
    lacks_int64 = device.profile == PROFILE and INT64 not in device.extensions.split()
    if lacks_int64 and manifest.fallback.int32_when:
        fits, options = manifest.fallback.int32_when, f"{manifest.fallback.build_options} {INT32}"
        narrow = replace(manifest.fallback, build_options=options, int64=False)
        manifest = replace(manifest, fallback=narrow)

    def function_for(launch, variant):
        part = manifest.fallback if variant == "fallback" else manifest
        needed = [*manifest.extensions, *[INT64] * (part.int64 and device.profile == PROFILE)]
        if launch.kernel in refused or set(needed) - set(device.extensions.split()):
            return None
        if part.build_options not in programs:
            program = cl.Program(context, source)
            try:
                programs[part.build_options] = program.build(part.build_options, cache_dir=False)
            except cl.Error:
                programs[part.build_options] = None
        if programs[part.build_options] is None:
            return None
        function = cl.Kernel(programs[part.build_options], launch.kernel)
        return function if keeps_limits(launch, function) else None

    def call(values, variant=None):
        launches = resolve(manifest, values, variant).launches
        functions = [function_for(launch, variant) for launch in launches]
        for launch, function in zip(launches, functions, strict=True):
            if None in functions:
                break
            try:
                cl.enqueue_nd_range_kernel(queue, function, launch.global_size, launch.local_size)
            except cl.Error as error:
                if cl.status_code.to_string(error.code) not in REFUSALS:
                    raise DeviceError from error
                refused.add(launch.kernel)
                break
        else:
            return None
        if variant or not Scope(values, manifest.definitions).value(fits):
            raise DeviceError
        return call(values, "fallback")

    return call


def keeps_limits(launch, function):
    facts = {"local_size": launch.local_size or 0, "local_bytes": launch.local_bytes}
    facts["argument_bytes"] = 0
    for size in (len(x.packed()) if isinstance(x, Scalar) else 8 for x in launch.args):
        facts["argument_bytes"] = -(-facts["argument_bytes"] // size) * size + size

    def number(name):
        if name.startswith("CL_KERNEL_"):
            what = getattr(cl.kernel_work_group_info, name[10:])
            return function.get_work_group_info(what, device)
        value = (
            facts[name] if name in facts else device.get_info(getattr(cl.device_info, name[10:]))
        )
        return value if isinstance(value, int) else value[0]

    return all(
        number(need) <= number(most) or (vendor and device.vendor.startswith(vendor))
        for need, most, vendor in LIMITS
    )


usual = dict(os.environ)
for host in (runtime, page):
    for environment, name, calls in json.loads(sys.argv[3]):
        os.environ.clear()
        os.environ.update(usual | {key: str(value) for key, value in environment.items()})
        path = Path(sys.argv[2], f"{name}.json")
        arguments = (
            path.with_suffix(".cl").read_text(),
            Manifest.from_dict(json.loads(path.read_text())),
        )
        made = None
        for values in calls:
            try:
                made = made or host(*arguments)
                made(values)
            except DeviceError as error:
                say(f"error {error}".encode())
            say(b"end")
