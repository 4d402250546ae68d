"""One pass over a model that finds every shape, and what each movement node does."""

import json
from dataclasses import dataclass, field
from functools import lru_cache

from clgen.expr import Int, symbol
from clgen.ir import Buffer
from clgen.ops import lower
from clgen.spec import SpecError, parse_size, parse_spec

from .dimensions import Dimensions
from .folding import can_fold, fold
from .forms import as_json, dtype_of, input_form
from .model import Model, Movement, Node, PartialShape, Tensor, Unsupported


@dataclass
class Analysis:
    """Every movement node is in exactly one of `movements`, `refused` and `folded`."""

    model: Model
    dimensions: Dimensions
    movements: dict[Node, Movement] = field(default_factory=dict)
    refused: dict[Node, str] = field(default_factory=dict)
    folded: list[Node] = field(default_factory=list)

    def refuse(self, node: Node, reason: str) -> None:
        self.movements.pop(node, None)
        self.refused[node] = reason


def analyse(model: Model, dimensions: Dimensions) -> Analysis:
    analysis = Analysis(model, dimensions)
    for node in model.nodes:
        shapes = model.infer(node)
        movement, reason = None, None
        if node.kind in model.translators and not _is_constant(node, shapes):
            try:
                movement, shapes = _translate(model, node)
            except (Unsupported, SpecError) as error:
                reason = str(error)
        for tensor, shape in zip(node.outputs, shapes, strict=True):
            _set_shape(tensor, shape, dimensions)

        if can_fold(model, node):
            fold(model, node)
            if node.kind in model.translators:
                analysis.folded.append(node)
        elif movement:
            analysis.movements[node] = movement
        elif reason:
            analysis.refuse(node, reason)
    for node, place in model.nested:
        analysis.refuse(node, f"it is inside {place}")
    return analysis


def _is_constant(node: Node, shapes: list[PartialShape | None]) -> bool:
    """Whether the node is sure to be folded, so that its parameters need not be read."""
    is_fixed = all(s is not None and all(isinstance(n, int) for n in s) for s in shapes)
    return is_fixed and not node.defect and all(tensor.is_known for tensor in node.reads)


def _set_shape(tensor: Tensor, shape: PartialShape | None, dimensions: Dimensions) -> None:
    """What the model declares fills the gaps in what was worked out."""
    declared = tensor.declared
    if shape is None:
        shape = declared
    elif declared is not None and len(declared) == len(shape):
        shape = [old if new is None else new for new, old in zip(shape, declared, strict=True)]
    tensor.shape = None if shape is None else dimensions.complete(tensor, shape)


def _translate(model: Model, node: Node) -> tuple[Movement, list[PartialShape | None]]:
    """What the node does, and the shapes of its results. Also sets their dtypes."""
    if node.defect:
        raise Unsupported(node.defect)
    for tensor in node.reads:
        dtype_of(tensor)
    movement = model.translators[node.kind](node)
    inputs = list(map(input_form, movement.operands, movement.reads))
    results = _results(json.dumps(as_json({"inputs": inputs, "ops": movement.ops})))
    if len(results) != len(node.outputs):
        raise Unsupported(f"it has {len(node.outputs)} outputs for {len(results)} results")
    for tensor, result in zip(node.outputs, results, strict=True):
        tensor.dtype = result.dtype
    return movement, [[_as_formula(extent) for extent in result.shape] for result in results]


@lru_cache(maxsize=1024)
def _results(spec: str) -> list[Buffer]:
    """Lowering a node alone also checks it. Models repeat their nodes, hence the cache."""
    return lower(parse_spec(json.loads(spec))).outputs


def _as_formula(extent: Int) -> Int | None:
    """`extent`, if a spec can express it."""
    try:
        return parse_size(as_json(extent), symbol)
    except SpecError:
        return None
