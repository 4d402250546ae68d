"""What quantize and dequantize share if their scales vary."""

from random import Random

import numpy as np

from clgen.reference.axes import from_front, require
from clgen.reference.computing import Argument, Computing, Taken, broadcast
from clgen.reference.draws import SINGLE_DTYPES, Parameters, any_axis, quantisation
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES


class VaryingScales(Computing):
    """The formula takes an element, its scale and its zero point."""

    def check(self, dtype: str) -> None:
        """`dtype` is that of the stored integers."""
        op, (x, *given) = self.op, self.operands
        require(DTYPES[dtype].is_integer and not x.quantization, "the operand does not suit it")
        require(all(y.dtype in SINGLE_DTYPES for y in given[:1]), "the scales are not floats")
        require(all(y.dtype == dtype for y in given[1:]), "the zero points differ in dtype")
        least, most = DTYPES[dtype].limits
        require(all(least <= z <= most for z in op.zero_points or ()), "a zero point is too large")
        lists = [(len(each),) for each in (op.scales, op.zero_points) if each is not None]
        blocks = list(x.shape)
        if op.axis is not None:
            blocks[op.axis] = -(-x.shape[from_front(op.axis, x.rank)] // (op.block_size or 1))
        for shape in [*lists, *(y.shape for y in given)]:
            if set(shape) - {1}:
                require(op.axis is not None and len(shape) in (1, x.rank), "a rank is wrong")
                wanted = blocks if len(shape) > 1 else [blocks[op.axis]]
                pairs = zip(shape, wanted, strict=True)
                require(all(n in (1, count) for n, count in pairs), "the scales' shape is wrong")

    def others(self, at: Points) -> list[Argument]:
        op, at = self.op, list(at)
        if op.axis is not None:
            at[op.axis] = at[op.axis] // (op.block_size or 1)

        def place(shape: tuple[int, ...]) -> Points:
            if set(shape) <= {1}:
                return [0] * len(shape)
            return [at[op.axis]] if len(shape) == 1 else broadcast(at, shape)

        found: list[Argument] = [Taken(k, place(y.shape)) for k, y in enumerate(self.operands) if k]
        for numbers, dtype in ((op.scales, np.float32), (op.zero_points, np.int64)):
            if numbers is not None:
                found.append(np.asarray(np.array(numbers, dtype)[tuple(place((len(numbers),)))]))
        return [*found, np.array(0)][:2]


def draw_scales(rng: Random, x: TensorType, dtype: str) -> Parameters:
    """Parameters, with the tensors that they need under the key `operands`."""
    parameters: Parameters = {}
    shape: list[int] = []
    if x.rank and rng.random() < 0.9:
        axis = parameters["axis"] = any_axis(rng, x.rank)
        shape = list(x.shape)
        if rng.random() < 0.5:
            parameters["block_size"] = rng.choice([2, 3, 4, 16, 32])
            shape[axis] = -(-shape[axis] // parameters["block_size"])
        if rng.random() < 0.4 and shape[axis] <= 256:
            pairs = [quantisation(rng, dtype) for _ in range(shape[axis])]
            keys = ["scale", "zero_point"][: rng.randint(1, 2)]
            return parameters | {f"{key}s": [pair[key] for pair in pairs] for key in keys}
        shape = rng.choice([shape, [shape[axis]]])
    dtypes = [rng.choice(SINGLE_DTYPES), dtype][: rng.randint(1, 2)]
    return parameters | {"operands": [TensorType(tuple(shape), each) for each in dtypes]}
