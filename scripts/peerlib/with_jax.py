"""XLA as a peer, through `jax.jit`."""

from typing import Any

import jax
import numpy as np

from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import express


class JaxLibrary(NumpyLike):
    def slice(self, x: Any, slices: tuple[slice, ...]) -> Any:
        """Indexing with steps can become a gather, which is slower."""
        bounds = zip(*((part.start, part.stop, part.step) for part in slices), strict=True)
        return jax.lax.slice(x, *bounds)


class Xla(Peer):
    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.device = jax.devices("gpu" if on_gpu else "cpu")[0]
        jax.config.update("jax_enable_x64", True)

    def build(self, spec: Spec) -> Function:
        return jax.jit(lambda *tensors: express(spec, JaxLibrary(jax.numpy), [*tensors]))

    def upload(self, array: np.ndarray) -> Any:
        return jax.device_put(array, self.device).block_until_ready()

    def download(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def sync(self, results: list[Any]) -> None:
        for result in results:
            result.block_until_ready()
