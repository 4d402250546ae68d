"""The definition of cast."""

from random import Random

from clgen.reference.axes import require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import REAL_DTYPES, Parameters
from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES


class Cast(Definition):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        require(DTYPES[x.dtype].kind != "complex", "complex types cannot be converted")
        return [TensorType(x.shape, self.op.dtype)]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return None if operand.dtype == self.op.dtype else Conversion(self.op.dtype)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        return {"dtype": rng.choice(REAL_DTYPES)} if x.dtype in REAL_DTYPES else None
