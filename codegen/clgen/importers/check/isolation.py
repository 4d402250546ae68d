"""A runtime in a process of its own, since it may abort on a model or inputs that it dislikes."""

import multiprocessing
import signal
from collections.abc import Callable, Collection, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from ..model import Value
from .oracle import CannotRun, Key, Oracle, Run, Tensors

# In the other process: the function that runs the model, and its latest results.
_held: dict[str, Any] = {}


@contextmanager
def isolated(oracle: Oracle, wanted: Collection[Key]) -> Iterator[Run]:
    """As `oracle.load(wanted)`, but a crash is a CannotRun. Tensors come over one at a time."""
    remote = _Remote(oracle, wanted)
    try:
        yield remote.run
    finally:
        remote.close()


class _Remote(Tensors):
    def __init__(self, oracle: Oracle, wanted: Collection[Key]) -> None:
        self._oracle, self._wanted = oracle, wanted
        self._start()

    def _start(self) -> None:
        context, on_interrupt = (
            multiprocessing.get_context("spawn"),
            (signal.SIGINT, signal.SIG_DFL),
        )
        self._process = ProcessPoolExecutor(1, context, signal.signal, on_interrupt)
        self._is_alive = True
        self._call(_load, self._oracle, self._wanted)

    def run(self, feeds: Tensors) -> Tensors:
        if not self._is_alive:
            self._start()
        self._call(_run, feeds)
        return self

    def close(self) -> None:
        self._is_alive = False
        self._process.shutdown()

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._process.submit(function, *arguments).result()
        except BrokenProcessPool:
            self.close()
            raise CannotRun("it crashed, or ran out of memory") from None

    def __getitem__(self, key: Key) -> Value:
        tensor: Value = self._call(_fetch, key)
        return tensor

    def __iter__(self) -> Iterator[Key]:
        return iter(self._wanted)

    def __len__(self) -> int:
        return len(self._wanted)


def _load(oracle: Oracle, wanted: Collection[Key]) -> None:
    _held["run"] = oracle.load(wanted)


def _run(feeds: Tensors) -> None:
    _held["tensors"] = None  # The last run's memory is free for this one.
    _held["tensors"] = _held["run"](feeds)


def _fetch(key: Key) -> Any:
    return _held["tensors"][key]
