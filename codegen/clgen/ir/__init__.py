"""The index form, which knows no op and no device."""

from .buffers import Buffer, dense_strides
from .epilogue import Epilogue, element, split_epilogue
from .graph import Graph
from .moves import Alias, Move, Program, Requirement
from .nodes import Node
from .probe import apparent_stride, typical
from .reindex import unflatten
from .simplify import bisect, flatten, linear_forms, separate, simplify, straighten
from .values import (
    Apply,
    Arithmetic,
    Conversion,
    Fill,
    Function,
    Load,
    Precision,
    Quant,
    Rounding,
    Scalar,
    Select,
    Value,
    dtype_of,
    rewrite,
    side_operands,
    subvalues,
)

__all__ = [
    "Alias",
    "Apply",
    "Arithmetic",
    "Buffer",
    "Conversion",
    "Epilogue",
    "Fill",
    "Function",
    "Graph",
    "Load",
    "Move",
    "Node",
    "Precision",
    "Program",
    "Quant",
    "Requirement",
    "Rounding",
    "Scalar",
    "Select",
    "Value",
    "apparent_stride",
    "bisect",
    "dense_strides",
    "dtype_of",
    "element",
    "flatten",
    "linear_forms",
    "rewrite",
    "separate",
    "side_operands",
    "simplify",
    "split_epilogue",
    "straighten",
    "subvalues",
    "typical",
    "unflatten",
]
