"""The index form, which knows no op and no device."""

from .buffers import Buffer, dense_strides
from .graph import Graph
from .interpreter import evaluate_array, interpret
from .moves import Alias, Move, Program, Requirement
from .nodes import Node
from .probe import apparent_stride, typical
from .reindex import unflatten
from .simplify import bisect, flatten, linear_forms, separate, simplify, straighten
from .values import (
    Conversion,
    Convert,
    Fill,
    Load,
    Quant,
    Scalar,
    Select,
    Value,
    dtype_of,
    rewrite,
    subvalues,
)

__all__ = [
    "Alias",
    "Buffer",
    "Conversion",
    "Convert",
    "Fill",
    "Graph",
    "Load",
    "Move",
    "Node",
    "Program",
    "Quant",
    "Requirement",
    "Scalar",
    "Select",
    "Value",
    "apparent_stride",
    "bisect",
    "dense_strides",
    "dtype_of",
    "evaluate_array",
    "flatten",
    "interpret",
    "linear_forms",
    "rewrite",
    "separate",
    "simplify",
    "straighten",
    "subvalues",
    "typical",
    "unflatten",
]
