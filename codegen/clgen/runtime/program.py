"""Building OpenCL programs, with their binaries kept in the disk cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from clgen.runtime import cache, pocl
from clgen.runtime.errors import DeviceError, check_process, driver_errors
from clgen.runtime.opencl import Program, cl

_ATTEMPTS = 4


def build_program(queue: cl.CommandQueue, source: str, options: str, *, cached: bool) -> Program:
    """The program, built for the queue's device. A log is shown only if the build fails."""
    pocl.check_can_build(queue.device)
    options = f"{options} -w"  # PoCL counts its warnings on the process's stderr.
    if not cached:
        return _from_source(queue, source, options)

    key = cache.make_key(source, options, _identity(queue.device))
    if (binary := cache.load("binaries", key)) and not pocl.is_torn(binary):
        with suppress(cl.Error):
            return _from_binary(queue, binary, options)
    program = _from_source(queue, source, options)
    with suppress(cl.Error):
        cache.store("binaries", key, _binary_of(program, queue.device))
    return program


def _identity(device: cl.Device) -> list[str]:
    platform = device.platform
    return [platform.name, platform.version, device.name, device.version, device.driver_version]


def _from_source(queue: cl.CommandQueue, source: str, options: str) -> Program:
    for _ in range(_ATTEMPTS):
        with driver_errors("create a program"):
            program = Program(queue.context, source)
            try:
                program._build(options=options.encode(), devices=[queue.device])
                return program
            except cl.Error as error:
                log = str(program.get_build_info(queue.device, cl.program_build_info.LOG))
                cause = f"{error}\n{log}".strip()
        if not pocl.may_have_raced(log):
            break
    raise DeviceError(f"{queue.device.name.strip()} could not build the kernel: {cause}")


def _from_binary(queue: cl.CommandQueue, binary: bytes, options: str) -> Program:
    check_process()
    program = Program(queue.context, [queue.device], [binary])
    program._build(options=options.encode(), devices=[queue.device])
    program.all_kernels()  # Some drivers find fault with a binary only now.
    return program


def _binary_of(program: Program, device: cl.Device) -> bytes:
    program.all_kernels()  # Mali compiles only when the kernels are created.
    devices: Any = program.get_info(cl.program_info.DEVICES)
    binaries: Any = program.get_info(cl.program_info.BINARIES)
    return bytes(binaries[devices.index(device)])


def launcher(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    arguments: Sequence[Any],
    global_size: tuple[int, ...],
    local_size: tuple[int, ...],
) -> Callable[[], cl.Event]:
    """A function that enqueues a kernel whose arguments are set once, for timing."""
    for position, argument in enumerate(arguments):
        kernel.set_arg(position, argument)
    return partial(cl.enqueue_nd_range_kernel, queue, kernel, global_size, local_size)
