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
        is_real = DTYPES[x.dtype].kind == "float" or x.quantization is not None
        require(is_real, "the operand is neither a float nor quantised")
        require(self.op.rounding in roundings(x, self.op.dtype), "the rounding does not suit it")
        return [TensorType(x.shape, self.op.dtype, (self.op.scale, self.op.zero_point))]

    def conversion(self, operand: TensorType) -> Conversion | None:
        return quantising(operand, self.results[0], self.op.rounding, self.op.precision)

    @staticmethod
    def draw(rng: Random, x: TensorType) -> Parameters | None:
        if x.dtype not in FLOAT_DTYPES and not x.quantization:
            return None
        dtype = rng.choice(QUANTISED_DTYPES)
        rounding = rng.choice(roundings(x, dtype))
        is_half = rounding.startswith("half") and rng.random() < 0.25
        modes = {"rounding": rounding, "precision": "float16" if is_half else "float32"}
        return {"dtype": dtype, **quantisation(rng, dtype), **modes}


def roundings(x: TensorType, dtype: str) -> list[str]:
    """Those that can take `x` to a quantised `dtype`."""
    if not x.quantization:
        return ["half_even", "half_away"]
    fit_int32 = all(DTYPES[name].limits[1] < 2**31 for name in (x.dtype, dtype))
    return ["half_even", "half_away", "rescale", *(["fixed_point"] if fit_int32 else [])]


def quantising(x: TensorType, result: TensorType, *modes: str) -> Conversion | None:
    if (x.dtype, x.quantization) == (result.dtype, result.quantization):
        return None
    return Conversion(result.dtype, x.quantization, result.quantization, *modes)
