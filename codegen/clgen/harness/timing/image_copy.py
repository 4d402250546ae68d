"""The yardstick of kernels on images: a plain copy kernel between the same storages."""

import math
from functools import partial
from typing import Any

from clgen.emit.environment import environment
from clgen.emit.images import channel_type, read_function, write_function
from clgen.emit.manifest import BUILD_OPTIONS
from clgen.emit.types import word_type
from clgen.manifest import Call, Tensor
from clgen.runtime import memory
from clgen.runtime.errors import driver_errors
from clgen.runtime.images import Staged
from clgen.runtime.program import build_program, launcher
from clgen.spec import DTYPES
from clgen.spec.storages import IMAGE_KINDS, TEXEL

from .clock import best_time
from .pools import DevicePool, content_for

# Texels for each work-item, and the work-group's width and height.
_LAUNCHES_2D = ((1, 16, 16), (4, 16, 16), (1, 64, 4), (4, 64, 4))
_LAUNCHES_1D = ((1, 256, 1), (4, 256, 1))
_ROUNDS = 3


class ImageCopy:
    """Copies texels of the size and format of a call's image, in the fastest of a few launches."""

    def __init__(self, queue: memory.Queue, pool: DevicePool) -> None:
        self._queue, self._pool = queue, pool
        self._times: dict[tuple[Tensor, Tensor], float] = {}

    def seconds(self, call: Call, moved_bytes: int) -> float:
        """The time of such a copy whose reads and writes add up to `moved_bytes`."""
        source, target = (
            max(side, key=lambda x: (bool(x.image_size), x.bytes))
            for side in (call.inputs, call.outputs)
        )
        # A 2D image's size also suits an array, with one layer, and either suits the others.
        images = [tensor for tensor in (target, source) if tensor.image_size]
        model = min(images, key=lambda tensor: (2, 3, 1).index(len(tensor.image_size)))
        pair = _like(model, len(source.image_size)), _like(model, len(target.image_size))
        if pair not in self._times:
            self._times[pair] = self._time(*pair, size=(*model.image_size, 1, 1)[:3])
        return self._times[pair] * moved_bytes / (2 * pair[0].bytes)

    def _time(self, source: Tensor, target: Tensor, size: tuple[int, ...]) -> float:
        queue, dtype = self._queue, source.dtype
        data = self._pool.input(content_for(dtype, numbers=True), 0, source.bytes)
        buffers = [data, self._pool.output(0, target.bytes)]
        staged = Staged(queue, [source, target], buffers).send()
        text = (
            environment()
            .get_template("kernels/images/plain_copy.cl.j2")
            .render(
                kinds=[IMAGE_KINDS.get(len(x.image_size)) for x in (source, target)],
                is_half=dtype == "float16",
                channel=channel_type(dtype),
                element="float" if dtype == "float32" else word_type(DTYPES[dtype].size),
                read=read_function(dtype),
                write=write_function(dtype),
            )
        )
        program = build_program(queue, text, BUILD_OPTIONS, cached=True)
        kernels: dict[str, Any] = {each.function_name: each for each in program.all_kernels()}
        sides = [side.to_bytes(4, "little") for side in size[:2]]
        times = []
        with driver_errors("time a copy between images"):
            for texels, across, down in _LAUNCHES_2D if size[1] > 1 else _LAUNCHES_1D:
                across = min(across, queue.device.max_work_group_size // down)
                groups = -(-size[0] // (across * (texels if size[1] == 1 else 1)))
                rows = -(-size[1] // (down * texels))
                launch = (groups * across, rows * down, size[2]), (across, down, 1)
                copy = launcher(
                    queue, kernels[f"copy_{texels}"], [*staged.objects, *sides], *launch
                )
                times.append(best_time(copy, partial(memory.finish, queue), _ROUNDS))
        return min(times)


def _like(model: Tensor, coordinates: int) -> Tensor:
    """As many texels as the model has, in a buffer or in an image with so many coordinates."""
    texels = math.prod(model.image_size)
    size = (texels,) if coordinates == 1 else (*model.image_size, 1)[:coordinates]
    nbytes = texels * TEXEL * DTYPES[model.dtype].size
    return Tensor("the copy", (texels, TEXEL), model.dtype, (TEXEL, 1), 0, nbytes, size)
