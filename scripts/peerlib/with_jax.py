"""XLA as a peer, through `jax.jit`."""

from functools import partial
from typing import Any

import jax
import numpy as np

from clgen.ops import lower
from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import Tensor, express


class JaxLibrary(NumpyLike):
    def slice(self, x: Any, slices: tuple[slice, ...]) -> Any:
        """Indexing with steps can become a gather, which is slower."""
        bounds = zip(*((part.start, part.stop, part.step) for part in slices), strict=True)
        return jax.lax.slice(x, *bounds)

    def put(self, x: Any, place: tuple[Any, ...], updates: Any, in_place: bool) -> Any:
        return x.at[place].set(updates)

    def update_slice(
        self, x: Any, update: Tensor, starts: Tensor, axis: int, in_place: bool
    ) -> Any:
        write, at = jax.lax.dynamic_update_slice_in_dim, starts.value.reshape(-1)
        if len(at) == 1:
            return write(x, update.value, at[0], axis)
        return jax.vmap(partial(write, axis=axis - 1))(x, update.value, at)


class Xla(Peer):
    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.device = jax.devices("gpu" if on_gpu else "cpu")[0]
        jax.config.update("jax_enable_x64", True)

    def build(self, spec: Spec) -> Function:
        program = lower(spec)
        names = [x.name for x in program.inputs]
        donated = [names.index(name) for name in program.in_place.values()]
        function = jax.jit(
            lambda *tensors: express(spec, JaxLibrary(jax.numpy), [*tensors]),
            donate_argnums=donated,
        )
        latest: dict[int, Any] = {}

        def in_place(*tensors: Any) -> list[Any]:
            """A donated tensor lives on as the result, which the next call takes in its place."""
            given = (latest[n] if x.is_deleted() else x for n, x in enumerate(tensors))
            results = function(*given)
            latest.update(zip(donated, results, strict=True))
            return results

        return in_place if donated else function

    def upload(self, array: np.ndarray) -> Any:
        return jax.device_put(array, self.device).block_until_ready()

    def download(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def sync(self, results: list[Any]) -> None:
        for result in results:
            result.block_until_ready()
