"""The definition of dequantize."""

from random import Random

from clgen.reference.axes import require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import FLOAT_DTYPES, Parameters
from clgen.reference.tensors import TensorType


class Dequantize(Definition):
    weight = 2

    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        require(x.quantization is not None, "the operand is not quantised")
        return [TensorType(x.shape, self.op.dtype)]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return Conversion(self.op.dtype, source=operand.quantization)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return {"dtype": rng.choice(FLOAT_DTYPES)} if x.quantization else None
