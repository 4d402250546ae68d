"""The definition of quantize."""

from random import Random

from clgen.reference.axes import require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import FLOAT_DTYPES, QUANTISED_DTYPES, Parameters, quantisation
from clgen.reference.tensors import TensorType
from clgen.spec import DTYPES


class Quantize(Definition):
    def result_types(self) -> list[TensorType]:
        [x] = self.operands
        require(DTYPES[x.dtype].kind == "float", "the operand is not a float")
        return [TensorType(x.shape, self.op.dtype, (self.op.scale, self.op.zero_point))]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return Conversion(self.op.dtype, target=self.results[0].quantization)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        dtype = rng.choice(QUANTISED_DTYPES)
        return {"dtype": dtype, **quantisation(rng, dtype)} if x.dtype in FLOAT_DTYPES else None
