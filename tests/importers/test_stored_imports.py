"""What release 0.1.0 wrote still opens, and still wires in."""

import clgen
from clgen.importers.check import check_model

from .checks import in_index_form
from .onnx_tools import parse, save

STORED = (
    '{"name": "m_0_transpose", "inputs": [{"name": "x0", "shape": ["n", 3], "dtype": "float32"}], '
    '"ops": [{"op": "transpose", "perm": [1, 0]}], "meta": {"format": 1, "model": "m.onnx", '
    '"instances": [{"nodes": [{"index": 0, "op": "Transpose"}], "inputs": ["x"], '
    '"outputs": ["y"], "symbols": {"n": {"tensor": "x", "axis": 0, "name": "n"}}}]}}'
)


def test_meta_of_format_1(tmp_path):
    model = save(tmp_path, parse("g (float[n,3] x) => (float[] y) { y = Transpose(x) }"))
    (tmp_path / "specs.jsonl").write_text(STORED)
    outcome = check_model(model, clgen.load_specs(tmp_path / "specs.jsonl"), in_index_form)
    assert (outcome.uses, len(outcome.runs), outcome.differences) == (1, 2, [])
