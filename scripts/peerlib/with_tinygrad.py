"""tinygrad's OpenCL back end as a peer."""

import ctypes
from typing import Any

import numpy as np
from tinygrad import Device, Tensor, TinyJit
from tinygrad.runtime.autogen.opencl import cl_device_id
from tinygrad.runtime.ops_cl import CLDevice

from clgen.runtime import queue_for, select_device
from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import Shape, express


class TinygradLibrary(NumpyLike):
    def permute(self, x: Any, perm: Shape) -> Any:
        return x.permute(perm)

    def expand(self, x: Any, shape: Shape) -> Any:
        return x.expand(shape)

    def flip(self, x: Any, axes: Shape) -> Any:
        return x.flip(axes)

    def concat(self, parts: list[Any], axis: int) -> Any:
        return Tensor.cat(*parts, dim=axis)

    def roll(self, x: Any, shifts: Shape, axes: Shape, shape: Shape) -> Any:
        return x.roll(shifts, axes)

    def pad(self, x: Any, paddings: list[Shape], mode: str, fill: float, dtype: str) -> Any:
        return x.pad(paddings, {"edge": "replicate", "wrap": "circular"}.get(mode, mode), fill)

    def dequantize(self, x: Any, scale: float, zero_point: int, source: str, dtype: str) -> Any:
        return ((x.cast("float32") - zero_point) * scale).cast(dtype)

    def quantize(self, x: Any, scale: float, zero_point: int, dtype: str) -> Any:
        limits = np.iinfo(dtype)
        return ((x / scale).round() + zero_point).clip(limits.min, limits.max).cast(dtype)


class Tinygrad(Peer):
    calls_to_settle = 3  # TinyJit runs a function, then records it, then replays it.

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        # Left alone, tinygrad takes the first platform, which may have only a CPU.
        handle = queue_for(select_device(None)).device.int_ptr
        CLDevice.device_ids = [ctypes.cast(handle, cl_device_id)]

    def build(self, spec: Spec) -> Function:
        def function(*tensors: Tensor) -> list[Tensor]:
            results = [y.contiguous() for y in express(spec, TinygradLibrary(None), [*tensors])]
            Tensor.realize(*results)
            return results

        return TinyJit(function)

    def upload(self, array: np.ndarray) -> Any:
        return Tensor(array, device="CL").realize()

    def download(self, tensor: Any) -> np.ndarray:
        return tensor.numpy()

    def sync(self, results: list[Any]) -> None:
        Device["CL"].synchronize()
