"""Specs: what a kernel computes, as typed objects and as files."""

from clgen.spec.cases import Case, Expected
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError
from clgen.spec.files import load_cases, load_specs
from clgen.spec.formulas import parse_size
from clgen.spec.layouts import Layout, axis_index
from clgen.spec.model import Schedule, Spec, json_schema, parse_spec
from clgen.spec.ops import (
    OPS,
    BatchToSpace,
    Broadcast,
    Cast,
    ChannelShuffle,
    Concat,
    DepthToSpace,
    Dequantize,
    Op,
    Pad,
    Quantize,
    Rearrange,
    Relayout,
    Reshape,
    Reverse,
    Roll,
    Slice,
    SpaceToBatch,
    SpaceToDepth,
    Split,
    Stack,
    StridedSlice,
    Tile,
    Transpose,
    Unstack,
    op_label,
)
from clgen.spec.symbols import bind, symbol_kinds
from clgen.spec.tensors import Input, Output
from clgen.spec.wiring import input_names, run_graph

__all__ = [
    "DTYPES",
    "OPS",
    "BatchToSpace",
    "Broadcast",
    "Case",
    "Cast",
    "ChannelShuffle",
    "Concat",
    "DepthToSpace",
    "Dequantize",
    "Expected",
    "Input",
    "Layout",
    "Op",
    "Output",
    "Pad",
    "Quantize",
    "Rearrange",
    "Relayout",
    "Reshape",
    "Reverse",
    "Roll",
    "Schedule",
    "Slice",
    "SpaceToBatch",
    "SpaceToDepth",
    "Spec",
    "SpecError",
    "Split",
    "Stack",
    "StridedSlice",
    "Tile",
    "Transpose",
    "Unstack",
    "axis_index",
    "bind",
    "input_names",
    "json_schema",
    "load_cases",
    "load_specs",
    "op_label",
    "parse_size",
    "parse_spec",
    "run_graph",
    "symbol_kinds",
]
