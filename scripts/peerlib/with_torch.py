"""PyTorch as a peer, eager and compiled."""

from collections.abc import Callable
from itertools import dropwhile
from typing import Any

import numpy as np
import torch
import torch._dynamo
from torch import fx
from torch.nn import functional

from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import Shape, Tensor, express


class TorchLibrary(NumpyLike):
    def __init__(self, constant: Callable[[np.ndarray], Any]) -> None:
        super().__init__(torch)
        self.constant = constant

    def permute(self, x: Any, perm: Shape) -> Any:
        return x.permute(perm)

    def expand(self, x: Any, shape: Shape) -> Any:
        return x.expand(shape)

    def pad(self, x: Any, paddings: list[Shape], mode: str, fill: float, dtype: str) -> Any:
        padded_axes = list(dropwhile(lambda pair: not any(pair), paddings))
        amounts = [amount for pair in reversed(padded_axes) for amount in pair]
        if mode == "constant":
            return functional.pad(x, amounts, value=fill)
        return functional.pad(x, amounts, {"edge": "replicate", "wrap": "circular"}.get(mode, mode))

    def dequantize(self, x: Any, scale: float, zero_point: int, source: str, dtype: str) -> Any:
        real = x.to(torch.float32, memory_format=torch.contiguous_format)
        if zero_point:
            real = real.sub_(zero_point)
        return real.mul_(scale).to(getattr(torch, dtype))

    def quantize(self, x: Any, scale: float, zero_point: int, dtype: str) -> Any:
        limits = np.iinfo(dtype)
        steps = (x / scale).round_().add_(zero_point)
        return steps.clamp_(limits.min, limits.max).to(getattr(torch, dtype))

    def cast(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(torch, dtype), memory_format=torch.contiguous_format)

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        return x.index_select(axis, indices)

    def take_along(self, x: Any, indices: Any, axis: int) -> Any:
        return x.gather(axis, indices)

    def put(self, x: Any, place: tuple[Any, ...], updates: Any, in_place: bool) -> Any:
        return (x.index_put_ if in_place else x.index_put)(place, updates)

    def update_slice(
        self, x: Any, update: Tensor, starts: Tensor, axis: int, in_place: bool
    ) -> Any:
        steps = np.arange(update.shape[axis]).reshape(-1, *[1] * (len(update.shape) - axis - 1))
        places = starts.value + self.constant(steps)
        if starts.shape[0] == 1:
            copy = x.index_copy_ if in_place else x.index_copy
            return copy(axis, places.reshape(-1), update.value)
        scatter = x.scatter_ if in_place else x.scatter
        return scatter(axis, places.expand(update.shape), update.value)

    def upsample(self, x: Any, size: Shape) -> Any:
        return functional.interpolate(x, size)

    def pixel_shuffle(self, x: Any, size: int) -> Any:
        return functional.pixel_shuffle(x, size)


class Eager(Peer):
    def build(self, spec: Spec) -> Function:
        """Record the calls as straight-line code, so that no interpreter is timed or compiled."""
        graph = fx.Graph()
        tracer = fx.proxy.GraphAppendingTracer(graph)
        inputs = [fx.Proxy(graph.placeholder(f"x{i}"), tracer) for i in range(len(spec.inputs))]
        root = torch.nn.Module()

        def constant(array: np.ndarray) -> fx.Proxy:
            root.register_buffer(name := f"constant{len(graph.nodes)}", self.upload(array))
            return fx.Proxy(graph.get_attr(name), tracer)

        results = express(spec, TorchLibrary(constant), inputs)
        graph.output([result.contiguous().node for result in results])
        return fx.GraphModule(root, graph).forward

    def upload(self, array: np.ndarray) -> Any:
        return torch.from_numpy(array).to("cuda" if self.on_gpu else "cpu")

    def download(self, tensor: Any) -> np.ndarray:
        return tensor.cpu().numpy()

    def sync(self, results: list[Any]) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()


class Inductor(Eager):
    def build(self, spec: Spec) -> Function:
        torch._dynamo.config.recompile_limit = 256  # Cases may count as one function's variants.
        # With `fullgraph`, a failure to compile is an error and not a silent eager run.
        return torch.compile(super().build(spec), fullgraph=True, dynamic=False)
