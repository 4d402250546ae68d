"""Small ONNX models from their text form."""

import numpy as np
import onnx
from onnx import helper

from clgen.importers import import_model

from .checks import check_specs


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')


def save(folder, model, name="m.onnx", **options):
    onnx.save(model, folder / name, **options)
    return folder / name


def random_inputs(model, sizes):
    rng = np.random.default_rng(0)
    constants = {tensor.name for tensor in model.graph.initializer}
    feeds = {}
    for info in model.graph.input:
        if info.name not in constants:
            kind = info.type.tensor_type
            shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in kind.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
            data = rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 100, shape)
            feeds[info.name] = data.astype(dtype)
    return feeds


def import_and_check(folder, text, opset=18, sizes=({},), **options):
    """Import a model, and check its specs against ONNX Runtime at each of the `sizes`."""
    model = parse(text, opset)
    path = save(folder, model)
    imported = import_model(path, **options)
    check_specs(path, imported.specs, feeds=[random_inputs(model, size) for size in sizes])
    return imported
