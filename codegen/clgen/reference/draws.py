"""What the ops' random draws share."""

from collections.abc import Sequence
from random import Random
from typing import Any

from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES

Parameters = dict[str, Any]

REAL_DTYPES = [name for name, info in DTYPES.items() if info.kind != "complex"]
FLOAT_DTYPES = [name for name, info in DTYPES.items() if info.kind == "float"]
SINGLE_DTYPES = ["float32", "float16", "bfloat16"]
QUANTISED_DTYPES = ["uint8", "int8", "uint8", "int8", "int16", "uint16"]


def quantisation(rng: Random, dtype: str) -> Parameters:
    zero_point = rng.choice([0, rng.randint(*DTYPES[dtype].limits)])
    return {"scale": rng.choice([0.5, 0.25, 0.0372, 0.1, 1.5]), "zero_point": zero_point}


def any_axis(rng: Random, rank: int) -> int:
    return rng.randrange(-rank, rank)


def shuffled(rng: Random, items: Sequence[Any]) -> list[Any]:
    return rng.sample(items, len(items))


def divisor(rng: Random, number: int, most: int = 16) -> int:
    """A divisor, other than 1 if there is one."""
    return rng.choice([d for d in range(2, most + 1) if number % d == 0] or [1])


def cut(rng: Random, whole: int, count: int) -> list[int]:
    """`count` numbers that add up to `whole`."""
    edges = [0, *sorted(rng.randint(0, whole) for _ in range(count - 1)), whole]
    return [edges[i + 1] - edges[i] for i in range(count)]


def margin(rng: Random, extent: int) -> int:
    """How much to drop from one end of an axis, so that something is usually left."""
    return rng.choice([0, rng.randint(0, extent // 2)])


def image(rng: Random, x: TensorType) -> tuple[str, int, Sequence[int]]:
    """A layout for a tensor of rank 3 to 5, with its channels and spatial extents."""
    spatial = "DHW"[5 - x.rank :]
    if rng.random() < 0.5:
        return f"N{spatial}C", x.shape[-1], x.shape[1:-1]
    return f"NC{spatial}", x.shape[1], x.shape[2:]
