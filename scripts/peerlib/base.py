"""What every peer provides, and the primitives in numpy's spelling."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from clgen.spec import Spec
from peerlib.graph import Shape, Tensor

Function = Callable[..., list[Any]]


class Peer(ABC):
    """A library under test. Its functions return dense, row-major results."""

    # The call on which a function first runs the way it will when it is timed.
    calls_to_settle = 1

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu

    @abstractmethod
    def build(self, spec: Spec) -> Function:
        """A function from the library's input tensors to its output tensors."""

    def upload(self, array: np.ndarray) -> Any:
        return array

    def download(self, tensor: Any) -> np.ndarray:
        return tensor

    def sync(self, results: list[Any]) -> None:  # noqa: B027
        """Wait for `results`, and so for all calls before theirs."""


class NumpyLike:
    """The primitives for a module with numpy's interface."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def reshape(self, x: Any, shape: Shape) -> Any:
        return x.reshape(shape)

    def permute(self, x: Any, perm: Shape) -> Any:
        return x.transpose(perm)

    def expand(self, x: Any, shape: Shape) -> Any:
        return self.module.broadcast_to(x, shape)

    def slice(self, x: Any, slices: tuple[slice, ...]) -> Any:
        return x[slices]

    def flip(self, x: Any, axes: Shape) -> Any:
        return self.module.flip(x, axes)

    def concat(self, parts: list[Any], axis: int) -> Any:
        return self.module.concatenate(parts, axis)

    def roll(self, x: Any, shifts: Shape, axes: Shape, shape: Shape) -> Any:
        return self.module.roll(x, shifts, axes)

    def pad(self, x: Any, paddings: list[Shape], mode: str, fill: float, dtype: str) -> Any:
        options = {"constant_values": fill} if mode == "constant" else {}
        return self.module.pad(x, paddings, mode, **options)

    def dequantize(self, x: Any, scale: float, zero_point: int, source: str, dtype: str) -> Any:
        real = x.astype("float32") - zero_point if zero_point else x
        return (real * np.float32(scale)).astype(dtype, copy=False)

    def quantize(self, x: Any, scale: float, zero_point: int, dtype: str) -> Any:
        limits = np.iinfo(dtype)
        steps = self.module.rint(x / np.float32(scale)) + zero_point
        return self.module.clip(steps, limits.min, limits.max).astype(dtype)

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype)

    def constant(self, array: np.ndarray) -> Any:
        return array

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        return self.module.take(x, indices, axis, mode="clip")

    def take_along(self, x: Any, indices: Any, axis: int) -> Any:
        return self.module.take_along_axis(x, indices, axis)

    def put(self, x: Any, place: tuple[Any, ...], updates: Any, in_place: bool) -> Any:
        x = x if in_place else x.copy()
        x[place] = updates
        return x

    def update_slice(
        self, x: Any, update: Tensor, starts: Tensor, axis: int, in_place: bool
    ) -> Any:
        """`starts` has the rank of `x`, and one position, or one for each of its first axis."""
        x = x if in_place else x.copy()
        for number, start in enumerate(starts.value.flat):
            rows = slice(number, number + 1) if starts.shape[0] > 1 else slice(None)
            box = (*[slice(None)] * axis, slice(start, start + update.shape[axis]))
            x[rows][box] = update.value[rows]
        return x
