"""tinygrad's OpenCL back end as a peer."""

from ctypes import c_uint32
from typing import Any

import numpy as np
from tinygrad import Device, Tensor, TinyJit
from tinygrad.runtime.autogen import opencl
from tinygrad.runtime.ops_cl import CLDevice

from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import Shape, express

_MOST_PLATFORMS = 16


class TinygradLibrary(NumpyLike):
    def permute(self, x: Any, perm: Shape) -> Any:
        return x.permute(perm)

    def expand(self, x: Any, shape: Shape) -> Any:
        return x.expand(shape)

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
        kind = opencl.CL_DEVICE_TYPE_GPU if on_gpu else opencl.CL_DEVICE_TYPE_CPU
        platforms, count = (opencl.cl_platform_id * _MOST_PLATFORMS)(), c_uint32()
        opencl.clGetPlatformIDs(len(platforms), platforms, count)
        CLDevice.device_ids = (opencl.cl_device_id * 1)()
        for platform in platforms[: count.value]:
            if opencl.clGetDeviceIDs(platform, kind, 1, CLDevice.device_ids, None) == 0:
                return
        raise LookupError("tinygrad finds no OpenCL device of this kind")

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
