"""Peers run in processes of their own, so that a crash or a hang costs one case."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, metadata
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from clgen.harness.check.data import Array, view
from clgen.harness.check.sampling import Readable, against_sample
from clgen.harness.timing.clock import best_time
from clgen.harness.timing.pools import HostPool, content_for
from clgen.ops import lower
from clgen.reference import index_extents
from clgen.spec import Spec, parse_spec
from peerlib.base import Function, Peer


class PeerInfo(NamedTuple):
    module: str
    class_name: str
    distribution: str
    # Its part of the cores while compiling ahead; 0 if it has nothing to compile.
    share: float


PEERS = {
    "torch": PeerInfo("with_torch", "Eager", "torch", 0),
    "inductor": PeerInfo("with_torch", "Inductor", "torch", 0.65),
    "xla": PeerInfo("with_jax", "Xla", "jax", 0.2),
    "tinygrad": PeerInfo("with_tinygrad", "Tinygrad", "tinygrad", 0.05),
    "numpy": PeerInfo("with_numpy", "Numpy", "numpy", 0),
    "onnxruntime": PeerInfo("with_onnxruntime", "OnnxRuntime", "onnxruntime", 0),
}

_ENVIRONMENT = {
    # Several processes share the GPU.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    # malloc keeps freed memory, so that CPU peers do not pay page faults for each result.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 34),
    "DEV": "CL",
}
_MOST_DEATHS = 3
_NEAR = 2**-9
_start_lock = Lock()


def version(peer: str) -> str | None:
    try:
        return metadata.version(PEERS[peer].distribution)
    except metadata.PackageNotFoundError:
        return None


class Worker:
    """The handle on one process of one peer. It is started again if it dies, a few times."""

    def __init__(self, peer: str, on_gpu: bool, timeout: float) -> None:
        self.peer = peer
        self._on_gpu = on_gpu
        self._timeout = timeout
        self._deaths = 0
        self._process: Any = None

    @property
    def usable(self) -> bool:
        return self._deaths < _MOST_DEATHS

    def ask(self, action: str, spec: Spec) -> dict[str, Any]:
        """Have the process "prepare" or "measure" a case. A failure gives {"error": why}."""
        if not self.usable:
            return {"error": "skipped, since its process keeps dying"}
        try:
            if self._process is None:
                self._start()
            self._pipe.send((action, spec.to_dict()))
            if self._pipe.poll(self._timeout):
                answer = self._pipe.recv()
                if answer.pop("fatal", False):
                    self._bury()
                return answer
            cause = f"no answer in {self._timeout:g} s"
        except (EOFError, OSError):
            cause = "its process died"
        self._bury()
        return {"error": cause}

    def stop(self) -> None:
        self._deaths = _MOST_DEATHS
        if process := self._process:
            process.kill()

    def _bury(self) -> None:
        self._deaths += 1
        if self._process is not None:
            self._process.kill()
            self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(self.peer, self._on_gpu, far_end))
        with _start_lock, _peer_environment():
            process.start()
        self._process = process
        far_end.close()


@contextmanager
def _peer_environment() -> Iterator[None]:
    added = _ENVIRONMENT.keys() - os.environ.keys()
    os.environ.update({name: _ENVIRONMENT[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


class _Session:
    """A peer inside its process. It keeps what it has compiled until that is timed."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._pool = HostPool()
        self._checked: dict[Spec, Function] = {}

    def prepare(self, spec: Spec) -> dict[str, Any]:
        """Compile a case and check its result."""
        arrays = self._arrays(spec)
        function = self._peer.build(spec)
        tensors = self._uploaded(spec)
        for _ in range(self._peer.calls_to_settle):
            results = function(*tensors)
        outputs = [self._peer.download(result) for result in results]
        got = [(output.shape, output.dtype.name) for output in outputs]
        if got != [(tuple(output.shape), output.dtype) for output in lower(spec).outputs]:
            return {"error": f"wrong shape or type: {got}"}
        shared = any(np.may_share_memory(y, x) for y in outputs for x in arrays)
        if shared or not all(output.flags.c_contiguous for output in outputs):
            return {"error": "the result is a view, not a dense tensor of its own"}
        # Compilers turn a division into a product, which is not exact. They still get a time.
        tolerance = _NEAR * any(op.op in ("divide", "quantize") for op in spec.ops)
        if wrong := against_sample(spec, {}, arrays, list(map(Readable.of, outputs)), tolerance):
            return {"error": f"wrong result at {wrong.where}: {wrong.got}, not {wrong.expected}"}
        self._checked[spec] = function
        return {}

    def measure(self, spec: Spec) -> dict[str, Any]:
        if spec not in self._checked and (failure := self.prepare(spec)):
            return failure
        function = self._checked.pop(spec)
        tensors = self._uploaded(spec)
        results: list[Any] = []

        def call() -> None:
            results.clear()  # As in a real loop, the allocator may reuse the last result.
            results.extend(function(*tensors))

        return {"seconds": best_time(call, lambda: self._peer.sync(results))}

    def is_sound(self) -> bool:
        """After some faults a CUDA context fails every call."""
        try:
            tensor = self._peer.upload(self._pool.take("uint8", 0, 64))
            self._peer.download(tensor)
        except Exception:
            return False
        return True

    def _uploaded(self, spec: Spec) -> list[Any]:
        program = lower(spec)
        arrays = zip(program.inputs, self._arrays(spec), strict=True)
        updated = program.in_place.values()
        return [self._peer.upload(x.copy() if at.name in updated else x) for at, x in arrays]

    def _arrays(self, spec: Spec) -> list[Array]:
        # Floats are ordinary numbers: a peer that computes in float32 may change a NaN's bits.
        extents, inputs = index_extents(spec), list(enumerate(lower(spec).inputs))
        contents = [content_for(x.dtype, numbers=True, below=extents.get(n)) for n, x in inputs]
        return [view(self._pool.take(contents[n], n, x.bytes), x) for n, x in inputs]


def _serve(name: str, on_gpu: bool, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    session = None
    while True:
        try:
            action, document = pipe.recv()
        except EOFError:
            os._exit(0)
        try:
            if session is None:
                module = import_module(f"peerlib.{PEERS[name].module}")
                session = _Session(getattr(module, PEERS[name].class_name)(on_gpu))
            answer = getattr(session, action)(parse_spec(document))
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            fatal = session is None or not session.is_sound()
            answer = {"error": f"{type(error).__name__}: {cause}", "fatal": fatal}
        pipe.send(answer)
