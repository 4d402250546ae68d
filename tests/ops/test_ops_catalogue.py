"""What follows from an op's two files."""

import runpy
from pathlib import Path

import pytest

import clgen
from clgen._catalogue import op_module, summary
from clgen.spec import OP_NAMES, op_class, parse_spec, symbol_kinds

from .index_form import one_op


@pytest.mark.parametrize("op", OP_NAMES)
def test_an_op_is_exported_and_described(op):
    kind = op_class(op)
    assert getattr(clgen, kind.__name__) is kind
    assert kind.model_fields["op"].default == op
    assert summary(op) == op_module(op).__doc__
    assert kind.examples
    assert all(field.description for field in kind.parameters().values())


def test_the_listings_are_fresh():
    listings = runpy.run_path(Path(__file__).parents[2] / "scripts/list_ops.py")["listings"]()
    stale = [path.name for path, text in listings.items() if path.read_text("utf-8") != text]
    assert not stale, "run scripts/list_ops.py"


def test_symbols_keep_the_order_in_which_hosts_pass_them():
    view = {"strides": ["s"], "offset": "o", "dtype": "uint8", "scale": "q", "zero_point": "z"}
    spec = parse_spec(one_op({"op": "slice", "begin": ["b"], "size": ["k"]}, ["n"], **view))
    assert list(symbol_kinds(spec)) == ["n", "s", "o", "q", "z", "k", "b"]
