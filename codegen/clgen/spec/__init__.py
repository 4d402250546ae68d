"""Specs: what a kernel computes, as typed objects and as files."""

from clgen._catalogue import OP_NAMES
from clgen.spec.cases import Case, Expected
from clgen.spec.dtypes import DTYPES
from clgen.spec.errors import SpecError
from clgen.spec.files import load_cases, load_specs
from clgen.spec.formulas import parse_size
from clgen.spec.layouts import Layout, axis_index
from clgen.spec.model import Schedule, Spec, json_schema, parse_spec
from clgen.spec.ops import Op, op_class, op_label
from clgen.spec.symbols import bind, symbol_kinds
from clgen.spec.tensors import Input, Output
from clgen.spec.wiring import input_names, run_graph

__all__ = [
    "DTYPES",
    "OP_NAMES",
    "Case",
    "Expected",
    "Input",
    "Layout",
    "Op",
    "Output",
    "Schedule",
    "Spec",
    "SpecError",
    "axis_index",
    "bind",
    "input_names",
    "json_schema",
    "load_cases",
    "load_specs",
    "op_class",
    "op_label",
    "parse_size",
    "parse_spec",
    "run_graph",
    "symbol_kinds",
]
