"""Expected results, written in numpy from each op's definition. No lowering is shared."""

from clgen.reference.exactness import Bound, mismatches
from clgen.reference.graph import output_shapes
from clgen.reference.pointwise import Origin, sample, trace
from clgen.reference.whole import bounds, evaluate, index_extents, quantising_scales
from clgen.spec.numpy_types import numpy_dtype

__all__ = [
    "Bound",
    "Origin",
    "bounds",
    "evaluate",
    "index_extents",
    "mismatches",
    "numpy_dtype",
    "output_shapes",
    "quantising_scales",
    "sample",
    "trace",
]
