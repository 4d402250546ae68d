"""Small ONNX models from their text form, and every tensor of a model from ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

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


def all_tensors(model, feeds):
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return constants | feeds | dict(zip(names, session.run(names, feeds), strict=True))


def import_and_check(folder, text, opset=18, sizes=({},), **options):
    """Import a model, and check its specs against ONNX Runtime at each of the `sizes`."""
    model = parse(text, opset)
    imported = import_model(save(folder, model), **options)
    for size in sizes:
        check_specs(imported.specs, all_tensors(model, random_inputs(model, size)))
    return imported
