"""The definition of channel_shuffle."""

from collections.abc import Sequence
from random import Random

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, quotient
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, any_axis, divisor
from clgen.reference.points import Points
from clgen.reference.tensors import Shape, TensorType


class ChannelShuffle(Definition):
    def shape(self, shape: Shape) -> Sequence[int]:
        quotient(shape[from_front(self.op.axis, len(shape))], self.op.groups, "groups")
        return shape

    def result(self, x: Array) -> Array:
        axis = self.op.axis % x.ndim
        grouped = x.reshape(*x.shape[:axis], self.op.groups, -1, *x.shape[axis + 1 :])
        return grouped.swapaxes(axis, axis + 1).reshape(x.shape)

    def origin(self, at: Points, shape: Shape) -> Points:
        member, group = divmod(at[self.op.axis], self.op.groups)
        at[self.op.axis] = group * (shape[self.op.axis] // self.op.groups) + member
        return at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if not x.rank:
            return None
        axis = any_axis(rng, x.rank)
        return {"axis": axis, "groups": divisor(rng, x.shape[axis])}
