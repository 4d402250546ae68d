"""Moves a workload on blocks of four channels to one of the runtimes' storages."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from clgen.expr import evaluate
from clgen.ops import lower
from clgen.spec import Layout, Spec, SpecError, parse_spec

from .open_extents import unpacking
from .workloads import Workload, workload_of

Limits = Callable[[int], Sequence[int]]
"""The largest size of an image with so many coordinates."""

_BATCH_MULTIPLE = 4


def with_storage(
    workload: Workload, storage: str, limits: Limits, batch: int | None = None
) -> Workload:
    """The same ops between tensors in that storage, with a smaller batch if its images need it."""
    spec = workload.fixed

    def is_too_large(batch: int) -> bool:
        program = lower(_stored(spec, storage, batch))
        sizes = [tensor.image_size for tensor in program.inputs + program.outputs if tensor.image]
        sides = [pair for size in sizes for pair in zip(size, limits(len(size)), strict=True)]
        return any(evaluate(side, {}) > most for side, most in sides)

    first = _stored(spec, storage, batch).inputs[0]
    batch = int(first.shape[Layout.parse(storage).letters.index("N")])
    if is_too_large(batch):
        smaller = range(batch - batch % _BATCH_MULTIPLE, 0, -_BATCH_MULTIPLE)
        fitting = smaller[bisect_left(smaller, True, key=lambda n: not is_too_large(n)) :]
        batch = fitting[0] if fitting else 1
    return workload_of(_stored(spec, storage, batch), {})


def _stored(spec: Spec, storage: str, batch: int | None) -> Spec:
    document, layout = spec.to_dict(), Layout.parse(storage)
    relayouts = [unpacking(spec, document, number) for number in range(len(spec.inputs))]
    last = document["ops"][-1] if spec.ops else {}
    old = [*(op and op["from"] for op in relayouts), last.get("to")]
    if not all(x and Layout.parse(x).blocks == layout.blocks for x in old) or spec.outputs:
        raise SpecError(
            f"{spec.name}: --storage needs a chain that begins and ends with relayouts of blocks "
            "of four channels, as those of --draw packed do"
        )
    for tensor, op in zip(document["inputs"], filter(None, relayouts), strict=True):
        extents = dict(zip(Layout.parse(op["from"]).letters, tensor["shape"], strict=True))
        extents |= {"N": batch} if batch else {}
        tensor["shape"] = [extents.get(letter, 1) for letter in layout.letters]
        tensor.pop("image", None)
        op["from"] = storage
    last["to"] = storage
    return parse_spec(document)
