"""The definition of pad."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from clgen.reference.arrays import Array, bits
from clgen.reference.axes import require
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType
from clgen.spec import DTYPES


class Pad(Definition):
    weight = 2

    def shape(self, shape: Shape) -> Sequence[int]:
        require(len(self.op.paddings) == len(shape), "paddings: needs one entry per axis")
        padded = list(zip(shape, map(sum, self.op.paddings), strict=True))
        has_source = all(extent or not added for extent, added in padded)
        require(
            self.op.mode == "constant" or has_source,
            f"mode: {self.op.mode} cannot pad an empty axis",
        )
        return [extent + added for extent, added in padded]

    def result(self, x: Array) -> Array:
        return padded(x, self.op.paddings, bits(self.fill), self.op.mode)

    def origin(self, at: Points, shape: Shape) -> Points:
        return [
            _unpadded(self.op.mode, index - before, extent)
            for index, (before, _), extent in zip(at, self.op.paddings, shape, strict=True)
        ]

    def fill_value(self) -> float:
        given: float | None = self.op.value if self.op.mode == "constant" else None
        return super().fill_value() if given is None else given

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank:
            return None
        mode = rng.choice(["constant"] * 3 + ["reflect", "symmetric", "edge", "wrap"])
        paddings = [
            [rng.choice([0, 1, 1, 2, 3, 7]), rng.choice([0, 1, 2, 5])]
            if rng.random() < 0.6 and (extent or mode == "constant")
            else [0, 0]
            for extent in x.shape
        ]
        if mode != "constant" or rng.random() < 0.4:
            return {"paddings": paddings, "mode": mode}
        info = DTYPES[x.dtype]
        if info.is_integer:
            return {"paddings": paddings, "value": rng.choice([1, 7, *info.limits])}
        value = 1 if x.dtype == "bool" else rng.choice([-0.0, 1.5, 9.3, -100.0])
        return {"paddings": paddings, "value": value}


def padded(x: Array, paddings: Sequence[tuple[int, int]], fill: Array, mode: str) -> Array:
    if not np.any(paddings):
        return x
    options = {"constant_values": fill} if mode == "constant" else {}
    result: Array = np.pad(x, paddings, mode, **options)  # type: ignore[call-overload]
    return result


def _unpadded(mode: str, index: Any, extent: int) -> Any:
    match mode:
        case "edge":
            return np.clip(index, 0, extent - 1)
        case "wrap":
            return index % extent
        case "symmetric":
            lap, index = divmod(index, extent)
            return np.where(lap % 2, extent - 1 - index, index)
        case "reflect":
            lap, index = divmod(index, max(extent - 1, 1))
            return np.where(lap % 2, extent - 1 - index, index)
    return index
