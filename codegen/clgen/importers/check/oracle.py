"""A model in the runtime that defines its results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clgen.spec import SpecError

from ..model import Value

# What identifies a tensor: its name in ONNX, and its number in TFLite, where names may repeat.
Key = str | int
Tensors = Mapping[Key, Value]
Run = Callable[[Tensors], Tensors]


class CannotRun(Exception):
    """The runtime refuses the model, or these inputs. The message is the runtime's."""


class Input(NamedTuple):
    """An input of the model. An extent that is not fixed is a name or None."""

    key: Key
    name: str
    dtype: np.dtype[Any]
    shape: Sequence[int | str | None] | None
    is_quantised: bool = False


@dataclass(eq=False)
class Step:
    """A node. `reads` includes what its nested graphs read."""

    index: int
    kind: str
    name: str
    reads: list[Key]
    writes: list[Key]

    def __str__(self) -> str:
        return f"{self.kind} #{self.index}" + (f" {self.name!r}" if self.name else "")


class Oracle(ABC):
    runtime: str

    def __init__(self, path: Path) -> None:
        self.path = path
        self.inputs: list[Input] = []
        self.outputs: list[Key] = []
        self.steps: list[Step] = []
        # The shapes of the constants, where the file states them.
        self.constants: dict[Key, Sequence[int]] = {}
        self.names: dict[Key, str] = {}

    @abstractmethod
    def load(self, wanted: Collection[Key]) -> Run:
        """A function from the inputs to these tensors. Either step may raise CannotRun.

        The tensors all come from one run, so that random ops agree.
        """

    def label(self, key: Key) -> str:
        return repr(self.names.get(key, key))


def oracle_for(path: Path) -> type[Oracle]:
    if path.suffix.lower() == ".onnx":
        _require("onnxruntime", "ONNX Runtime")
        from .onnx_runtime import OnnxRuntime

        return OnnxRuntime
    _require("ai_edge_litert", "LiteRT")
    from .litert import LiteRt

    return LiteRt


def _require(module: str, runtime: str) -> None:
    if find_spec(module) is None:
        package = module.replace("_", "-")
        raise SpecError(f"--check needs {runtime}. Install it with `pip install {package}`.")
