"""The definition of dequantize."""

from random import Random

import numpy as np

from clgen.reference import arithmetic
from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import FLOAT_DTYPES, Parameters
from clgen.reference.scales import VaryingScales, draw_scales
from clgen.reference.tensors import BoundOp, TensorType
from clgen.spec import DTYPES


class Dequantize(Definition):
    weight = 2

    @classmethod
    def form(cls, op: BoundOp, operand_count: int) -> type[Definition]:
        return cls if op.scales is None and operand_count == 1 else _Varying

    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        require(x.quantization is not None, "the operand is not quantised")
        return [TensorType(x.shape, self.op.dtype)]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return Conversion(self.op.dtype, source=operand.quantization)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if x.quantization:
            return {"dtype": rng.choice(FLOAT_DTYPES)}
        if not DTYPES[x.dtype].is_integer or x.dtype == "uint64":
            return None
        return {"dtype": rng.choice(FLOAT_DTYPES), **draw_scales(rng, x, x.dtype)}


class _Varying(VaryingScales):
    def result_types(self) -> list[TensorType]:
        self.check(self.operands[0].dtype)
        return [TensorType(self.operands[0].shape, self.op.dtype)]

    def formula(self, *arguments: Array) -> Array:
        x, scale, zero_point = (each.astype(np.float32) for each in arguments)
        return arithmetic.cast((x - zero_point) * scale, self.op.dtype)
