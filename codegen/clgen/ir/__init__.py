"""The index form, which knows no op and no device."""

from .buffers import Buffer, dense_strides
from .epilogue import Epilogue, element, split_epilogue
from .graph import Graph, Update
from .lookups import Constants, Lookup, Maxima, Ramp, Table, lookups
from .moves import Alias, Move, Program, Requirement
from .nodes import Node, coordinates
from .probe import apparent_stride, typical
from .reindex import unflatten
from .simplify import bisect, flatten, linear_forms, separate, simplify, straighten
from .values import (
    Apply,
    Arithmetic,
    Conversion,
    Fill,
    Function,
    Level,
    Load,
    Nibble,
    NibblePair,
    Operator,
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
    "Constants",
    "Conversion",
    "Epilogue",
    "Fill",
    "Function",
    "Graph",
    "Level",
    "Load",
    "Lookup",
    "Maxima",
    "Move",
    "Nibble",
    "NibblePair",
    "Node",
    "Operator",
    "Precision",
    "Program",
    "Quant",
    "Ramp",
    "Requirement",
    "Rounding",
    "Scalar",
    "Select",
    "Table",
    "Update",
    "Value",
    "apparent_stride",
    "bisect",
    "coordinates",
    "dense_strides",
    "dtype_of",
    "element",
    "flatten",
    "linear_forms",
    "lookups",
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
