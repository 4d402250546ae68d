"""The definition of concat."""

from collections.abc import Sequence
from random import Random

import numpy as np

from clgen.reference.arrays import Array
from clgen.reference.axes import from_front, require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import Parameters, any_axis, quantisation, shuffled
from clgen.reference.ops.quantize import quantising, roundings
from clgen.reference.points import Points
from clgen.reference.tensors import TensorType
from clgen.spec.tensors import check_quantized


class Join(Definition):
    """What concat and stack share."""

    def result_types(self) -> list[TensorType]:
        op, operands, first = self.op, self.operands, self.operands[0]
        require(all(x.dtype == first.dtype for x in operands), "the operands differ in dtype")
        require(len({len(x.shape) for x in operands}) == 1, "the operands differ in rank")
        require(
            len({not x.quantization for x in operands}) == 1, "only some operands are quantised"
        )
        is_concat = op.op == "concat"
        axis = from_front(op.axis, len(first.shape) + (not is_concat))
        around = {(x.shape[:axis], x.shape[axis + is_concat :]) for x in operands}
        require(len(around) == 1, "the operands differ in shape")
        [(before, after)] = around
        extent = sum(x.shape[axis] for x in operands) if is_concat else len(operands)
        result = first._replace(shape=(*before, extent, *after))
        suitable = roundings(first, first.dtype) if first.quantization else ["half_even"]
        require(op.rounding in suitable, "the rounding does not suit the operands")
        if op.scale is None and op.zero_point is None:
            return [result]
        require(first.quantization is not None, "scale and zero_point need quantised operands")
        scale, zero_point = first.quantization or (1.0, 0)
        zero_point = zero_point if op.zero_point is None else op.zero_point
        check_quantized(first.dtype, zero_point)
        return [result._replace(quantization=(op.scale or scale, zero_point))]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return quantising(operand, self.results[0], self.op.rounding)

    @staticmethod
    def draw_join(rng: Random, x: TensorType, rank: int) -> Parameters:
        parameters: Parameters = {"axis": any_axis(rng, rank)}
        if x.quantization:
            parameters["rounding"] = rng.choice(roundings(x, x.dtype))
            parameters |= quantisation(rng, x.dtype) if rng.random() < 0.3 else {}
        return parameters

    @staticmethod
    def draw_operands(rng: Random, parameters: Parameters, x: TensorType) -> list[TensorType]:
        operands = [x]
        for _ in range(rng.choice([0, 1, 1, 1, 2, 3, 8])):
            shape = list(x.shape)
            if parameters["op"] == "concat" and rng.random() < 0.6:
                shape[parameters["axis"]] = rng.choice([0, 1, 1, 2, 3, 4, 8, 16, 32])
            operands.append(x._replace(shape=tuple(shape)))
        return shuffled(rng, operands)


class Concat(Join):
    weight = 2

    def move(self, operands: Sequence[Array]) -> list[Array]:
        return [np.concatenate(operands, self.op.axis)]

    def origins(self, at: Points, result: int) -> tuple[Array | int, Points]:
        axis = self.op.axis
        starts = np.cumsum([0, *(x.shape[axis] for x in self.operands)])
        which = np.searchsorted(starts, at[axis], side="right") - 1
        at[axis] = at[axis] - starts[which]
        return which, at

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return Join.draw_join(rng, x, x.rank) if x.rank else None
