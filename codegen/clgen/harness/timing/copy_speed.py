"""The yardstick of all timings: a plain copy that moves as many bytes."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from clgen.emit.environment import environment
from clgen.emit.manifest import BUILD_OPTIONS
from clgen.manifest import (
    BufferArgument,
    Call,
    Fallback,
    LaunchForm,
    Manifest,
    ScalarForm,
    TensorForm,
    Variant,
)
from clgen.runtime import Device, Executable, memory, queue_for

from .clock import ROUNDS, Action, best_time
from .image_copy import ImageCopy
from .pools import BITS, DevicePool

_VECTOR_BYTES = 16
_VECTORS_PER_ITEM = (1, 4)
_GROUP_SIZE = 256
_STREAMED_PER_ITEM = 1 << 14
_GPU_ROUNDS = 3
# Below this many bytes, waking the threads may cost more than they save.
_WORTH_THREADS = 32 << 20


class PlainCopy:
    """Times the fastest plain copy of a size.

    On a CPU that is memcpy or a kernel with streaming stores, on all cores. Elsewhere it is the
    driver's buffer copy or a copy kernel. With `kernel_only` it is the copy kernel: the fair match
    for tensors so small that the launch is most of the time.
    """

    def __init__(self, device: Device, pool: DevicePool, *, kernel_only: bool = False) -> None:
        self._queue = queue_for(device)
        self._pool = pool
        self._kernel_only = kernel_only
        self._on_host = device.kind == "cpu" and not kernel_only
        self._times: dict[int, float] = {}
        self._images = ImageCopy(self._queue, pool)
        if self._on_host:
            self._kernels = [self._kernel("cpu/streaming_copy", _STREAMED_PER_ITEM, 1)]
        else:
            group = min(_GROUP_SIZE, self._queue.device.max_work_group_size)
            self._kernels = [self._kernel("plain_copy", n, group) for n in _VECTORS_PER_ITEM]

    @property
    def description(self) -> str:
        if self._on_host:
            return f"the faster of memcpy and a copy with streaming stores, on {_cores()} threads"
        if self._kernel_only:
            return "a copy kernel"
        return "the faster of the driver's copy and a copy kernel"

    def seconds(self, moved_bytes: int, call: Call | None = None) -> float:
        """The time of a copy whose reads and writes add up to `moved_bytes`.

        If the call that it stands for has images, the copy has them too.
        """
        if call and call.has_images:
            return self._images.seconds(call, moved_bytes)
        vectors = max(-(-moved_bytes // (2 * _VECTOR_BYTES)), 1)
        nbytes = vectors * _VECTOR_BYTES
        if self._on_host:  # Each time anew, since a host's load comes and goes.
            return min(self._time_on_host(nbytes), self._time_on_device(nbytes))
        if self._kernel_only or vectors not in self._times:
            self._times[vectors] = self._time_on_device(nbytes)
        return self._times[vectors]

    def _time_on_host(self, nbytes: int) -> float:
        source, destination = self._pool.host.take(BITS, 0, nbytes), np.empty(nbytes, np.uint8)
        sources, destinations = (np.array_split(each, _cores()) for each in (source, destination))
        with ThreadPoolExecutor(_cores()) as threads:
            copies: list[Action] = [lambda: list(threads.map(np.copyto, destinations, sources))]
            if nbytes < _WORTH_THREADS:
                copies.append(partial(np.copyto, destination, source))
            return min(best_time(copy, sync=lambda: None) for copy in copies)

    def _time_on_device(self, nbytes: int) -> float:
        source, destination = self._pool.input(BITS, 0, nbytes), self._pool.output(0, nbytes)
        values = {"count": nbytes // _VECTOR_BYTES}
        copies: list[Action] = [
            kernel.prepare([source], [destination], values) for kernel in self._kernels
        ]
        if not (self._kernel_only or self._on_host):
            copies.append(partial(memory.copy, self._queue, destination, source, nbytes))
        sync = partial(memory.finish, self._queue)
        rounds = ROUNDS if self._on_host else _GPU_ROUNDS
        return min(best_time(copy, sync, rounds) for copy in copies)

    def _kernel(self, layout: str, per_item: int, group: int) -> Executable:
        template = environment().get_template(f"kernels/{layout}.cl.j2")
        groups = ["/", ["+", "count", group * per_item - 1], group * per_item]
        nbytes = ["*", "count", _VECTOR_BYTES]
        launch = LaunchForm(
            kernel=f"copy_{per_item}",
            global_size=[["*", groups, group]],
            local_size=[group],
            args=[BufferArgument("from"), BufferArgument("to"), ScalarForm("ulong", "count")],
        )
        manifest = Manifest(
            name="plain_copy",
            build_options=BUILD_OPTIONS,
            symbols=["count"],
            inputs=[TensorForm("from", [nbytes], "uint8", [1], 0, nbytes)],
            outputs=[TensorForm("to", [nbytes], "uint8", [1], 0, nbytes)],
            variants=[Variant("copy", 1, [launch])],
            fallback=Fallback(BUILD_OPTIONS, [launch]),
            spec={},
        )
        source = template.render(per_item=per_item)
        return Executable(source, manifest, self._queue)


def _cores() -> int:
    return os.cpu_count() or 1
