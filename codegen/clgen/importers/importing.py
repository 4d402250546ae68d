"""From a model file to its specs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from clgen.spec import Spec, SpecError

from .analysis import analyse
from .dimensions import Dimensions
from .model import Model
from .qdq import leave_with_computing_nodes
from .quantisation import spread_quantisation
from .report import add_up
from .savings import kernel_savings, possible_views
from .specs import SpecBuilder, describe_node

SUMMARY_FORMAT = 1


@dataclass
class Imported:
    """A model's specs, and the summary that `clgen import --json` prints."""

    specs: list[Spec]
    summary: dict[str, Any]


def import_model(
    path: Path,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
) -> Imported:
    """Find the data movement in an ONNX or TFLite file.

    `dims` fixes dynamic dimensions by name, and `input_shapes` whole inputs; its key "" stands
    for the only input.
    """
    model = _read(path)
    dimensions = Dimensions()
    dimensions.set_inputs(model.inputs, dims or {}, input_shapes or {})
    analysis = analyse(model, dimensions)
    leave_with_computing_nodes(analysis)
    spread_quantisation(analysis.movements)

    builder = SpecBuilder(analysis)
    kernels = builder.kernels()
    specs = [builder.spec(kernel, path, number) for number, kernel in enumerate(kernels)]
    rows = [
        {"name": spec.name, **kernel_savings(analysis, kernel)}
        for spec, kernel in zip(specs, kernels, strict=True)
    ]
    summary = {
        "format": SUMMARY_FORMAT,
        "specs": rows,
        "total": add_up(rows),
        "dynamic": any(kernel.plan.program.symbols for kernel in kernels),
        "views": possible_views(analysis),
        "folded": [describe_node(node) for node in analysis.folded],
        "not_taken": [
            {**describe_node(node), "reason": reason} for node, reason in analysis.refused.items()
        ],
    }
    return Imported(specs, summary)


def _read(path: Path) -> Model:
    extra = path.suffix.lower().removeprefix(".")
    if extra not in ("onnx", "tflite"):
        raise SpecError(f"{path}: a model's file name must end in .onnx or .tflite")
    if find_spec(extra) is None:
        raise SpecError(
            f"{path.name} needs the {extra} package. Install it with `pip install {extra}`, "
            f'or install clgen with its extra: `pip install ".[{extra}]"` in a checkout.'
        )
    if extra == "onnx":
        from .onnx_reader import OnnxModel

        return OnnxModel(path)
    from .tflite_reader import TfliteModel

    return TfliteModel(path)
