"""One pass over a model that finds every shape, and what each movement node does."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from clgen.expr import Expr, Int, Symbol, symbol, symbols_of
from clgen.ir import Buffer
from clgen.ops import lower
from clgen.spec import SpecError, parse_size, parse_spec
from clgen.spec.symbols import symbol_kinds

from .dimensions import Dimensions
from .folding import can_fold, fold, read_at_run_time
from .forms import PACKED, as_json, dtype_of, signed_symbols, spec_form
from .model import Model, Movement, Node, PartialShape, Tensor, Unknown, Unsupported

# Nodes whose extents depend on the values that they read.
_COUNTING = ("ConstantOfShape", "If", "Loop", "NonMaxSuppression", "NonZero", "Range", "TopK")


@dataclass
class Analysis:
    """Every movement node is in exactly one of `movements`, `refused` and `folded`.

    Arithmetic is among the movements for as long as it may save a pass, and else in none.
    """

    model: Model
    dimensions: Dimensions
    movements: dict[Node, Movement] = field(default_factory=dict)
    refused: dict[Node, str] = field(default_factory=dict)
    folded: list[Node] = field(default_factory=list)
    # The results of the dequantising nodes that stay in the model, and how they are made.
    dequantised: dict[Tensor, Movement] = field(default_factory=dict)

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
                movement, shapes = _translate(model, read_at_run_time(node, dimensions))
            except Unknown as error:
                reason = f"{error}; {model.remedy}"
            except (Unsupported, SpecError) as error:
                reason = str(error)
        for tensor, shape in zip(node.outputs, shapes, strict=True):
            _set_shape(tensor, shape, dimensions)
            if _keeps_elements(model, node):
                dimensions.filled.add(tensor)
            tensor.may_be_empty = any(map(dimensions.may_be_zero, tensor.shape or ()))
            lost = (x.lost_at or x for x in node.reads if x.shape is None or x.dtype is None)
            tensor.lost_at = next(lost, None)

        if can_fold(model, node):
            fold(model, node, dimensions)
            if node.kind in model.translators:
                analysis.folded.append(node)
        elif movement:
            analysis.movements[node] = movement
        elif reason:
            analysis.refuse(node, reason)
        elif node.kind in model.arithmetic and not node.defect:
            with suppress(Unsupported, SpecError):
                candidate = model.arithmetic[node.kind](node)
                _results(json.dumps(spec_form(candidate)))
                analysis.movements[node] = candidate
    _keep_tables_narrow(analysis)
    for node, place in model.nested:
        analysis.refuse(node, f"it is inside {place}")
    return analysis


def _keep_tables_narrow(analysis: Analysis) -> None:
    """Unfold the dequantising of a constant that is only moved, such as a table of embeddings."""
    model, movements = analysis.model, analysis.movements
    moved = {tensor for movement in movements.values() for tensor in movement.operands}
    others = {x for node in model.nodes if node not in movements for x in node.reads}
    tables = moved - others - set(model.outputs)
    for node in analysis.folded:
        if "dequantize" in node.kind.lower() and node.outputs[0] in tables:
            with suppress(Unsupported, SpecError):
                movements[node], _ = _translate(model, node)
                node.outputs[0].compute = None
    analysis.folded = [node for node in analysis.folded if node not in movements]
    analysis.movements = {node: movements[node] for node in model.nodes if node in movements}


def _keeps_elements(model: Model, node: Node) -> bool:
    """Whether the node's results have elements, as far as can be told without their extents."""
    if node.kind in _COUNTING or node.kind in model.translators:
        return False
    return not any(tensor.may_be_empty for tensor in node.reads)


def _is_constant(node: Node, shapes: list[PartialShape | None]) -> bool:
    """Whether the node is sure to be folded, so that its parameters need not be read."""
    is_fixed = all(s is not None and all(isinstance(n, int) for n in s) for s in shapes)
    return is_fixed and not node.defect and all(tensor.is_known for tensor in node.reads)


def _set_shape(tensor: Tensor, shape: PartialShape | None, dimensions: Dimensions) -> None:
    """Of what the file declares, only a rank that is not derived counts. Its names are hints."""
    names = [name if isinstance(name, str) else None for name in tensor.declared or ()]
    if shape is None:
        tensor.shape = None if tensor.declared is None else dimensions.complete(tensor, names)
        return
    extents = [_as_formula(extent) if isinstance(extent, Expr) else extent for extent in shape]
    if len(names) == len(extents):
        extents = [name if n is None else n for n, name in zip(extents, names, strict=True)]
    tensor.shape = dimensions.complete(tensor, extents)


def _translate(model: Model, node: Node) -> tuple[Movement, list[PartialShape | None]]:
    """What the node does, and the shapes of its results. Also sets their dtypes."""
    if node.defect:
        raise Unsupported(node.defect)
    for tensor in node.reads:
        dtype_of(tensor)
    movement = model.translators[node.kind](node)
    form = spec_form(movement)
    signed = signed_symbols(movement.ops)
    if signed and "size" in map(symbol_kinds(parse_spec(form)).get, signed):
        raise Unsupported("its sizes come at run time from arithmetic that may turn negative")
    results = _results(json.dumps(form))
    if len(results) != len(node.outputs):
        raise Unsupported(f"it has {len(node.outputs)} outputs for {len(results)} results")
    for tensor, result in zip(node.outputs, results, strict=True):
        source = tensor if movement.converts else movement.operands[0]
        tensor.dtype = source.dtype if source.dtype in PACKED else result.dtype
    # The spec cannot tell that a symbol in a slice's bounds is an extent, and so not negative.
    return movement, [
        [None if signed & symbols_of(n) else _reread(n) for n in result.shape] for result in results
    ]


@lru_cache(maxsize=1024)
def _results(spec: str) -> list[Buffer]:
    """Lowering a node alone also checks it. Models repeat their nodes, hence the cache."""
    return lower(parse_spec(json.loads(spec))).outputs


def _as_formula(extent: Expr) -> Int | None:
    """`extent`, if it can be that of a spec's input."""
    if signed_symbols(extent):
        return None
    return extent if isinstance(extent, Symbol) else _reread(extent)


def _reread(extent: Int) -> Int | None:
    try:
        return parse_size(as_json(extent), symbol)
    except SpecError:
        return None
