"""The definition of strided_slice."""

from random import Random

from clgen.reference.axes import require
from clgen.reference.draws import Parameters, margin
from clgen.reference.ops.slice import Slice
from clgen.reference.tensors import Shape, TensorType


class StridedSlice(Slice):
    def selection(self, shape: Shape) -> list[slice | int]:
        op = self.op
        require(len(op.begin) <= len(shape), "begin: more entries than axes")
        subscript: list[slice | int] = [slice(None)] * len(shape)
        for axis, (begin, end) in enumerate(zip(op.begin, op.end, strict=True)):
            if op.shrink_axis_mask >> axis & 1:
                require(
                    -shape[axis] <= begin < shape[axis], f"begin: {begin} is outside axis {axis}"
                )
                subscript[axis] = begin % shape[axis]
            else:
                subscript[axis] = slice(
                    None if op.begin_mask >> axis & 1 else begin,
                    None if op.end_mask >> axis & 1 else end,
                    op.strides[axis] if op.strides else 1,
                )
        return subscript

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        op: Parameters = {"begin": [], "end": [], "strides": []}
        masks = dict.fromkeys(["begin_mask", "end_mask", "shrink_axis_mask"], 0)
        for axis, extent in enumerate(x.shape[: rng.choice([x.rank, rng.randint(0, x.rank)])]):
            step = rng.choice([1, 1, 1, 2, 3, -1, -2])
            near = rng.choice([margin(rng, extent), margin(rng, extent) - extent, -extent - 2])
            far = rng.choice([extent - margin(rng, extent), -1, extent + 2])
            begin, end = (near, far) if step > 0 else (far, near)
            if extent and rng.random() < 0.1:
                begin, step = rng.randrange(-extent, extent), 1
                masks["shrink_axis_mask"] |= 1 << axis
            elif rng.random() < 0.4:
                masks[rng.choice(["begin_mask", "end_mask"])] |= 1 << axis
            for key, value in zip(op, (begin, end, step), strict=True):
                op[key].append(value)
        return op | masks
