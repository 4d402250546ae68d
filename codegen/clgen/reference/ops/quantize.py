"""The definition of quantize."""

from random import Random

import numpy as np

from clgen.reference import arithmetic, exactness
from clgen.reference.arrays import Array
from clgen.reference.axes import require
from clgen.reference.conversions import Conversion
from clgen.reference.definition import Definition
from clgen.reference.draws import FLOAT_DTYPES, QUANTISED_DTYPES, Parameters, quantisation
from clgen.reference.exactness import Bound
from clgen.reference.scales import VaryingScales, draw_scales
from clgen.reference.tensors import BoundOp, TensorType
from clgen.spec import DTYPES


class Quantize(Definition):
    weight = 2

    @classmethod
    def form(cls, op: BoundOp, operand_count: int) -> type[Definition]:
        return _Varying if op.scale is None else cls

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
        varies = not x.quantization and rng.random() < 0.5
        scales = draw_scales(rng, x, dtype) if varies else quantisation(rng, dtype)
        return {"dtype": dtype, **scales, **modes}


class _Varying(VaryingScales):
    def result_types(self) -> list[TensorType]:
        op, x = self.op, self.operands[0]
        require(DTYPES[x.dtype].kind == "float", "the operand is not a float")
        require(DTYPES[op.dtype].size <= 2, "dtype has more than 16 bits")
        require(op.rounding in roundings(x, op.dtype), "the rounding does not suit it")
        self.check(op.dtype)
        return [TensorType(x.shape, op.dtype)]

    def formula(self, *arguments: Array) -> Array:
        x, scale = (y.astype(np.float32).astype(self.op.precision) for y in arguments[:2])
        steps = (x / scale).astype(np.float32)
        return arithmetic.levels(steps, self.op.dtype, arguments[2], self.op.rounding)

    def formula_bound(self, *arguments: Bound) -> Bound:
        return exactness.at_corners(self.formula, arguments, divisor=1)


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
